"""A frame, kept as the decoder gave it. Only the parts that are looked at get converted to RGB."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.position import Position

Image = NDArray[np.uint8]  # [H, W, 3] RGB, or [H, W] grey
Size = tuple[int, int]  # width, height
GREY = 114  # what the models are taught lies outside a picture
UNCHANGED = np.eye(3, 4)  # for pixels that are RGB already
BGR_TO_RGB = UNCHANGED[::-1].copy()


class Pixels(Protocol):
    """An upright picture, in host or device memory."""

    @property
    def size(self) -> Size: ...

    def scaled(self, size: Size) -> Image: ...

    def thumbnail(self, size: Size) -> Image: ...

    def on_host(self) -> "Picture":
        """All of it, to keep: device memory may be refilled once its frame is done."""


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright pixels: one packed plane [H, W, 3], or Y, U and V planes of any subsampling."""

    planes: Sequence[NDArray[Any]]
    to_rgb: NDArray[np.float64]  # [3, 4] affine, on 8-bit values
    bits: int = 8
    _halves: dict[tuple[int, int], NDArray[Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> Size:
        return self.planes[0].shape[1], self.planes[0].shape[0]

    def on_host(self) -> "Picture":
        return self

    def scaled(self, size: Size) -> Image:
        return self._rgb([resized(self._reduced(index, size), size) for index in range(len(self.planes))])

    def _reduced(self, index: int, size: Size) -> NDArray[Any]:
        """A plane, as `_halved` gives it. Each half is kept, as a sweep asks for several sizes."""
        plane, depth = self.planes[index], 0
        while _can_halve(plane, size):
            depth += 1
            if (index, depth) not in self._halves:
                self._halves[index, depth] = _half(plane)
            plane = self._halves[index, depth]
        return plane

    def scaled_by(self, scale: float) -> Image:
        width, height = self.size
        return self.scaled((max(round(width * scale), 1), max(round(height * scale), 1)))

    def thumbnail(self, size: Size) -> Image:
        """A small grey copy that reads only a part of the pixels, so it is quick at any frame size."""
        sampled = cv2.resize(self.planes[0], (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
        small = self._eight_bit(cv2.resize(sampled, size))
        return small if small.ndim == 2 else np.asarray(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))

    def crop(self, box: Sequence[float]) -> Image:
        """The pixels under an xyxy box, at full resolution, cut to the picture."""
        part, _ = self._part(box)
        return part.scaled(part.size)

    def warp(self, to_picture: NDArray[np.float64], size: Size) -> Image:
        """An image whose point p shows the picture at to_picture [2, 3] @ (p, 1), without aliasing."""
        corners = to_picture @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]]
        part, origin = self._part([*(corners.min(1) - 4), *(corners.max(1) + 4)])
        step = np.sqrt(abs(np.linalg.det(to_picture[:, :2])))
        needed = (max(int(part.size[0] / step), 1), max(int(part.size[1] / step), 1))
        grey = np.linalg.solve(self.to_rgb[:, :3], GREY - self.to_rgb[:, 3]) * 2 ** (self.bits - 8)
        planes = []
        for whole, outside in zip(part.planes, grey, strict=False):
            plane = _halved(whole, needed)
            scale = np.divide(plane.shape[1::-1], part.size)
            linear = to_picture[:, :2] * scale[:, None]
            # Our coordinates count from pixel edges, OpenCV's from pixel centres.
            matrix = np.c_[linear, (to_picture[:, 2] - origin) * scale + linear.sum(1) / 2 - 0.5]
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            planes.append(cv2.warpAffine(plane, matrix, size, flags=flags, borderValue=(float(outside),) * 3))
        return self._rgb(planes)

    def _part(self, box: Sequence[float]) -> tuple["Picture", Size]:
        """A view of the box, widened to whole chroma samples, and its origin."""
        width, height = self.size
        x0, y0 = (int(min(max(v, 0), side - 1)) // 4 * 4 for v, side in zip(box[:2], self.size, strict=True))
        x1 = min(max(int(box[2] + 4) // 4 * 4, x0 + 4), width)
        y1 = min(max(int(box[3] + 4) // 4 * 4, y0 + 4), height)
        planes = []
        for plane in self.planes:
            sx, sy = round(width / plane.shape[1]), round(height / plane.shape[0])
            planes.append(plane[y0 // sy : -(-y1 // sy), x0 // sx : -(-x1 // sx)])
        return Picture(planes, self.to_rgb, self.bits), (x0, y0)

    def _eight_bit(self, plane: NDArray[Any]) -> Image:
        return (
            plane if self.bits == 8 else np.asarray(cv2.convertScaleAbs(plane, alpha=2.0 ** (8 - self.bits)))
        )

    def _rgb(self, planes: Sequence[NDArray[Any]]) -> Image:
        packed = self._eight_bit(planes[0] if len(planes) == 1 else cv2.merge(planes))
        return np.asarray(cv2.transform(packed, self.to_rgb))


def _halved(plane: NDArray[Any], size: Size) -> NDArray[Any]:
    """Averages 2x2 blocks while that stays above `size`: as clean as INTER_AREA, and several times faster."""
    while _can_halve(plane, size):
        plane = _half(plane)
    return plane


def resized(plane: NDArray[Any], size: Size) -> NDArray[Any]:
    plane = _halved(plane, size)
    return plane if plane.shape[1::-1] == size else cv2.resize(plane, size)


def _can_halve(plane: NDArray[Any], size: Size) -> bool:
    return bool(plane.shape[1] >= 2 * size[0] and plane.shape[0] >= 2 * size[1])


def _half(plane: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2))


def jpeg(image: Image, quality: int) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


@dataclass(frozen=True, eq=False)
class Frame:
    source: str
    index: int  # in its source
    time_s: float  # from the recording's first frame; a split recording has several sources
    picture: Pixels
    still: bool = False  # a photo: nothing comes before or after it
    position: Position | None = None
    arrived_at: float | None = None  # from a live camera: perf_counter() when its last packet came
    start_s: float = 0.0  # where its source starts in the recording

    @property
    def first(self) -> bool:
        """It starts a recording."""
        return self.index == 0 and self.start_s == 0

    @property
    def source_time_s(self) -> float:
        """As it is reported."""
        return round(self.time_s - self.start_s, 4)
