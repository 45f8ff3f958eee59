"""What the published models take from the training labels: anchor shapes, and relations between classes."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from edge_runtime.datasets.labels import Sets
from edge_runtime.detections import iou
from edge_runtime.frame import Size

_Array = NDArray[np.float64]
_Distance = Callable[[_Array, _Array], _Array]  # points [N, D] and centres [K, D] to [N, K]
_RESTARTS, _MOST_ROUNDS = 8, 100


def box_shapes(sets: Sets, classes: Sequence[str], size: Size) -> _Array:
    """Width and height [N, 2] of every object, once its photo is as long as the input."""
    shapes = [
        (item.box[2:] - item.box[:2]) * max(size) / max(photo.width, photo.height)
        for photos in sets.values()
        for photo in photos
        for label in classes
        for item in photo.of(label)
    ]
    return np.array(shapes, np.float64).clip(min=1)


def anchor_shapes(shapes: _Array, count: int) -> _Array:
    """k-means under the distance 1 - IoU, smallest first."""
    found = _k_means(shapes, count, _iou_distance)
    return found[np.argsort(found.prod(1))]


def anchor_ratios(shapes: _Array, count: int) -> list[float]:
    """Width over height of nine Euclidean clusters. The paper then merges them by eye; we cluster again."""
    widths, heights = _k_means(shapes, 9, _squared_distance).T
    return sorted(
        np.exp(_k_means(np.log(widths / heights)[:, None], count, _squared_distance)[:, 0]).tolist()
    )


def co_occurrence(sets: Sets, classes: Sequence[str]) -> _Array:
    """[a, b]: of the photos that show b, and were searched for a, the share that show a."""
    photos = [photo for photos in sets.values() for photo in photos]
    shown = np.array([[bool(photo.of(label)) for label in classes] for photo in photos], np.float64)
    searched = np.array([[label in photo.classes for label in classes] for photo in photos], np.float64)
    return np.asarray(shown.T @ shown / np.maximum(searched.T @ shown, 1))


def mean_overlap(sets: Sets, classes: Sequence[str]) -> _Array:
    """[a, b]: the mean IoU of two distinct objects of these classes in one photo."""
    total, pairs = np.zeros((2, len(classes), len(classes)))
    for photo in (photo for photos in sets.values() for photo in photos):
        objects = [(index, item.box) for index, label in enumerate(classes) for item in photo.of(label)]
        boxes = np.array([box for _, box in objects], np.float32).reshape(-1, 4)
        members, distinct = np.eye(len(classes))[[index for index, _ in objects]], 1 - np.eye(len(objects))
        total += members.T @ (iou(boxes, boxes) * distinct) @ members
        pairs += members.T @ distinct @ members
    return np.asarray(total / np.maximum(pairs, 1))


def _k_means(points: _Array, count: int, distance: _Distance) -> _Array:
    rng, results = np.random.default_rng(0), []
    for _ in range(_RESTARTS):
        centres = points[rng.integers(len(points), size=1)]
        while len(centres) < count:  # k-means++
            chances = distance(points, centres).min(1) + 1e-9
            centres = np.r_[centres, points[rng.choice(len(points), 1, p=chances / chances.sum())]]
        for _ in range(_MOST_ROUNDS):
            nearest, before = distance(points, centres).argmin(1), centres.copy()
            for cluster in np.unique(nearest):
                centres[cluster] = points[nearest == cluster].mean(0)
            if np.array_equal(centres, before):
                break
        results.append(centres)
    return min(results, key=lambda centres: float(distance(points, centres).min(1).mean()))


def _iou_distance(shapes: _Array, centres: _Array) -> _Array:
    shared = np.minimum(shapes[:, None], centres).prod(2)
    return np.asarray(1 - shared / (shapes.prod(1)[:, None] + centres.prod(1) - shared))


def _squared_distance(points: _Array, centres: _Array) -> _Array:
    return np.asarray(((points[:, None] - centres) ** 2).sum(2))
