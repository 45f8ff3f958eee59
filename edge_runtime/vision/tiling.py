"""The passes that a detector makes over a picture: one over all of it, and tiles for what is small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_runtime.canvas import Origin
from edge_runtime.frame import Size

_OVERLAP = 48  # input pixels, at least: a fitting that is too small for the whole view fits in it
_WORTH = 1.17  # a level must show this much more detail than the last
_MOST_ENLARGED = 1.25  # of the picture's own pixels
_SNUG = 0.97
_DEEP, _LARGE = 2.0, 0.7  # a deeper zoom is only for pictures that it still shrinks to this


@dataclass(frozen=True)
class Level:
    size: Size  # of the scaled picture
    tiles: list[Origin]


def levels(picture: Size, window: Size, zooms: Sequence[float]) -> list[Level]:
    """The whole view first. The picture lies as the window does; at zoom 1 it is as wide."""
    scales = [min(window[0] / picture[0], window[1] / picture[1])]
    for zoom in sorted(zooms):
        scale = min(zoom * window[0] / picture[0], _MOST_ENLARGED)
        if scale >= _WORTH * scales[-1] and (zoom <= _DEEP or scale <= _LARGE):
            scales.append(scale if zoom <= _DEEP else _snug(scale, picture[1], window[1]))
    sizes = [(max(round(picture[0] * scale), 1), max(round(picture[1] * scale), 1)) for scale in scales]
    return [
        Level(size, [(x, y) for y in _starts(size[1], window[1]) for x in _starts(size[0], window[0])])
        for size in sizes
    ]


def _snug(scale: float, length: int, window: int) -> float:
    """A little smaller, if that saves a whole row of tiles."""
    rows = len(_starts(round(length * scale), window))
    fitting = ((rows - 1) * (window - _OVERLAP) + _OVERLAP) / length
    return fitting if _SNUG * scale <= fitting < scale else scale


def _starts(length: int, window: int) -> list[int]:
    count = max(int(np.ceil((length - _OVERLAP) / (window - _OVERLAP))), 1) if length > window else 1
    return [round(start) for start in np.linspace(0, max(length - window, 0), count)]
