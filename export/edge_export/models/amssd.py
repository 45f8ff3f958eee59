"""`amssd` (Wang et al.): SSD300 with a detail path, squeeze-and-excitation and top-down fusion."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation, SqueezeExcitation

from edge_export.design import Design
from edge_export.layers.anchors import per_anchor, shapes_of, tiled
from edge_export.layers.proposals import gaussian_start
from edge_export.layers.pyramid import pointwise
from edge_export.layers.static import Exact
from edge_export.layers.trunks import Trunk, load_trunk

SIDE = 300
_CELLS = (38, 19, 10, 5, 3, 1)
_SIZES = (30, 60, 111, 162, 213, 264, 315)
_FEW, _MANY = (1, 2, 1 / 2), (1, 2, 1 / 2, 3, 1 / 3)
_RATIOS = (_FEW, _MANY, _MANY, _MANY, _FEW, _FEW)
_ENLARGING = ((2, 2, 0), (3, 2, 1), (2, 2, 0), (3, 1, 0), (3, 1, 0))  # kernel, stride and padding into a map
_LIGHT_WIDTH = 128


class Dense(NamedTuple):
    """An FP32 prediction for each of the 8,732 anchors. The background is the last class."""

    logits: Tensor  # [B, A, classes + 1]
    offsets: Tensor  # [B, A, 4]
    axes: Tensor  # [B, A, 3]


class _Normalised(Exact):
    """SSD's L2 normalisation, whose sum of squares overflows FP16."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.full([width], 20.0))

    def forward(self, features: Tensor) -> Tensor:
        return (functional.normalize(features.float()) * self.scale[:, None, None]).to(features.dtype)


class _Detail(nn.Module):
    def __init__(self, early: int, width: int) -> None:
        super().__init__()
        self.dilated = _plain(early, width, 3, 2, 2, dilation=2)
        self.merge = _plain(2 * width, width, 1)

    def forward(self, early: Tensor, features: Tensor) -> Tensor:
        merged: Tensor = self.merge(torch.cat([self.dilated(early), features], 1))
        return merged


class AmSsd(nn.Module):
    """RGB images [B, 300, 300, 3] to `Dense`."""

    def __init__(self, design: Design, classes: int, pretrained: bool) -> None:
        super().__init__()
        self._classes = classes
        self.trunk = load_trunk(str(design.backbone), pretrained) if design.light else _vgg(pretrained)
        early, *widths = self.trunk.widths
        # MobileNet's stages end in narrow, linear layers, which make poor inputs to a head.
        self.taps = nn.ModuleList(
            pointwise(w, _LIGHT_WIDTH) if design.light else nn.Identity() for w in widths
        )
        widths = [_LIGHT_WIDTH] * len(widths) if design.light else widths
        self.extras = nn.ModuleList()
        for cells in _CELLS[len(widths) :]:
            width = _LIGHT_WIDTH if design.light else 512 if cells == 10 else 256
            shrink = _plain(width // 2, width, 3, 2, 1) if cells > 3 else _plain(width // 2, width, 3)
            self.extras.append(nn.Sequential(_plain(widths[-1], width // 2, 1), shrink))
            widths.append(width)
        self.detail = _Detail(early, widths[0]) if design.has("detail") else None
        self.excite = nn.ModuleList(
            SqueezeExcitation(w, w // 16) if design.has("se") else nn.Identity() for w in widths[1:]
        )
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(widths[level + 1], widths[level], *shape)
            for level, shape in enumerate(_ENLARGING if design.has("fusion") else ())
        )
        self.normalise = _Normalised(widths[0])
        self.scores, self.geometry = _heads(widths, classes + 1), _heads(widths, 7)

    def forward(self, images: Tensor) -> Dense:
        early, *stages = self.trunk(images)
        maps = [tap(stage) for tap, stage in zip(self.taps, stages, strict=True)]
        for extra in self.extras:
            maps.append(extra(maps[-1]))
        maps[1:] = [excite(level) for excite, level in zip(self.excite, maps[1:], strict=True)]
        if self.detail is not None:
            maps[0] = self.detail(early, maps[0])
        for level in reversed(range(len(self.enlarge))):
            maps[level] = maps[level] + self.enlarge[level](maps[level + 1])
        maps[0] = self.normalise(maps[0])
        logits = per_anchor([head(m) for head, m in zip(self.scores, maps, strict=True)], self._classes + 1)
        geometry = per_anchor([head(m) for head, m in zip(self.geometry, maps, strict=True)], 7)
        return Dense(logits, geometry[..., :4], geometry[..., 4:])


def default_boxes() -> Tensor:
    levels = []
    for cells, size, larger, ratios in zip(_CELLS, _SIZES, _SIZES[1:], _RATIOS, strict=False):
        shapes = torch.cat([shapes_of([size], ratios), shapes_of([(size * larger) ** 0.5], [1])])
        levels.append(tiled(shapes, SIDE / cells, cells, cells))
    return torch.cat(levels)


def _plain(
    inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0, dilation: int = 1
) -> nn.Module:
    block: nn.Sequential = Conv2dNormActivation(
        inputs, outputs, kernel, stride, padding, dilation=dilation, norm_layer=None
    )
    nn.init.xavier_uniform_(block.get_parameter("0.weight"))
    nn.init.zeros_(block.get_parameter("0.bias"))
    return block


def _heads(widths: list[int], depth: int) -> nn.ModuleList:
    heads = nn.ModuleList(
        nn.Conv2d(width, depth * (len(ratios) + 1), 3, padding=1)
        for width, ratios in zip(widths, _RATIOS, strict=True)
    )
    gaussian_start(heads, 0.002)
    return heads


def _vgg(pretrained: bool) -> Trunk:
    """VGG16 cut after conv3_1, conv4_3 and SSD's fc7."""
    trunk = load_trunk("vgg16", pretrained)
    third, fourth, fifth = (list(stage.children()) for stage in trunk.stages)
    stages = [
        nn.Sequential(*third[:2]),
        nn.Sequential(*third[2:], nn.MaxPool2d(2, ceil_mode=True), *fourth[1:]),
        nn.Sequential(*fifth, nn.MaxPool2d(3, 1, 1), _plain(512, 1024, 3, 1, 6, 6), _plain(1024, 1024, 1)),
    ]
    return Trunk(trunk.stem, stages, [256, 512, 1024])
