"""Test flights: a camera that drifts and sways over labelled photos, so the true tracks are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_bench.encoding import FPS, kept, write_video
from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.datasets.sets import read_sets
from edge_runtime.errors import DataError
from edge_runtime.frame import Image, Size

SECONDS_PER_PHOTO = 4
_SETS = ("cplid", "dvdi", "field", "frames", "glass", "idd")


@dataclass(frozen=True)
class Flight:
    photos: Sequence[LabelledPhoto]
    seed: int
    size: Size = (1920, 1080)
    seconds: int = SECONDS_PER_PHOTO

    def shots(self) -> Iterator[tuple[LabelledPhoto, NDArray[np.float64]]]:
        """For each frame, its photo and the matrix [2, 3] from that photo to the frame."""
        rng = np.random.default_rng(self.seed)
        for photo in self.photos:
            whole = np.array([photo.width, photo.height])
            heading, phase = rng.choice([-1, 1], 2) * rng.uniform(0.5, 0.85, 2), rng.uniform(0, 6, 3)
            zooms = rng.uniform(1.15, 1.4, 2) * (self.size / whole).max()
            for share in np.linspace(0, 1, FPS * self.seconds):
                zoom = zooms[0] + share * (zooms[1] - zooms[0])
                sway = np.sin(share * np.array([17, 23, 7]) + phase)
                room = (whole - np.array(self.size) / zoom) / 2
                centre = whole / 2 + room * (heading * (2 * share - 1) + 0.08 * sway[:2])
                turn = zoom * np.exp(0.01j * sway[2])
                linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
                yield photo, np.c_[linear, np.divide(self.size, 2) - linear @ centre]

    def kept_at(self, path: Path) -> Path:
        return kept(path, self.write)

    def write(self, path: Path) -> None:
        write_video(path, self._images(), self.size, "h264", self.seed)

    def _images(self) -> Iterator[Image]:
        shown = None
        for photo, matrix in self.shots():
            if photo is not shown:
                shown, pixels = photo, photo.read().scaled((photo.width, photo.height))
            yield np.asarray(cv2.warpAffine(pixels, matrix, self.size, borderMode=cv2.BORDER_REFLECT))


def plan_flight(data: Path, seed: int) -> Flight:
    """One validation photo, drawn by the seed, from each set of towers."""
    rng, sets = np.random.default_rng(seed), read_sets(data, "val")
    wide = [[photo for photo in sets.get(name, ()) if photo.width > photo.height] for name in _SETS]
    if not all(wide):
        raise DataError(
            f"A test flight needs validation photos, wider than tall, from each of {', '.join(_SETS)}. "
            f"{data} has none from {_SETS[wide.index([])]}. Give the folder that holds those sets."
        )
    return Flight([photos[rng.integers(len(photos))] for photos in wide], seed)
