"""The weights that a new training run starts from."""

import torch
from torch import nn

from edge_export.catalog import model_kind
from edge_export.checkpoint import Checkpoint, Recipe
from edge_export.defaults import DEFAULTS
from edge_export.layers.backbone import MobileBackbone
from edge_export.layers.trunks import Trunk
from edge_runtime.bundles.bundle import DEFAULT_DETECTOR
from edge_runtime.datasets.labels import Sets
from edge_runtime.errors import BundleError


def starting_network(recipe: Recipe, sets: Sets, source: Checkpoint | None) -> nn.Module:
    kind = model_kind(recipe.model, recipe.design)
    # compact-state has no stage at stride 32 to lend, and strips need none.
    lenders = DEFAULTS if recipe.design.on_strips else [DEFAULT_DETECTOR]
    download = source is None or source.recipe.model not in (recipe.model, *lenders)
    try:
        network = kind.build(len(recipe.classes), download)
    except (OSError, RuntimeError) as error:
        start = (
            f"the shipped weights with --init {recipe.model}"
            if recipe.model in DEFAULTS
            else "a checkpoint with --init"
        )
        raise BundleError(
            f"The ImageNet backbone of {recipe.model} cannot be downloaded from huggingface.co/timm "
            f"({type(error).__name__}). Connect to the internet, or start from {start}."
        ) from error
    afresh = source is None or source.recipe.model != recipe.model
    if source and afresh:
        _borrow_backbone(network, source)
    elif source:
        _inherit(network, recipe.classes, source, kind.class_layers)
    if kind.measure:
        for name, value in kind.measure(sets, recipe.classes, afresh).items():
            network.get_buffer(name).copy_(value)
    return network


def _borrow_backbone(network: nn.Module, source: Checkpoint) -> None:
    lender = model_kind(source.recipe.model).build(len(source.recipe.classes), False)
    lender.load_state_dict(source.weights)
    trunk, backbone = network.get_submodule("trunk"), lender.get_submodule("backbone")
    assert isinstance(trunk, Trunk) and isinstance(backbone, MobileBackbone)
    trunk.borrow(backbone)


def _inherit(
    network: nn.Module, classes: tuple[str, ...], source: Checkpoint, class_layers: str | tuple[str, ...]
) -> None:
    """Classes keep their weights by name, and new ones start afresh."""
    old_classes = source.recipe.classes
    for name, weight in network.state_dict().items():
        old = source.weights[name]
        if name.startswith(class_layers):
            rows = max(len(weight) // (len(classes) + 1), 1)
            weight, old = (torch.unflatten(each, 0, (-1, rows)) for each in (weight, old))
            weight[len(classes) :] = old[len(old_classes) :]
            for row, label in enumerate(classes):
                if label in old_classes:
                    weight[row] = old[old_classes.index(label)]
        elif weight.shape == old.shape:  # what else depends on the classes is measured or fitted anew
            weight.copy_(old)
