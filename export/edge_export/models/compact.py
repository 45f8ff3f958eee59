"""`compact`: a one-stage detector that also gives each string's direction and width."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge_export.layers.backbone import MobileBackbone
from edge_export.layers.pyramid import TopDown, pointwise, separable

STRIDES = (8, 16, 32)
_WIDTH = 64
_GEOMETRY = 7  # centre offset (2), log size (2), doubled direction (2), log string width


class Dense(NamedTuple):
    """A prediction at each of A places, finest level first."""

    logits: Tensor  # [B, A, classes]
    boxes: Tensor  # [B, A, 4] xyxy, input pixels
    axes: Tensor  # [B, A, 3] cos 2a, sin 2a, width in input pixels; doubled as a string has no front


class _Context(nn.Module):
    """Lets the coarsest level see along a string that spans the frame."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = pointwise(width, _WIDTH)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.merge = pointwise(4 * _WIDTH, width)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [self.narrow(features)]
        for _ in range(3):
            pooled.append(self.pool(pooled[-1]))
        merged: Tensor = features + self.merge(torch.cat(pooled, 1))
        return merged


class Compact(nn.Module):
    """RGB images [B, H, W, 3], sides a multiple of 32, to raw maps [B, classes + 7, A]."""

    def __init__(self, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = MobileBackbone(len(STRIDES), pretrained)
        self.context = _Context(self.backbone.widths[-1])
        self.pyramid = TopDown(self.backbone.widths, _WIDTH)
        self.down = nn.ModuleList(separable(_WIDTH, stride=2) for _ in STRIDES[1:])
        self.towers = nn.ModuleList(
            nn.Sequential(*(separable(_WIDTH, kernel) for kernel in kernels))
            for kernels in ((5,), (5, 5), (5, 5))
        )
        # Separate layers, so that INT8 never gives scores and geometry one range.
        self.scores = nn.ModuleList(_output(classes, -math.log(199)) for _ in STRIDES)
        self.geometry = nn.ModuleList(_output(_GEOMETRY, 0.0) for _ in STRIDES)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.backbone(images)
        maps = self.pyramid([*maps[:-1], self.context(maps[-1])])
        levels = []
        for level, tower in enumerate(self.towers):
            if level:
                maps[level] = maps[level] + self.down[level - 1](maps[level - 1])
            features = tower(maps[level])
            levels.append(torch.cat([self.scores[level](features), self.geometry[level](features)], 1))
        return torch.cat([level.flatten(2) for level in levels], 2)


def _output(channels: int, bias: float) -> nn.Conv2d:
    layer = nn.Conv2d(_WIDTH, channels, 1)
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.constant_(layer.get_parameter("bias"), bias)
    return layer


def places(height: int, width: int) -> Tensor:
    """Centre x, centre y and stride [A, 3] of every prediction."""
    levels = []
    for stride in STRIDES:
        rows, columns = torch.arange(height // stride), torch.arange(width // stride)
        y, x = torch.meshgrid((rows + 0.5) * stride, (columns + 0.5) * stride, indexing="ij")
        levels.append(torch.stack([x, y, torch.full_like(x, stride)], -1).flatten(0, 1))
    return torch.cat(levels)


def decode(raw: Tensor, at: Tensor) -> Dense:
    """Raw FP32 predictions [B, A, classes + 7] made at places [A, 3], in input pixels."""
    logits, offset, log_size, direction, log_width = torch.split(
        raw, [raw.shape[-1] - _GEOMETRY, 2, 2, 2, 1], -1
    )
    stride = at[..., 2:]
    size = log_size.clamp(max=5.0).exp() * stride * 5
    # An offset in units of the box's own size means the same for a damper and a frame-long string.
    centre = at[..., :2] + offset * 0.25 * (size + stride)
    width = log_width.clamp(max=5.0).exp() * stride * 2
    return Dense(
        logits, torch.cat([centre - size / 2, centre + size / 2], -1), torch.cat([direction, width], -1)
    )
