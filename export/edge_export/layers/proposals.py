"""The region proposal network, with a suppression whose shapes do not depend on the data."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torchvision.ops import box_iou

from edge_export.layers.anchors import per_anchor
from edge_export.layers.boxes import PROPOSING, decode_boxes, take
from edge_runtime.frame import Size

_NMS_IOU = 0.7
_ROUNDS = 10


class Proposer(nn.Module):
    """Maps to objectness logits [B, anchors] and offsets [B, anchors, 4]. The levels share its weights."""

    def __init__(self, width: int, hidden: int, per_cell: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, hidden, 3, padding=1)
        self.objectness, self.offsets = nn.Conv2d(hidden, per_cell, 1), nn.Conv2d(hidden, 4 * per_cell, 1)
        gaussian_start(self, 0.01)

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        mixed = [self.mix(level).relu() for level in maps]
        logits = per_anchor([self.objectness(level) for level in mixed], 1)
        return logits[..., 0], per_anchor([self.offsets(level) for level in mixed], 4)


def gaussian_start(layers: nn.Module, deviation: float) -> None:
    for weight in layers.parameters():
        nn.init.normal_(weight, std=deviation if weight.ndim > 1 else 0.0)


def survivors(boxes: Tensor, most_iou: float, rounds: int = _ROUNDS) -> Tensor:
    """1 for each of boxes [B, N, 4], best first, that no better survivor overlaps; else 0.

    Cluster-NMS (Zheng et al., 2021). Its fixed point is greedy NMS; a round settles one link of each chain.
    """
    rank = torch.arange(boxes.shape[1], device=boxes.device)
    beats = ((box_iou(boxes, boxes) > most_iou) & (rank[:, None] < rank)).float()
    keep = torch.ones_like(beats[:, :1])
    for _ in range(rounds):
        keep = (keep @ beats < 0.5).float()
    return keep[:, 0]


def shortlist(logits: Tensor, levels: Sequence[int], count: int = 1000) -> Tensor:
    """The best anchors [B, up to count] of levels that have these many, best first.

    Levels take turns. By score alone the finest, with three quarters of all anchors, crowds out long strings.
    """
    share = min(count // len(levels), *levels)
    parts = zip(accumulate(levels, initial=0), torch.split(logits.detach(), list(levels), 1), strict=False)
    return torch.stack([part.topk(share).indices + start for start, part in parts], 2).flatten(1)


def propose(best: Tensor, offsets: Tensor, anchors: Tensor, size: Size, count: int) -> tuple[Tensor, Tensor]:
    """From a shortlist: regions [B, count, 4] inside the image, and which [B, count] are not padding."""
    candidates = best.shape[1]
    boxes = decode_boxes(take(offsets.detach(), best), anchors[best], PROPOSING)
    x0, y0, x1, y1 = boxes.unbind(-1)
    x0, y0 = x0.clamp(0, size[0] - 1), y0.clamp(0, size[1] - 1)
    x1, y1 = x1.clamp(max=size[0]).maximum(x0 + 1), y1.clamp(max=size[1]).maximum(y0 + 1)
    boxes = torch.stack([x0, y0, x1, y1], -1)
    # Ranks cannot tie as scores do, so every back end picks the same rows.
    merit = survivors(boxes, _NMS_IOU) * candidates - torch.arange(candidates, device=boxes.device).float()
    merit, chosen = merit.topk(min(count, candidates))
    return take(boxes, chosen), merit > 0.5
