"""What the benchmarks read: drawn videos and photos, which are made once and kept, or the user's video."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge_bench import drawn
from edge_bench.encoding import FPS, Codec, Grain, kept, write_loop, write_video
from edge_runtime.frame import Image, Size
from edge_runtime.sources.video import Video

HD, FULL_HD, UHD = (1280, 720), (1920, 1080), (3840, 2160)
LARGE_PHOTO, SMALL_PHOTO = (8000, 6000), (480, 270)
LAP_S = 8  # a flight is back at its start after this
_DRAWING = "drawn-1"  # a new number for new content, so that what was kept is not mistaken for it


@dataclass(frozen=True)
class Footage:
    """A folder of photos, or the start of a video."""

    path: Path
    size: Size
    seconds: float | None = None  # of a video


@dataclass(frozen=True)
class Inputs:
    work: Path
    seconds: int

    def video(
        self, size: Size = FULL_HD, codec: Codec = "h264", grid: drawn.Grid = drawn.USUAL, times: int = 1
    ) -> Footage:
        stem = f"{size[1]}p-{codec}-{grid[0] * grid[1]}-strings"
        piece_s = LAP_S if self.seconds > 1 else 1  # a quick try should not wait for a whole lap
        shares = [frame / (FPS * LAP_S) for frame in range(FPS * piece_s)]
        path = piece = kept(
            self.work / _DRAWING / f"{stem}-{piece_s}s.mp4",
            lambda to: write_video(to, drawn.views(_scene(grid, size), size, shares), size, codec, seed=0),
        )
        if (laps := math.ceil(self.seconds * times / piece_s)) > 1:
            path = kept(piece.with_stem(f"{piece.stem}-x{laps}"), lambda to: write_loop(to, piece, laps))
        return Footage(path, size, self.seconds * times)

    def photos(self, size: Size, count: int) -> Footage:
        folder = self.work / _DRAWING / f"photos-{size[0]}x{size[1]}-x{count}"
        return Footage(kept(folder, lambda to: _write_photos(to, size, count)), size)

    def scene(self) -> Footage:
        """The picture that the 1080p flight passes over."""
        path = kept(
            self.work / _DRAWING / "scene.png",
            lambda to: to.write_bytes(_encoded(_scene(drawn.USUAL, FULL_HD), ".png")),
        )
        return Footage(path, FULL_HD, self.seconds)


def given_video(path: Path, seconds: float) -> Footage:
    with closing(Video(path, path.name)) as video, closing(video.frames()) as frames:
        return Footage(path, next(frames).picture.size, seconds)


def _scene(grid: drawn.Grid, size: Size) -> Image:
    return drawn.scene(grid, scale=1 if size[1] <= FULL_HD[1] else 2)


def _write_photos(folder: Path, size: Size, count: int) -> None:
    folder.mkdir()
    scene, grain = _scene(drawn.USUAL, size), Grain(size, seed=0)
    if (scale := size[1] / len(scene)) < 1:  # a warp would alias
        scene = np.asarray(cv2.resize(scene, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    for index, view in enumerate(drawn.views(scene, size, [n / count for n in range(count)])):
        for channel in range(3):
            grain.add_to(view[..., channel])
        (folder / f"{index:05}.jpg").write_bytes(_encoded(view, ".jpg"))


def _encoded(image: Image, suffix: str) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()
