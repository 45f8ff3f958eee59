"""The loss of every two-stage model: approximate joint training (Ren et al., Faster R-CNN, 2015)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_iou

from edge_export.layers.boxes import PROPOSING, REFINING, decode_boxes, encode_boxes, take
from edge_export.layers.proposals import propose, shortlist
from edge_export.layers.roi_align import pool_batch
from edge_export.models.two_stage import TwoStage
from edge_export.training import matching

_ANCHORS, _REGIONS = 256, 128  # per image
_COPIES = 6


def two_stage_loss(
    network: nn.Module, batch: Mapping[str, Tensor], head_weight: float = 1.0
) -> dict[str, Tensor]:
    assert isinstance(network, TwoStage)
    objects, background = matching.labelled_objects(batch), batch["background"]
    size = batch["image"].shape[2], batch["image"].shape[1]
    anchors, maps = network.anchors(size), network(batch["image"])
    logits, offsets = network.proposer(maps)
    losses = _proposal_losses(logits, offsets, anchors, objects, background)

    count = min(_REGIONS, network.proposals)
    best = shortlist(logits, network.anchors.counts(size), 8 * count)
    regions, valid = propose(best, offsets, anchors, size, 3 * count)
    # Shaken copies of the true boxes join the proposals, so that the head has positives from the first step.
    copies = objects.repeat(1, _COPIES, 1)
    shaken = decode_boxes(torch.randn_like(copies[..., 1:5]), copies[..., 1:5], REFINING)
    regions, valid = torch.cat([regions, shaken], 1), torch.cat([valid, copies[..., 0] >= 0], 1)
    overlap, owner = box_iou(regions, objects[..., 1:5]).max(2)
    drawn, positive, negative = matching.draw(
        valid & (overlap >= 0.5), valid & (overlap < 0.5), count, count // 4
    )
    regions, objects, valid = take(regions, drawn), take(objects, owner.gather(1, drawn)), positive | negative
    judged = network.head(pool_batch(maps, regions, network.anchors.strides, network.region_cells), valid)

    trust, share = matching.trust_at(background, regions), valid / valid.sum().clamp(min=1)
    labels = objects[..., 0].long().masked_fill(~positive, trust.shape[2])
    own = take(judged.offsets.flatten(0, 1), labels.view(-1, 1)).view(regions.shape)
    misplaced = _smooth_l1(own, encode_boxes(objects[..., 1:5], regions, REFINING), 1.0)
    losses |= {
        "score": head_weight * (matching.naming_errors(judged.logits, labels, positive, trust) * share).sum(),
        "box": head_weight * (misplaced * positive * share).sum(),
        "axis": (matching.axis_errors(judged.axes, objects) * positive * share).sum(),
    }
    if judged.guesses is not None:
        losses["guess"] = (matching.naming_errors(judged.guesses, labels, positive, trust) * share).sum()
    if network.centres is not None:
        sure = (positive + negative * trust.mean(2)).flatten()
        losses["centre"] = network.centres.weight * network.centres(
            judged.descriptors.flatten(0, 1), labels.flatten(), sure
        )
    return losses


def _proposal_losses(
    logits: Tensor, offsets: Tensor, anchors: Tensor, objects: Tensor, background: Tensor
) -> dict[str, Tensor]:
    overlap, owner = matching.match_anchors(objects, anchors)
    drawn, positive, negative = matching.draw(overlap >= 0.7, overlap < 0.3, _ANCHORS, _ANCHORS // 2)
    weight = positive + negative * matching.trust_at(background, anchors[drawn]).mean(2)
    missed = functional.binary_cross_entropy_with_logits(logits.gather(1, drawn), positive.float(), weight)
    wanted = encode_boxes(take(objects, owner.gather(1, drawn))[..., 1:5], anchors[drawn], PROPOSING)
    return {"object": missed, "region": (_smooth_l1(take(offsets, drawn), wanted, 1 / 9) * positive).mean()}


def _smooth_l1(offsets: Tensor, wanted: Tensor, beta: float) -> Tensor:
    return functional.smooth_l1_loss(offsets, wanted, reduction="none", beta=beta).sum(2)
