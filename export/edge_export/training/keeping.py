"""Fine-tuning `compact-state` on data that lacks some faults, without its forgetting them."""

from collections.abc import Collection, Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_export.checkpoint import find_checkpoint
from edge_export.models.compact_state import CompactState
from edge_export.training.loop import Loss
from edge_export.training.state_loss import map_losses
from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER


def keeping_loss(faults: Sequence[str], kept: Collection[str]) -> Loss:
    """The maps of the `kept` faults are taught to stay the shipped model's (Li and Hoiem, 2016)."""
    shipped = find_checkpoint(DEFAULT_CLASSIFIER)
    teacher = CompactState(len(shipped.recipe.classes)).eval()
    teacher.load_state_dict(shipped.weights)
    ours, theirs = (
        [list(names).index(fault) for fault in kept] for names in (faults, shipped.recipe.classes)
    )

    def loss(network: nn.Module, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        images, weight = batch["image"], batch["weight"].clone()
        logits = network(images).float()
        with torch.no_grad():
            aim = teacher.to(images.device)(images)[:, theirs].float()
        weight[:, ours] = 0
        errors = functional.smooth_l1_loss(logits[:, ours], aim, reduction="none").flatten(2)
        # Faults are rare in such data, so the places that come nearest to one count most.
        peaks = errors.gather(2, aim.flatten(2).topk(3).indices)
        return map_losses(logits, batch["target"], weight) | {"kept": errors.mean() + peaks.mean()}

    return loss
