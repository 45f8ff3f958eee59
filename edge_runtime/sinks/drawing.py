"""Boxes and captions on RGB images."""

from collections.abc import Iterable

import cv2

from edge_runtime.frame import Image
from edge_runtime.records import Asset, Box, Sighting
from edge_runtime.states import INTACT, UNKNOWN

_Colour = tuple[int, int, int]
_FAULT = (255, 45, 45)
_COLOURS: dict[str | None, _Colour] = {INTACT: (40, 220, 90), UNKNOWN: (255, 200, 40), None: (90, 190, 255)}


def draw(image: Image, objects: Iterable[Sighting | Asset], scale: float = 1.0) -> None:
    """Draws in place. `scale` takes frame pixels to the image's."""
    weight = max(round(max(image.shape) / 900), 1)
    for item in sorted(objects, key=lambda item: (bool(item.defects), item.state is not None)):
        colour = _COLOURS.get(item.state, _FAULT)
        x, y = _rectangle(image, item.box, scale, colour, weight)
        for defect in item.defects:
            _rectangle(image, defect.box, scale, (255, 255, 255), 2 * weight + 1)
            _rectangle(image, defect.box, scale, _FAULT, weight + 1)
        caption = f"{item.asset} {(item.state or item.label).replace('_', ' ')}"
        font = (cv2.FONT_HERSHEY_SIMPLEX, 0.15 + 0.22 * weight)
        (width, height), drop = cv2.getTextSize(caption, *font, 1)
        x, y = min(x, image.shape[1] - width), max(y, height + drop + 2)
        cv2.rectangle(image, (x, y - height - drop - 2), (x + width, y), colour, cv2.FILLED)
        cv2.putText(image, caption, (x, y - drop), *font, (0, 0, 0), (weight + 1) // 2, cv2.LINE_AA)


def _rectangle(image: Image, box: Box, scale: float, colour: _Colour, weight: int) -> tuple[int, int]:
    x0, y0, x1, y1 = (round(side * scale) for side in box)
    cv2.rectangle(image, (x0, y0), (x1, y1), colour, weight)
    return x0, y0
