"""Which anchors or regions answer for which objects. Whole batches are matched at once, by masks."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou

from edge_export.data.scene import CELL
from edge_export.layers.boxes import centres, encode_axes, take

_MOST_PAIRS = 1 << 26  # of objects and anchors in memory at once
_NO_AXIS_WEIGHT = 0.05  # a box's long side is a poor axis, which must not outvote the labelled ones


def labelled_objects(batch: Mapping[str, Tensor]) -> Tensor:
    """`objects` [B, N, 7] without the padding that no image needs."""
    objects = batch["objects"]
    return objects[:, : max(int((objects[..., 0] >= 0).sum(1).max()), 1)]


def match_anchors(objects: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
    """Each anchor's IoU [B, A] with its object [B, A]. An object's best anchors have 1 added to theirs."""
    found = []
    for part in torch.split(objects, max(_MOST_PAIRS // (objects.shape[1] * len(anchors)), 1)):
        boxes = part[..., 1:5]
        overlap = box_iou(boxes.flatten(0, 1), anchors).unflatten(0, boxes.shape[:2])
        # All anchors that hold an object, or lie inside it, tie. Those within 10 px of the nearest win.
        fit = overlap * (1 - 1e-4 * (centres(boxes)[:, :, None] - centres(anchors)).abs().sum(3))
        found.append((overlap + (fit > fit.amax(2, keepdim=True) * (1 - 1e-3))).max(1))
    return torch.cat([part.values for part in found]), torch.cat([part.indices for part in found])


def draw(positive: Tensor, negative: Tensor, count: int, most_positive: int) -> tuple[Tensor, Tensor, Tensor]:
    """A random sample [B, count] from two masks [B, N]; and which of it is positive, and which negative."""
    luck = torch.rand(positive.shape, device=positive.device)
    best, lucky = luck.masked_fill(~positive, -1).topk(min(most_positive, luck.shape[1]))
    chosen = torch.zeros_like(positive).scatter(1, lucky, best >= 0)
    merit, index = luck.masked_fill(~negative, -1).masked_fill(chosen, 2).topk(min(count, luck.shape[1]))
    return index, merit > 1.5, (merit >= 0) & (merit < 1.5)


def trust_at(background: Tensor, boxes: Tensor) -> Tensor:
    """[B, N, classes]: how surely no unlabelled object of each class is at the centre of boxes [B, N, 4]."""
    rows, columns = background.shape[2:]
    x, y = (centres(boxes) / CELL).long().unbind(-1)
    return take(background.flatten(2).mT, y.clamp(0, rows - 1) * columns + x.clamp(0, columns - 1))


def naming_errors(logits: Tensor, labels: Tensor, positive: Tensor, trust: Tensor) -> Tensor:
    """Cross-entropy [B, N]. Where a class was not looked for, it is as right an answer as background."""
    right = functional.pad(1 - trust, (0, 1), value=1.0)
    named = labels[..., None] == torch.arange(logits.shape[2], device=logits.device)
    right = torch.where(positive[..., None], named.float(), right)
    return logits.logsumexp(2) - (logits + right.log()).logsumexp(2)


def axis_errors(coded: Tensor, objects: Tensor) -> Tensor:
    """[B, N] for predictions [B, N, 3] and their objects [B, N, 7]."""
    angle, width = objects[..., 5], objects[..., 6]
    errors = (coded - encode_axes(angle, width, objects[..., 1:5])).abs().sum(2)
    return 0.5 * errors * torch.where(width > 0, 1.0, _NO_AXIS_WEIGHT)
