"""What a detector found in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_runtime.frame import Size

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Detections:
    boxes: Floats  # [N, 4] xyxy, frame pixels
    scores: Floats  # [N] highest first
    labels: NDArray[np.int64]  # [N] index into the manifest's classes
    axes: Floats  # [N, 5] the ends of a string's centre line and its width, frame pixels

    def __len__(self) -> int:
        return len(self.scores)

    def where(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> "Detections":
        return Detections(self.boxes[keep], self.scores[keep], self.labels[keep], self.axes[keep])

    def ranked(self) -> "Detections":
        return self.where(np.argsort(-self.scores, kind="stable"))


def joined(parts: Sequence[Detections]) -> Detections:
    """In the order given, so no longer highest first."""
    columns = zip(*((part.boxes, part.scores, part.labels, part.axes) for part in parts), strict=True)
    return Detections(*map(np.concatenate, columns))


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def clipped(boxes: Floats, size: Size) -> Floats:
    """The part of each box that lies in a picture of this size."""
    return np.asarray(boxes.clip(0, np.array(size * 2, np.float32)))


def intersections(first: Floats, second: Floats) -> Floats:
    """Shared area [N, M] of boxes [N, 4] and [M, 4]."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    np.maximum(sides, 0, out=sides)
    return np.asarray(sides[..., 0] * sides[..., 1])


def iou(first: Floats, second: Floats) -> Floats:
    shared = intersections(first, second)
    return np.asarray(shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9))


def share_inside(first: Floats, second: Floats) -> Floats:
    """How much [N, M] of each first box lies inside each second box."""
    return np.asarray(intersections(first, second) / np.maximum(areas(first)[:, None], 1e-9))


def same_string(first: Floats, second: Floats, overlap: float = 0.4) -> NDArray[np.bool_]:
    """Whether [N, M] two axes are views of one string: the shorter lies on the longer, and overlaps it."""
    first_longer = _lengths(first)[:, None] >= _lengths(second)
    on_second = _lies_on(first, second, overlap)
    on_first = on_second if first is second else _lies_on(second, first, overlap)
    return np.where(first_longer, on_first.T, on_second)


def _lengths(axes: Floats) -> Floats:
    return np.asarray(np.maximum(np.hypot(axes[:, 2] - axes[:, 0], axes[:, 3] - axes[:, 1]), 1e-6))


def _lies_on(parts: Floats, wholes: Floats, overlap: float) -> NDArray[np.bool_]:
    length, width = _lengths(wholes), wholes[:, 4]
    cos, sin = ((wholes[:, 2:4] - wholes[:, :2]) / length[:, None]).T
    x, y = (
        parts[:, 0:4:2].T[..., None] - wholes[:, 0],
        parts[:, 1:4:2].T[..., None] - wholes[:, 1],
    )  # [end, N, M]
    along, aside = x * cos + y * sin, np.abs(y * cos - x * sin)
    shared = np.minimum(along.max(0), length) - np.maximum(along.min(0), 0)
    ratio = parts[:, 4:] / np.maximum(width, 1e-6)
    on_line = (aside.mean(0) < 0.55 * width) & (aside.max(0) < width)
    return np.asarray(on_line & (shared > overlap * _lengths(parts)[:, None]) & (ratio > 0.4) & (ratio < 2.5))
