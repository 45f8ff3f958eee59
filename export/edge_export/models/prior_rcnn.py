"""`prior-rcnn` (Song et al.): Faster R-CNN with CBAM, anchors clustered by IoU, and centre loss."""

import torch
from timm.layers.cbam import CbamModule
from torch import Tensor, nn

from edge_export.design import Design
from edge_export.layers.anchors import Anchors
from edge_export.layers.proposals import gaussian_start
from edge_export.layers.roi_align import BINS
from edge_export.layers.roi_heads import FlatHead
from edge_export.layers.trunks import load_trunk
from edge_export.models.two_stage import LIGHT_HIDDEN, Centres, TwoStage, plain_anchors, scale_of, single_map

# The paper's own clusters. Training replaces them with those of its data.
SHAPES = ((31, 467), (46, 617), (101, 365), (117, 265), (272, 56), (785, 166))


class _Cbam(nn.Module):
    """It starts as the identity: random attention would scramble the pretrained features that pass it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = CbamModule(width)
        for name in ("channel.fc2.weight", "spatial.conv.bn.weight"):
            nn.init.zeros_(self.gates.get_parameter(name))

    def forward(self, features: Tensor) -> Tensor:
        gated: Tensor = self.gates(features)
        return 4 * gated  # each of its two gates starts half open


def prior_rcnn(design: Design, classes: int, pretrained: bool) -> TwoStage:
    trunk = load_trunk(design.backbone or "vgg16", pretrained)
    if design.has("cbam"):
        trunk.follow_stages(3, _Cbam)
    neck, width = single_map(design, trunk)
    clustered = Anchors(torch.tensor([SHAPES]) * scale_of(design), [16])
    hidden = LIGHT_HIDDEN if design.light else 4096
    head = FlatHead(width * BINS**2, hidden, classes, design.light)
    if not design.light:
        gaussian_start(head.layers, 0.01)
    anchors = clustered if design.has("anchors") else plain_anchors(design)
    network = TwoStage(design, trunk, neck, width, anchors, head)
    if design.has("centre-loss"):
        # The light head is normalised, so it cannot shrink its descriptors to suit the paper's weight.
        network.centres = Centres(classes, hidden, 0.002 if design.light else 0.04)
    return network
