"""The loss of `compact`, with task-aligned assignment (Feng et al., TOOD, ICCV 2021)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_iou, complete_box_iou_loss

from edge_export.data.scene import CELL
from edge_export.models.compact import Dense, decode, places
from edge_export.training.matching import labelled_objects

_PER_OBJECT = 9


def detection_loss(network: nn.Module, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    raw = network(batch["image"]).float()
    at = places(*batch["image"].shape[1:3]).to(raw.device)
    dense = decode(raw.transpose(1, 2), at)
    with torch.no_grad():
        image, place, objects, quality, boost = _assign(dense, labelled_objects(batch), at)
    label = objects[:, 0].long()
    share = quality * boost
    total = share.sum().clamp(min=1)

    target = torch.zeros_like(dense.logits)
    target[image, place, label] = quality
    x, y = (at[:, :2] / CELL).long().unbind(1)
    # Varifocal weights (Zhang et al., CVPR 2021): the many easy negatives count for little.
    weight = batch["background"][:, :, y, x].transpose(1, 2) * (0.1 + dense.logits.detach().sigmoid()).clamp(
        max=1
    )
    weight[image, place, label] = boost
    score = functional.binary_cross_entropy_with_logits(dense.logits, target, weight, reduction="sum")

    box = complete_box_iou_loss(dense.boxes[image, place], objects[:, 1:5])
    axes, angle, width = dense.axes[image, place], objects[:, 5], objects[:, 6]
    direction = torch.stack([(2 * angle).cos(), (2 * angle).sin()], 1)
    axis = (axes[:, :2] - direction).abs().sum(1) + (axes[:, 2].log() - width.clamp(min=1).log()).abs()
    return {
        "score": score / total,
        "box": 2.5 * (box * share).sum() / total,
        "axis": 0.6 * (axis * share * (width > 0)).sum() / total,
    }


def _assign(dense: Dense, objects: Tensor, at: Tensor) -> tuple[Tensor, ...]:
    """For each prediction [P] that answers for an object: its image, place, object [7], score and weight."""
    overlap = box_iou(objects[..., 1:5], dense.boxes)  # [B, N, A]
    labels = objects[..., :1].long().clamp(min=0).expand_as(overlap)
    scores = dense.logits.sigmoid().transpose(1, 2).gather(1, labels)
    alignment = (scores.sqrt() * overlap**4 + 1e-12) * _on_object(objects, at)
    chosen = alignment >= alignment.topk(_PER_OBJECT, 2).values[..., -1:].clamp(min=1e-13)
    claim, owner = ((overlap + 1e-6) * chosen).max(1)
    image, place = claim.nonzero().unbind(1)
    owner = owner[image, place]
    best = (overlap * chosen).amax(2).clamp(min=0.2)
    quality = (alignment[image, owner, place] / alignment.amax(2)[image, owner]).sqrt() * best[image, owner]
    # A small object has few places, and would otherwise count for a fraction of a large one.
    boost = (4 / torch.zeros_like(best).index_put((image, owner), quality, accumulate=True)).clamp(1, 3)
    return image, place, objects[image, owner], quality, boost[image, owner]


def _on_object(objects: Tensor, at: Tensor) -> Tensor:
    """[B, N, A]: most of a diagonal string's box is background, so its places must lie on its axis."""
    label, x0, y0, x1, y1, angle, width = objects[..., None].unbind(2)
    dx, dy = at[:, 0] - (x0 + x1) / 2, at[:, 1] - (y0 + y1) / 2
    slack = 0.6 * at[:, 2].clamp(max=16)
    in_box = (dx.abs() < torch.maximum(0.4 * (x1 - x0), slack)) & (
        dy.abs() < torch.maximum(0.4 * (y1 - y0), slack)
    )
    on_axis = (dy * angle.cos() - dx * angle.sin()).abs() < torch.maximum(width / 2, 0.6 * at[:, 2])
    return (label >= 0) & in_box & (on_axis | (width == 0))
