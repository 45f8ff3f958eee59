"""The loss of `amssd` (Liu et al., SSD, ECCV 2016)."""

from collections.abc import Mapping
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_export.layers.boxes import REFINING, encode_boxes, take
from edge_export.models.amssd import default_boxes
from edge_export.training.matching import (
    axis_errors,
    labelled_objects,
    match_anchors,
    naming_errors,
    trust_at,
)

_NEGATIVES = 3  # per positive


@cache
def _anchors(device: torch.device) -> Tensor:
    return default_boxes().to(device)


def ssd_loss(network: nn.Module, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    objects = labelled_objects(batch)
    anchors = _anchors(objects.device)
    overlap, owner = match_anchors(objects, anchors)
    positive, objects = overlap >= 0.5, take(objects, owner)
    dense = network(batch["image"])

    trust = trust_at(batch["background"], anchors.expand(len(objects), -1, -1))
    errors = naming_errors(dense.logits, objects[..., 0].long(), positive, trust)
    hardest = errors.masked_fill(positive, 0).sort(descending=True).values
    mined = torch.arange(len(anchors), device=anchors.device) < _NEGATIVES * positive.sum(1, keepdim=True)
    wanted = encode_boxes(objects[..., 1:5], anchors, REFINING)
    misplaced = functional.smooth_l1_loss(dense.offsets, wanted, reduction="none").sum(2)
    matches = positive.sum().clamp(min=1)
    return {
        "score": (errors * positive + hardest * mined).sum() / matches,
        "box": (misplaced * positive).sum() / matches,
        "axis": (axis_errors(dense.axes, objects) * positive).sum() / matches,
    }
