"""A line of insulator strings over fields, drawn from nothing. Its two ends join, so a flight can loop."""

from collections.abc import Iterator, Sequence
from itertools import cycle, product

import cv2
import numpy as np

from edge_export.data.clutter import bar
from edge_export.data.photos import rotation
from edge_export.data.rendered import VARIANTS, Sprite, place, rendered_string
from edge_runtime.frame import Image, Size

Grid = tuple[int, int]  # columns and rows of strings; a 16:9 view shows four fifths of them
EMPTY, USUAL, CROWDED = (0, 0), (4, 2), (10, 5)
_SCENE = (2400, 1080)  # under a 1080p view
_GAPS = (0, 0, 1, 0, 0, 0, 1, 0)  # missing caps on each kind of string
_FIELDS, _WIRE = (105, 125, 80), np.array([70.0, 70, 75])


def scene(grid: Grid, scale: int) -> Image:
    image = np.asarray(cv2.resize(_ground(), None, fx=scale, fy=scale), np.uint8)
    rng = np.random.default_rng(0)
    for (column, row), sprite in zip(product(*map(range, grid)), cycle(_sprites()), strict=False):
        cell = np.divide(image.shape[1::-1], grid)
        centre = cell * [column + 0.5, row + 0.5]
        length = np.ptp(sprite.outline[:, 0])
        linear = rotation(rng.uniform(-1, 1)) * cell.min() * rng.uniform(0.65, 0.8) / length
        reach = linear @ [0.7 * length, 0]
        bar(image, centre + np.outer([-1, 1], reach), 2.0 * scale, _WIRE)
        place(image, sprite, np.c_[linear, centre - linear @ sprite.line.mean(0)], 0.5)
    return image


def views(image: Image, size: Size, shares: Sequence[float]) -> Iterator[Image]:
    """What a swaying camera sees at these shares of the way along a scene."""
    height, width = image.shape[:2]
    for share in shares:
        sway = np.sin(2 * np.pi * share * np.array([2, 3]))
        linear = rotation(0.01 * sway[0]) * size[1] / height
        centre = np.array([width * share, height * (0.5 + 0.015 * sway[1])])
        matrix = np.c_[linear, np.divide(size, 2) - linear @ centre]
        yield np.asarray(cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_WRAP))


def _ground() -> Image:
    """With enough texture to follow the camera by."""
    rng, total = np.random.default_rng(0), np.zeros(_SCENE[::-1], np.float32)
    for cell, amount in ((120, 20), (30, 12), (8, 7)):
        coarse = rng.normal(0, amount, (_SCENE[1] // cell, _SCENE[0] // cell)).astype(np.float32)
        total += cv2.warpAffine(coarse, np.eye(2, 3) * cell, _SCENE, borderMode=cv2.BORDER_WRAP)
    return (total[..., None] + np.array(_FIELDS, np.float32)).clip(0, 255).astype(np.uint8)


def _sprites() -> Iterator[Sprite]:
    """Single strings, short enough to be judged when forty share a frame."""
    sprites = map(rendered_string, range(VARIANTS))
    suitable = (s for s in sprites if s.width == s.disc and np.ptp(s.outline[:, 0]) < 7 * s.disc)
    return (next(s for s in suitable if len(s.gaps) == gaps) for gaps in _GAPS)
