"""What a detector found in one frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Detections:
    boxes: Floats  # [N, 4] xyxy, frame pixels
    scores: Floats  # [N] highest first
    labels: NDArray[np.int64]  # [N] index into the manifest's classes
    axes: Floats  # [N, 5] the ends of a string's centre line and its width, frame pixels

    def __len__(self) -> int:
        return len(self.scores)

    def where(self, keep: NDArray[np.bool_]) -> "Detections":
        return Detections(self.boxes[keep], self.scores[keep], self.labels[keep], self.axes[keep])


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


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


def along(first: Floats, second: Floats) -> NDArray[np.bool_]:
    """Whether [N, M] each first axis lies on each second string, as a part of it would."""
    start, run = second[:, :2], second[:, 2:4] - second[:, :2]
    length = np.maximum(np.hypot(*run.T), 1e-6)
    ends = first[:, :4].reshape(-1, 1, 2, 2) - start[:, None]  # [N, M, end, xy]
    aside = np.abs(ends[..., 1] * run[:, :1] - ends[..., 0] * run[:, 1:]).max(-1) / length
    return np.asarray((aside < 0.75 * second[:, 4]) & (first[:, None, 4] > 0.35 * second[:, 4]))
