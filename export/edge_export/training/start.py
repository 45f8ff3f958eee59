"""The weights that a new training run starts from."""

from torch import nn

from edge_export.catalog import model_kind
from edge_export.checkpoint import Recipe, find_checkpoint
from edge_export.layers.backbone import BACKBONE
from edge_runtime.errors import BundleError


def starting_network(recipe: Recipe, init: str | None) -> nn.Module:
    """With `init`, classes keep their weights by name, and new ones start afresh."""
    kind = model_kind(recipe.model)
    if init is None:
        try:
            return kind.build(len(recipe.classes), True)
        except OSError as error:
            raise BundleError(
                f"The backbone timm/{BACKBONE} cannot be downloaded from huggingface.co. "
                f"Connect to the internet, or start from the shipped weights with --init {recipe.model}."
            ) from error
    source = find_checkpoint(init)
    if source.recipe.model != recipe.model:
        raise BundleError(f"{init} holds {source.recipe.model}, not {recipe.model}. Give another --init.")
    network, old_classes = kind.build(len(recipe.classes), False), source.recipe.classes
    for name, weight in network.state_dict().items():
        old = source.weights[name]
        if not name.startswith(kind.class_layers):
            weight.copy_(old)
            continue
        weight[len(recipe.classes) :] = old[len(old_classes) :]
        for row, label in enumerate(recipe.classes):
            if label in old_classes:
                weight[row] = old[old_classes.index(label)]
    return network
