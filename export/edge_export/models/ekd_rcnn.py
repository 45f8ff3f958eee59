"""`ekd-rcnn` (Zhai et al., 2022): Faster R-CNN with knowledge graphs and a decoupled head."""

import torch
from torch import Tensor, nn
from torchvision.models.resnet import Bottleneck
from torchvision.ops import Conv2dNormActivation

from edge_export.design import Design
from edge_export.layers.pyramid import pointwise
from edge_export.layers.roi_heads import Judged, Predictor, two_layers
from edge_export.layers.trunks import Residual, load_trunk
from edge_export.models.two_stage import LIGHT_HIDDEN, LIGHT_WIDTH, TwoStage, plain_anchors, single_map

_PROPOSALS = 128  # as many as it trains on


class _Decoupled(nn.Module):
    """Fully connected layers name a region, and convolutions place it (Wu et al., Double-Head, 2020)."""

    def __init__(
        self, inputs: int, described: int, width: int, hidden: int, wide: int, normalised: bool
    ) -> None:
        super().__init__()
        self.naming = two_layers(described, hidden, normalised)
        self.narrow = pointwise(inputs, width)
        widen = nn.Sequential(Conv2dNormActivation(width, width), _linear(width, wide))
        blocks = [Bottleneck(wide, wide // 4) for _ in range(4)]
        self.placing = nn.Sequential(Residual(widen, _linear(width, wide)), *blocks)

    def forward(self, pooled: Tensor, described: Tensor, layout: Tensor | None) -> tuple[Tensor, Tensor]:
        maps = self.narrow(pooled)
        if layout is not None:
            maps = maps + layout.flatten(0, 1)[..., None, None]
        naming, placing = self.naming(described.flatten(0, 1)), self.placing(maps).mean((2, 3))
        return naming.unflatten(0, described.shape[:2]), placing.unflatten(0, described.shape[:2])


class KnowledgeHead(nn.Module):
    """Co-occurrence helps to name each region, and overlap to place it."""

    def __init__(self, design: Design, stage: nn.Module, inputs: int, described: int, classes: int) -> None:
        super().__init__()
        # torch-geometric takes seconds to import, and only this model needs it.
        from edge_export.layers.knowledge import CoOccurrence, Overlap

        width, hidden, wide = (LIGHT_WIDTH, LIGHT_HIDDEN, 128) if design.light else (256, 1024, 1024)
        self.stage = stage
        self.together = CoOccurrence(classes, described, width) if design.has("co-occurrence") else None
        self.overlap = Overlap(classes, described, width) if design.has("overlap") else None
        self.guess = nn.Linear(described, classes + 1) if self.together or self.overlap else None
        naming = described + (self.together.outputs if self.together else 0)
        placing = described + (width if self.overlap else 0)
        self.decoupled = (
            _Decoupled(inputs, naming, width, hidden, wide, design.light)
            if design.has("decoupling")
            else None
        )
        self.predictor = (
            Predictor(hidden, wide, classes) if self.decoupled else Predictor(naming, placing, classes)
        )

    def forward(self, pooled: Tensor, valid: Tensor) -> Judged:
        naming = placing = described = self.stage(pooled).mean((2, 3)).unflatten(0, valid.shape)
        guesses = layout = None
        if self.guess is not None:
            guesses = self.guess(described).float()
            beliefs = guesses.detach().softmax(-1)[..., :-1] * valid.float()[..., None]
            if self.together is not None:
                naming = torch.cat([described, self.together(described, beliefs)], -1)
            if self.overlap is not None:
                layout = self.overlap(described, beliefs)
        if self.decoupled is not None:
            naming, placing = self.decoupled(pooled, naming, layout)
        elif layout is not None:
            placing = torch.cat([described, layout], -1)
        judged: Judged = self.predictor(naming, placing, guesses)
        return judged


def ekd_rcnn(design: Design, classes: int, pretrained: bool) -> TwoStage:
    trunk = load_trunk(design.backbone or "resnet101", pretrained)
    stage, described = _light_stage() if design.light else trunk.pop()
    neck, width = single_map(design, trunk)
    head = KnowledgeHead(design, stage, width, described, classes)
    network = TwoStage(design, trunk, neck, width, plain_anchors(design), head)
    network.proposals = design.proposals or _PROPOSALS
    return network


def _light_stage() -> tuple[nn.Module, int]:
    """Stands in for the last stage of a ResNet."""
    first = Bottleneck(LIGHT_WIDTH, 128, 2, downsample=_linear(LIGHT_WIDTH, 512, 2))
    return nn.Sequential(first, Bottleneck(512, 128)), 512


def _linear(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    block: nn.Module = Conv2dNormActivation(inputs, outputs, 1, stride, activation_layer=None)
    return block
