"""One training picture for a detector, and its labels, as it is put together."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.datasets.labels import Annotation
from edge_runtime.frame import Size

CELL = 8  # pixels per cell of the background map
MOST_OBJECTS = 64
Points = NDArray[np.float64]  # [K, 2]
Rect = tuple[int, int, int, int]


class Scene:
    """An object is its class, its box, and its axis's angle and width (0 where it has none)."""

    def __init__(self, size: Size, classes: Sequence[str]) -> None:
        self.image = np.empty((size[1], size[0], 3), np.uint8)
        # How surely nothing unlabelled of each class is there.
        self.background = np.ones((len(classes), size[1] // CELL, size[0] // CELL), np.float32)
        self.objects: list[list[float]] = []
        self._classes = classes

    def sample(self) -> dict[str, NDArray[np.generic]]:
        """`objects` [MOST_OBJECTS, 7] is padded with -1."""
        objects = np.full((MOST_OBJECTS, 7), -1, np.float32)
        objects[: len(self.objects)] = np.reshape(self.objects[:MOST_OBJECTS], (-1, 7))
        return {"image": self.image, "background": self.background, "objects": objects}

    def ignore(self, label: int, points: Points) -> None:
        x0, y0 = np.maximum(points.min(0) // CELL, 0).astype(int)
        x1, y1 = np.maximum(np.ceil(points.max(0) / CELL), 0).astype(int)
        self.background[label, y0:y1, x0:x1] = 0

    @property
    def rect(self) -> Rect:
        return 0, 0, self.image.shape[1], self.image.shape[0]

    def has_room(self, low: Points, high: Points) -> bool:
        """Whether something new in this box would leave the objects recognisable."""
        area = (high[0] - low[0]) * (high[1] - low[1])
        for _, x0, y0, x1, y1, _, _ in self.objects:
            overlap = max(min(x1, high[0]) - max(x0, low[0]), 0) * max(min(y1, high[1]) - max(y0, low[1]), 0)
            if overlap > 0.25 * min((x1 - x0) * (y1 - y0), area):
                return False
        return True

    def add(self, item: Annotation, outline: Points, linear: Points, rect: Rect) -> None:
        """`linear` [2, 2] took the item to `outline`, in the scene's pixels. Only `rect` shows it."""
        visible = clip_to(outline, rect)
        if len(visible) < 3:
            return
        label = self._classes.index(item.label)
        extent = np.ptp(visible, axis=0)
        sliver = _area(visible) < 0.3 * _area(outline) and extent.max() < 64
        if item.crowd or sliver or extent.min() < 2.5 or extent.max() < 6:
            self.ignore(label, visible)
            return
        angle = width = 0.0
        if item.axis is not None:
            before = item.axis[-1, :2] - item.axis[0, :2]
            after = linear @ before
            angle = np.arctan2(after[1], after[0])
            across = abs(np.linalg.det(linear)) * np.hypot(*before) / max(np.hypot(*after), 1e-6)
            width = item.axis[:, 2].mean() * across
        self.objects.append([label, *visible.min(0), *visible.max(0), angle, width])


def outline_of(item: Annotation, turned_by: float) -> Points:
    if item.axis is not None:
        points = item.axis[:, :2].astype(np.float64)
        normal = np.gradient(points, axis=0)[:, ::-1] * [1, -1]
        normal *= item.axis[:, 2:] / 2 / np.linalg.norm(normal, axis=1, keepdims=True).clip(1e-6)
        return np.concatenate([points + normal, (points - normal)[::-1]])
    # Real objects leave the corners of their box empty, which matters once it is turned.
    x0, y0, x1, y1 = item.box
    cut = 0.0 if item.crowd else 0.25 * abs(np.sin(2 * turned_by))
    dx, dy = cut * (x1 - x0), cut * (y1 - y0)
    xs = [x0 + dx, x1 - dx, x1, x1, x1 - dx, x0 + dx, x0, x0]
    ys = [y0, y0, y0 + dy, y1 - dy, y1, y1, y1 - dy, y0 + dy]
    return np.stack([xs, ys], 1).astype(np.float64)


def clip_to(outline: Points, rect: Rect) -> Points:
    x0, y0, x1, y1 = rect
    if len(outline) < 3:
        return outline
    window = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], np.float32)
    area, points = cv2.intersectConvexConvex(cv2.convexHull(outline.astype(np.float32)), window)
    return np.asarray(points, np.float64).reshape(-1, 2) if area > 0 else np.empty((0, 2))


def _area(outline: Points) -> float:
    return cv2.contourArea(outline.astype(np.float32))
