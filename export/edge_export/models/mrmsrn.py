"""`mrmsrn` (Wan et al.): a multi-branch ResNet that looks deeper when it is unsure of a string's state."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock
from torchvision.ops import Conv2dNormActivation

from edge_export.design import Design
from edge_export.layers.proposals import gaussian_start
from edge_export.layers.pyramid import pointwise, separable
from edge_export.layers.readout import Calibration, Feedback, Scn, Semantics
from edge_export.layers.trunks import Residual, Trunk, load_trunk

SIDE, CELLS = 299, 10  # across the input, and across the last maps
STRIP_SIZE, STRIP_CELLS = (160, 96), (5, 3)  # the same, for a window of a straightened string
LEVELS = 6
_BRANCH_WIDTH = 64


class Level(nn.Module):
    """One depth, and the classifier that reads its features."""

    def __init__(self, design: Design, blocks: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.blocks, features = blocks, 5 * width
        self.softmax = nn.Linear(features, classes)  # with an SCN, only the warm-up uses it
        gaussian_start(self.softmax, 0.001)
        self.locate = nn.Conv2d(width, 1, 1)  # likewise
        gaussian_start(self.locate, 0.001)
        self.scn = Scn(features, 50 if design.light else 1000, classes) if design.has("scn") else None
        self.calibration = Calibration(classes)
        self.semantics = Semantics(features, classes) if design.has("feedback") else None

    def scores(self, features: Tensor) -> Tensor:
        scores: Tensor = (self.scn or self.softmax)(features)
        return scores


class Mrmsrn(nn.Module):
    """RGB crops [B, H, W, 3] to the features [B, 1280] of each level. `intact` is the last class."""

    def __init__(self, design: Design, faults: int, pretrained: bool) -> None:
        super().__init__()
        self.trunk = _light_trunk(design, pretrained) if design.light else _narrow_resnet()
        widths = self.trunk.widths
        self.branches = nn.ModuleList(_branch(widths[i], 3 - i) for i in range(2 * design.has("branches")))
        width = widths[-1] + len(self.branches) * _BRANCH_WIDTH
        deeper = [_deeper(width, design.light) for _ in range(LEVELS - 1 if design.has("feedback") else 0)]
        self.depths = nn.ModuleList(
            Level(design, blocks, width, faults + 1) for blocks in (nn.Identity(), *deeper)
        )
        self.feedback = Feedback()
        self._used = design.levels

    @property
    def levels(self) -> list[Level]:
        return [level for level in self.depths if isinstance(level, Level)][: self._used]

    def forward(self, images: Tensor) -> list[Tensor]:
        return [pooled(maps) for maps in self.maps(images)]

    def maps(self, images: Tensor) -> list[Tensor]:
        """[B, 256, rows, columns] at each level."""
        stages = self.trunk(images)
        maps = [torch.cat([stages[-1], *(branch(stages[i]) for i, branch in enumerate(self.branches))], 1)]
        for level in self.levels:
            maps.append(level.blocks(maps[-1]))
        return maps[1:]

    def probabilities(self, features: Sequence[Tensor]) -> Tensor:
        """[B, faults + 1], from the level that feedback settles on."""
        each, trust = [], []
        for level, own in zip(self.levels, features, strict=True):
            each.append(level.calibration(level.scores(own)).softmax(1))
            if level.semantics is not None and len(features) > 1:
                trust.append(level.semantics(own, each[-1]))
        chosen: Tensor = self.feedback(torch.stack(each, 1), torch.stack(trust, 1)) if trust else each[0]
        return chosen


def pooled(maps: Tensor) -> Tensor:
    """The mean of the whole, and of four overlapping quarters."""
    if maps.shape[2] == CELLS:
        maps = functional.avg_pool2d(maps, 4, 1)
    halves = [side // 2 for side in maps.shape[2:]]
    quarters = functional.avg_pool2d(maps, [half + 1 for half in halves], halves)
    return torch.cat([maps.mean((2, 3)), quarters.flatten(1)], 1)


def _narrow_resnet() -> Trunk:
    """ResNet-18 at widths for which no pretrained weights exist."""
    widths, stages = (32, 64, 128, 128), []
    for inputs, width, stride in zip((32, *widths), widths, (1, 2, 2, 2), strict=False):
        shortcut = Conv2dNormActivation(inputs, width, 1, 2, activation_layer=None) if stride > 1 else None
        stages.append(nn.Sequential(BasicBlock(inputs, width, stride, shortcut), BasicBlock(width, width)))
    return Trunk(nn.Sequential(Conv2dNormActivation(3, 32, 7, 2), nn.MaxPool2d(3, 2, 1)), stages, widths)


def _branch(inputs: int, halvings: int) -> nn.Module:
    pairs = [
        Conv2dNormActivation(_BRANCH_WIDTH, _BRANCH_WIDTH, kernel, stride)
        for kernel, stride in [((1, 3), (1, 2)), ((3, 1), (2, 1))] * halvings
    ]
    return nn.Sequential(pointwise(inputs, _BRANCH_WIDTH), *pairs)


def _light_trunk(design: Design, pretrained: bool) -> Trunk:
    """MobileNet ends in a linear layer, and only rectified features keep a small fault when averaged."""
    trunk = load_trunk(str(design.backbone), pretrained)
    inputs, width = trunk.widths[-2:]
    if design.on_strips:  # compact-state lends no stage at stride 32, and a small one is learnt sooner
        last = [pointwise(inputs, width), separable(width, 5), separable(width, 3, 2)]
    else:
        last = [trunk.stages[-1], pointwise(width, width)]
    trunk.stages[-1] = nn.Sequential(*last)
    return trunk


def _deeper(width: int, light: bool) -> nn.Module:
    return nn.Sequential(*(_light_block(width) if light else BasicBlock(width, width) for _ in range(2)))


def _light_block(width: int) -> nn.Module:
    mix = Conv2dNormActivation(width, width, 1, activation_layer=None)
    nn.init.constant_(mix.get_parameter("1.weight"), 0.1)  # so that ten of them do not inflate the features
    return Residual(nn.Sequential(Conv2dNormActivation(width, width, groups=width), mix), nn.Identity())
