"""Aligned RoIAlign, two samples per bin side, from the pyramid level that suits each region."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torchvision.ops import roi_align

from edge_export.layers.boxes import sides
from edge_runtime.frame import Size

BINS = 7


def level_of(boxes: Tensor, strides: Sequence[int], cells: float) -> Tensor:
    """The coarsest level on which a box's mean side is `cells` long. 14 cells is Lin et al.'s FPN rule."""
    size = sides(boxes)
    area = size[..., 0] * size[..., 1]
    level = torch.zeros_like(area)
    for stride in strides[1:]:
        level = level + (area >= (cells * stride) ** 2).float()
    return level.long()


def pool_batch(maps: Sequence[Tensor], boxes: Tensor, strides: Sequence[int], cells: float) -> Tensor:
    """For training: regions [B, R, 4] to [B x R, C, 7, 7]. torchvision's kernel needs less memory."""
    image = torch.arange(len(boxes), device=boxes.device)[:, None, None].expand(-1, boxes.shape[1], 1)
    regions = torch.cat([image, boxes], 2).flatten(0, 1)
    level = level_of(boxes, strides, cells).flatten()
    pooled = regions.new_zeros(len(regions), maps[0].shape[1], BINS, BINS)
    for index, (features, stride) in enumerate(zip(maps, strides, strict=True)):
        own = (level == index).nonzero()[:, 0]
        pooled[own] = roi_align(features.float(), regions[own], BINS, 1 / stride, 2, aligned=True)
    return pooled


class GatheredRoiAlign(nn.Module):
    """For export: one image's regions [R, 4], which lie inside it, to [R, C, 7, 7].

    TensorRT's RoiAlign needs a plugin, and its GridSample has given wrong answers. All levels are laid in
    one table of cells, so a region is gathered once however many levels there are.
    """

    levels: Tensor  # [levels, 4] first cell, columns, rows, stride
    steps: Tensor  # [2, 7] where a bin's first and second samples lie, as shares of the region

    def __init__(self, strides: Sequence[int], cells: float, size: Size) -> None:
        super().__init__()
        self._strides, self._cells = strides, cells
        grids = [(size[0] // stride, size[1] // stride, stride) for stride in strides]
        starts = accumulate((columns * rows for columns, rows, _ in grids), initial=0)
        levels = [[start, *grid] for start, grid in zip(starts, grids, strict=False)]
        self.register_buffer("levels", torch.tensor(levels).float())
        self.register_buffer(
            "steps", ((torch.arange(2 * BINS) + 0.5) / (2 * BINS)).view(BINS, 2).T.contiguous()
        )

    def forward(self, maps: Sequence[Tensor], boxes: Tensor) -> Tensor:
        table = torch.cat([level[0].flatten(1).T for level in maps])
        level = self.levels.index_select(0, level_of(boxes, self._strides, self._cells))
        start, columns, rows, stride = level[:, :, None, None].unbind(1)
        x0, y0, x1, y1 = boxes[:, :, None, None].unbind(1)
        across = self._neighbours(x0 / stride, x1 / stride, columns)
        corners = []
        for row, row_share in self._neighbours(y0 / stride, y1 / stride, rows):
            for column, column_share in across:
                cell = _outer(start + row * columns) + _inner(column)
                share = (_outer(row_share / 4) * _inner(column_share)).reshape(-1, 1).to(table.dtype)
                corners.append(table.index_select(0, cell.flatten().int()) * share)
        samples = sum(corners[1:], corners[0]).view(len(boxes), 4, BINS, BINS, -1)
        return samples.sum(1).permute(0, 3, 1, 2)

    def _neighbours(self, first: Tensor, last: Tensor, count: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Along one side: the cells [R, 2, 7] before and after each sample, and their shares."""
        at = (first + (last - first) * self.steps - 0.5).clamp(min=0).minimum(count - 1)
        before = at.floor()
        return [(before, 1 - (at - before)), ((before + 1).minimum(count - 1), at - before)]


def _outer(rows: Tensor) -> Tensor:
    return rows[:, :, None, :, None]


def _inner(columns: Tensor) -> Tensor:
    return columns[:, None, :, None, :]
