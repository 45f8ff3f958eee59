"""`pyramid-rcnn` (Ma and Yang, 2023): Faster R-CNN on a feature pyramid, with clustered anchor ratios."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.ops import FeaturePyramidNetwork

from edge_export.design import Design
from edge_export.layers.anchors import Anchors, shapes_of
from edge_export.layers.roi_align import BINS
from edge_export.layers.roi_heads import FlatHead
from edge_export.layers.trunks import load_trunk
from edge_export.models import two_stage

RATIOS = (0.2, 0.5, 2.5, 5.0)  # the paper's own clusters; training replaces them with those of its data
_SIZES = {4: (24, 40), 8: (80, 128), 16: (256, 400), 32: (512, 800)}  # by stride


class _Pyramid(nn.Module):
    def __init__(self, widths: list[int], width: int, normalised: bool) -> None:
        super().__init__()
        self.levels = FeaturePyramidNetwork(widths, width, norm_layer=nn.BatchNorm2d if normalised else None)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return list(self.levels({str(level): features for level, features in enumerate(maps)}).values())


def pyramid_anchors(design: Design, ratios: Sequence[float]) -> Anchors:
    if not design.has("pyramid"):
        return two_stage.plain_anchors(design, ratios)
    shapes = torch.stack([shapes_of(sizes, ratios) for sizes in _SIZES.values()])
    return Anchors(shapes * two_stage.scale_of(design), list(_SIZES))


def pyramid_rcnn(design: Design, classes: int, pretrained: bool) -> two_stage.TwoStage:
    trunk = load_trunk(design.backbone or "resnet50", pretrained)
    neck: nn.Module
    if design.has("pyramid"):
        width = two_stage.LIGHT_WIDTH if design.light else 256
        neck = _Pyramid(trunk.widths, width, design.light)
    else:
        neck, width = two_stage.single_map(design, trunk)
    anchors = pyramid_anchors(design, RATIOS if design.has("anchors") else two_stage.PLAIN_RATIOS)
    head = FlatHead(width * BINS**2, two_stage.LIGHT_HIDDEN if design.light else 1024, classes, design.light)
    return two_stage.TwoStage(design, trunk, neck, width, anchors, head)
