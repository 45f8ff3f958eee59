"""Anchor boxes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from edge_export.layers.boxes import around
from edge_export.layers.static import Exact
from edge_runtime.frame import Size


def shapes_of(sizes: Sequence[float], ratios: Sequence[float]) -> Tensor:
    """Width and height [sizes x ratios, 2]. A size is the root of the area, a ratio is width over height."""
    return torch.tensor([[size * ratio**0.5, size / ratio**0.5] for size in sizes for ratio in ratios])


def tiled(shapes: Tensor, stride: float, columns: int, rows: int) -> Tensor:
    """Boxes [rows x columns x A, 4] of shapes [A, 2] around the centre of every cell."""
    x, y = ((torch.arange(count, device=shapes.device) + 0.5) * stride for count in (columns, rows))
    cells = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)
    return around(cells[:, :, None], shapes).flatten(0, 2)


class Anchors(Exact):
    """Their shapes [levels, A, 2] are stored with the weights, as they may come from the training labels."""

    shapes: Tensor

    def __init__(self, shapes: Tensor, strides: Sequence[int]) -> None:
        super().__init__()
        self.strides = tuple(strides)
        self.register_buffer("shapes", shapes)

    def counts(self, size: Size) -> list[int]:
        return [self.shapes.shape[1] * (size[0] // step) * (size[1] // step) for step in self.strides]

    def forward(self, size: Size) -> Tensor:
        levels = zip(self.shapes, self.strides, strict=True)
        return torch.cat([tiled(shapes, step, size[0] // step, size[1] // step) for shapes, step in levels])


def per_anchor(maps: Sequence[Tensor], depth: int) -> Tensor:
    """Maps [B, depth x A, H, W] as FP32 rows [B, anchors, depth], in the order of `tiled`."""
    rows = [torch.unflatten(level, 1, (depth, -1)).permute(0, 3, 4, 2, 1).flatten(1, 3) for level in maps]
    return torch.cat(rows, 1).float()
