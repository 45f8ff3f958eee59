"""The Faster R-CNN that `prior-rcnn`, `pyramid-rcnn` and `ekd-rcnn` are all made from."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edge_export.design import Design
from edge_export.layers.anchors import Anchors, shapes_of
from edge_export.layers.proposals import Proposer
from edge_export.layers.trunks import LastMap, MergedMap, Trunk

LIGHT_WIDTH, LIGHT_HIDDEN = 64, 384  # of the maps, and of fully connected layers
PLAIN_SIZES, PLAIN_RATIOS = (128, 256, 512), (0.5, 1.0, 2.0)


class Centres(nn.Module):
    """The centre loss of Wen et al. (ECCV 2016). The centres follow their own rule, not the optimiser."""

    at: Tensor

    def __init__(self, classes: int, width: int, weight: float) -> None:
        super().__init__()
        self.weight = weight
        self.register_buffer("at", torch.zeros(classes + 1, width))

    def forward(self, descriptors: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        """Half the mean squared distance of descriptors [N, D] from their centres, which then move."""
        away = descriptors - self.at[labels]
        counts = torch.ones_like(self.at[:, 0]).index_add(0, labels, weights)
        self.at.index_add_(0, labels, away.detach() * (0.5 * weights / counts[labels])[:, None])
        return 0.5 * (away.square().sum(1) * weights).sum() / weights.sum().clamp(min=1)


class TwoStage(nn.Module):
    """RGB images [B, H, W, 3], sides a multiple of 32, to the maps that both stages read."""

    def __init__(
        self, design: Design, trunk: Trunk, neck: nn.Module, width: int, anchors: Anchors, head: nn.Module
    ) -> None:
        super().__init__()
        self.trunk, self.neck, self.anchors, self.head = trunk, neck, anchors, head
        self.proposer = Proposer(width, min(width, 512), anchors.shapes.shape[1])
        self.centres: Centres | None = None
        self.proposals = design.proposals or 300
        self.region_cells = 14 * scale_of(design)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps: list[Tensor] = self.neck(self.trunk(images))
        return maps


def scale_of(design: Design) -> float:
    """A light model's input has about half the side of the paper's, and so have its anchors."""
    return 0.5 if design.light else 1.0


def single_map(design: Design, trunk: Trunk) -> tuple[nn.Module, int]:
    """The neck that gives one map at stride 16, and its width. A ResNet loses its last stage."""
    if design.light:
        return MergedMap(trunk.widths, LIGHT_WIDTH), LIGHT_WIDTH
    if len(trunk.widths) > 3:
        trunk.pop()
    return LastMap(), trunk.widths[-1]


def plain_anchors(design: Design, ratios: Sequence[float] = PLAIN_RATIOS) -> Anchors:
    return Anchors(shapes_of(PLAIN_SIZES, ratios)[None] * scale_of(design), [16])
