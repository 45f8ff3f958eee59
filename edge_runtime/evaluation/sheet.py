"""The worst mistakes, as a sheet of numbered crops."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_runtime.evaluation.results import Mistake
from edge_runtime.frame import Image, jpeg

_COLUMNS, _MOST, _MOST_OF_ONE_PHOTO = 5, 30, 3
_WIDTH, _HEIGHT, _CAPTION, _GAP = 320, 240, 36, 4
_TRUE, _GIVEN = (40, 255, 90), (255, 40, 200)


def worst(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """One hard photo does not get to fill the sheet."""
    shown: Counter[Path] = Counter()
    chosen = []
    for mistake in sorted(mistakes, key=lambda mistake: (-mistake.gravity, mistake.photo.path, mistake.box)):
        shown[mistake.photo.path] += 1
        if shown[mistake.photo.path] <= _MOST_OF_ONE_PHOTO:
            chosen.append(mistake)
    return chosen[:_MOST]


def draw_sheet(mistakes: Sequence[Mistake]) -> bytes:
    """A JPEG. Labelled boxes are green, and the model's are magenta."""
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    rows, columns = -(-len(mistakes) // _COLUMNS), min(len(mistakes), _COLUMNS)
    sheet = np.full((rows * down, columns * across, 3), 255, np.uint8)
    for index, mistake in enumerate(mistakes):
        x, y = index % _COLUMNS * across, index // _COLUMNS * down
        sheet[y : y + _HEIGHT, x : x + _WIDTH] = _crop(mistake)
        # OpenCV's font has only ASCII. The report lists every caption as text.
        texts = mistake.caption, f"{mistake.set}/{mistake.photo.path.name}"
        caption, place = (text if text.isascii() else "" for text in texts)
        strip = np.full((_CAPTION, _WIDTH, 3), 255, np.uint8)
        for line, text in enumerate((f"{index + 1}. {caption}", place)):
            cv2.putText(
                strip, text, (2, 14 + 16 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0), 1, cv2.LINE_AA
            )
        sheet[y + _HEIGHT : y + _HEIGHT + _CAPTION, x : x + _WIDTH] = strip
    return jpeg(sheet, 90)


def _crop(mistake: Mistake) -> Image:
    low, high = np.reshape(mistake.box, (2, 2))
    room = np.array([_WIDTH, _HEIGHT])
    margin = 1.1 if mistake.kind == "state" else 1.5
    step = max(float(((high - low) * margin / room).max()), 0.25)
    origin = (low + high - step * room) / 2
    image = mistake.photo.read().warp(np.c_[step * np.eye(2), origin], (_WIDTH, _HEIGHT))
    for boxes, colour in ((mistake.true_boxes, _TRUE), (mistake.given_boxes, _GIVEN)):
        for box in boxes:
            first, second = ((np.reshape(box, (2, 2)) - origin) / step).round().astype(int).tolist()
            cv2.rectangle(image, first, second, colour, 2 if box == mistake.box else 1)
    return image
