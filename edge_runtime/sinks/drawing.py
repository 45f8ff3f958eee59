"""Boxes and captions, on an RGB image or on YUV planes."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.frame import Image, Size
from edge_runtime.records import Asset, Box, Sighting
from edge_runtime.states import INTACT, UNKNOWN

_Colour = tuple[int, int, int]
_Point = tuple[int, int]
_FAULT, _WHITE, _BLACK = (255, 45, 45), (255, 255, 255), (0, 0, 0)
_COLOURS: dict[str | None, _Colour] = {INTACT: (40, 220, 90), UNKNOWN: (255, 200, 40), None: (90, 190, 255)}


def fitted(size: Size, bounds: Size, grain: int = 2) -> Size:
    """That shape within the bounds, never enlarged, with a width that is a multiple of `grain`."""
    scale = min(bounds[0] / size[0], bounds[1] / size[1], 1.0)
    return max(round(size[0] * scale / grain), 1) * grain, max(round(size[1] * scale / 2), 1) * 2


def draw(image: Image, objects: Iterable[Sighting | Asset], scale: float = 1.0) -> None:
    """Draws in place. `scale` takes frame pixels to the image's."""
    _draw(_Rgb(image), objects, scale)


def draw_on_planes(
    planes: Sequence[Image], to_rgb: NDArray[np.float64], objects: Iterable[Sighting], scale: float
) -> None:
    """The same on 4:2:0 planes."""
    _draw(_Yuv(planes, to_rgb), objects, scale)


class _Surface(Protocol):
    image: Image  # takes the text
    black: tuple[float, ...]
    grain: int  # edges lie on multiples of it, so that colours do not fringe

    def fill(self, areas: Iterable[tuple[int, int, int, int]], colour: _Colour) -> None: ...


class _Rgb:
    grain = 1

    def __init__(self, image: Image) -> None:
        self.image = image
        self.black: tuple[float, ...] = _BLACK

    def fill(self, areas: Iterable[tuple[int, int, int, int]], colour: _Colour) -> None:
        for x0, y0, x1, y1 in areas:
            self.image[y0:y1, x0:x1] = colour


class _Yuv:
    grain = 2

    def __init__(self, planes: Sequence[Image], to_rgb: NDArray[np.float64]) -> None:
        self.image, self._u, self._v = planes
        self._from_rgb, self._offset = np.linalg.inv(to_rgb[:, :3]), to_rgb[:, 3]
        self.black = self._values(_BLACK)

    def _values(self, colour: _Colour) -> tuple[float, ...]:
        return tuple(map(round, (self._from_rgb @ (colour - self._offset)).tolist()))

    def fill(self, areas: Iterable[tuple[int, int, int, int]], colour: _Colour) -> None:
        y, u, v = self._values(colour)
        for x0, y0, x1, y1 in areas:
            self.image[y0:y1, x0:x1] = y
            self._u[y0 // 2 : y1 // 2, x0 // 2 : x1 // 2] = u
            self._v[y0 // 2 : y1 // 2, x0 // 2 : x1 // 2] = v


def _draw(surface: _Surface, objects: Iterable[Sighting | Asset], scale: float) -> None:
    weight = max(round(max(surface.image.shape) / 800), 1)
    line = _snapped(weight, surface)
    for item in sorted(objects, key=lambda item: (bool(item.defects), item.state is not None)):
        colour = _COLOURS.get(item.state, _FAULT)
        corner = _outline(surface, item.box, scale, colour, line)
        for defect in item.defects:
            _outline(surface, defect.box, scale, _WHITE, 2 * line)
            _outline(surface, defect.box, scale, _FAULT, line)
        name = (item.state or item.label).replace("_", " ")
        _caption(surface, f"{item.asset} {name}" if item.asset else name, corner, colour, weight)


def _outline(surface: _Surface, box: Box, scale: float, colour: _Colour, width: int) -> _Point:
    """Outside the box, but where that meets the picture's edge. Returns its top left corner."""
    rows, columns = surface.image.shape[:2]
    x0, y0, x1, y1 = (_snapped(round(side * scale), surface) for side in box)
    x0, y0, x1, y1 = max(x0 - width, 0), max(y0 - width, 0), min(x1 + width, columns), min(y1 + width, rows)
    across = [(x0, y, x1, y + width) for y in (y0, max(y1 - width, 0))]
    down = [(x, y0, x + width, y1) for x in (x0, max(x1 - width, 0))]
    surface.fill(across + down, colour)
    return x0, y0


def _caption(surface: _Surface, text: str, corner: _Point, colour: _Colour, weight: int) -> None:
    font = (cv2.FONT_HERSHEY_SIMPLEX, 0.15 + 0.22 * weight)
    (width, height), drop = cv2.getTextSize(text, *font, 1)
    width, height = _snapped(width, surface), _snapped(height + drop + 2, surface)
    x, y = max(min(corner[0], surface.image.shape[1] - width), 0), max(corner[1], height)
    surface.fill([(x, y - height, x + width, y)], colour)
    cv2.putText(surface.image, text, (x, y - drop), *font, surface.black, weight // 2 + 1, cv2.LINE_AA)


def _snapped(pixels: int, surface: _Surface) -> int:
    return -(-pixels // surface.grain) * surface.grain
