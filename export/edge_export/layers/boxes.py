"""Boxes and axes as a network predicts them. All of it is FP32: a 256 x 256 area overflows FP16."""

import math

import torch
from torch import Tensor
from torch.nn import functional

REFINING = (0.1, 0.2)  # the units of a centre's offset and of a log size, in a final prediction
PROPOSING = (1.0, 1.0)
_MOST_GROWTH = math.log(1000 / 16)
_Units = tuple[float, float]


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Tensor) -> Tensor:
    """Width and height [..., 2], of at least a pixel so that padding stays finite."""
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=1)


def around(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def encode_boxes(boxes: Tensor, references: Tensor, units: _Units) -> Tensor:
    size = sides(references)
    shift, growth = (centres(boxes) - centres(references)) / size, (sides(boxes) / size).log()
    return torch.cat([shift / units[0], growth / units[1]], -1)


def decode_boxes(offsets: Tensor, references: Tensor, units: _Units) -> Tensor:
    size, growth = sides(references), (offsets[..., 2:] * units[1]).clamp(max=_MOST_GROWTH)
    return around(centres(references) + offsets[..., :2] * units[0] * size, size * growth.exp())


def encode_axes(angle: Tensor, width: Tensor, boxes: Tensor) -> Tensor:
    """[..., 3]: the doubled direction as it looks once the box is squeezed square, and the log width.

    The width is a share of the short side. An object without one is taken to lie along its long side.
    """
    size = sides(boxes)
    short, known = size.amin(-1), width > 0
    angle = torch.where(known, angle, (size[..., 1] > size[..., 0]) * (math.pi / 2))
    direction = _stretch(torch.stack([(2 * angle).cos(), (2 * angle).sin()], -1), 1 / size)
    return torch.cat([direction, (torch.where(known, width, short) / short).log()[..., None]], -1)


def decode_axes(coded: Tensor, boxes: Tensor) -> Tensor:
    """[..., 3]: the cosine and sine of twice the angle, and the width in pixels."""
    size = sides(boxes)
    direction = _stretch(functional.normalize(coded[..., :2], dim=-1, eps=1e-6), size)
    return torch.cat([direction, coded[..., 2:].clamp(max=1).exp() * size.amin(-1, keepdim=True)], -1)


def _stretch(direction: Tensor, scale: Tensor) -> Tensor:
    """A doubled direction [..., 2] after x and y are scaled, by the half-angle formulas."""
    cos, sin, x, y = direction[..., :1], direction[..., 1:], scale[..., :1], scale[..., 1:]
    across, down = x * x * (1 + cos), y * y * (1 - cos)
    return torch.cat([across - down, 2 * x * y * sin], -1) / (across + down)


def take(rows: Tensor, index: Tensor) -> Tensor:
    """From each image's rows [B, N, D], those at index [B, K]."""
    return rows.gather(1, index[..., None].expand(-1, -1, rows.shape[2]))
