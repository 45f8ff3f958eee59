"""What edge-export starts from: stored weights, or a published model's bare name."""

import logging
from dataclasses import replace
from pathlib import Path

import msgspec
import torch

from edge_export.catalog import checked_design, model_kind
from edge_export.checkpoint import Checkpoint, Recipe, find_checkpoint
from edge_export.design import Design
from edge_export.papers import PAPERS
from edge_runtime.errors import BundleError

_log = logging.getLogger(__name__)


def checkpoint_to_export(source: str, wish: Design) -> Checkpoint:
    """Training fixes the backbone and the additions. Proposals and levels can still be chosen."""
    if source in PAPERS and not Path(source).exists():
        checkpoint = untrained(source, checked_design(source, wish))
        _log.warning("%s is untrained, so this bundle is only for timing. edge-train makes weights.", source)
        return checkpoint
    checkpoint = find_checkpoint(source)
    recipe = checkpoint.recipe
    if wish.backbone or wish.without:
        raise BundleError(f"{source} is already built. Give --backbone and --without to edge-train instead.")
    design = checked_design(recipe.model, recipe.design.overridden(wish))
    return replace(checkpoint, recipe=msgspec.structs.replace(recipe, design=design))


def untrained(name: str, design: Design) -> Checkpoint:
    """Random weights, for the paper's own classes."""
    kind, classes = model_kind(name, design), PAPERS[name].classes
    torch.manual_seed(0)
    recipe = Recipe(name, classes, {}, 0, kind.batch, kind.rate, 0, design=design)
    return Checkpoint(recipe, 0, kind.build(len(classes), False).state_dict(), {})
