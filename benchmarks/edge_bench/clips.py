"""Test flights: a camera that drifts and sways over labelled photos, so the true tracks are known."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.datasets.sets import read_sets
from edge_runtime.frame import Size

FPS = 30
SECONDS_PER_PHOTO = 4
_BIT_RATE = 20_000_000  # at 1080p
_SETS = ("cplid", "dvdi", "field", "frames", "glass", "idd")
_log = logging.getLogger(__name__)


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
        if not path.exists():
            _log.info("Making %s", path)
            path.parent.mkdir(parents=True, exist_ok=True)
            self.write(path.with_suffix(".partial"))
            path.with_suffix(".partial").rename(path)
        return path

    def write(self, path: Path) -> None:
        """H.264 as a drone records it: a fixed bit rate, CABAC, and no B-frames."""
        rate = str(_BIT_RATE * self.size[0] * self.size[1] // (1920 * 1080))
        options = {
            "preset": "superfast",
            "bf": "0",
            "g": str(FPS),
            "b": rate,
            "maxrate": rate,
            "bufsize": rate,
        }
        # Sensor noise is what fills a real recording's bit rate, and decoding time follows the bits.
        rng = np.random.default_rng(self.seed)
        grain = rng.normal(0, 3, (self.size[1] + 64, self.size[0] + 64)).round().astype(np.int8)
        with av.open(path, "w", "mp4") as container:
            stream = container.add_stream("libx264", rate=FPS, options=options)
            assert isinstance(stream, av.VideoStream)
            (stream.width, stream.height), stream.pix_fmt, stream.thread_type = self.size, "yuv420p", "FRAME"
            shown = None
            for photo, matrix in self.shots():
                if photo is not shown:
                    shown, pixels = photo, photo.read().scaled((photo.width, photo.height))
                image = cv2.warpAffine(pixels, matrix, self.size, borderMode=cv2.BORDER_REFLECT)
                planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
                (x, y), luma = rng.integers(64, size=2), planes[: self.size[1]]
                luma[:] = cv2.add(luma, grain[y : y + self.size[1], x : x + self.size[0]], dtype=cv2.CV_8U)
                container.mux(
                    stream.encode(av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), "yuv420p"))
                )
            container.mux(stream.encode(None))


def plan_flight(data: Path, seed: int) -> Flight:
    """One validation photo, drawn by the seed, from each set of towers."""
    rng, sets = np.random.default_rng(seed), read_sets(data, "val")
    wide = [[photo for photo in sets[name] if photo.width > photo.height] for name in _SETS]
    return Flight([photos[rng.integers(len(photos))] for photos in wide], seed)
