"""From a decoded PyAV frame to an upright Picture, without converting its colours."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.frame import BGR_TO_RGB, Picture

_PLANAR_YUV = re.compile(r"yuvj?4(?:20|22|44)p(?:(10|12)le)?")
# Luma weights of red and blue by FFmpeg's AVColorSpace. Untagged video is BT.601, as in FFmpeg.
_BT601 = (0.299, 0.114)
_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_FULL_RANGE = 2
_CONVERTED, _UNTAGGED = (0, 1, 4, 5, 6, 7, 9), 2


class DamageError(Exception):
    """A JPEG's pixels cannot be what the camera wrote."""


@dataclass(frozen=True)
class Orientation:
    """The steps, in this order, that make stored pixels upright."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        """Read this sparingly: a frame whose side data was read is freed only by the garbage collector."""
        try:
            matrix: Any = frame.side_data.get("DISPLAYMATRIX")
        except ValueError:  # PyAV lists none if one is new to it, such as a motion JPEG's EXIF
            turns = round(frame.rotation / 90) % 4  # anticlockwise
            return cls(turns % 2 == 1, turns in (2, 3), turns in (1, 2))
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # x' = ax + cy, y' = bx + dy
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, plane: NDArray[Any]) -> NDArray[Any]:
        if self.transpose:
            plane = cv2.transpose(plane)
        if self.flip_x or self.flip_y:
            plane = cv2.flip(plane, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return plane


def to_picture(frame: av.VideoFrame, orientation: Orientation) -> Picture:
    planar = _PLANAR_YUV.fullmatch(frame.format.name)
    if not planar:
        # FFmpeg refuses to convert a frame with a reserved or rare tag.
        frame.colorspace = frame.colorspace if frame.colorspace in _CONVERTED else _UNTAGGED
        frame.color_trc = frame.color_primaries = _UNTAGGED
        return Picture([orientation.apply(frame.to_ndarray(format="bgr24"))], BGR_TO_RGB)
    bits = int(planar[1] or 8)
    dtype = np.dtype(np.uint8 if bits == 8 else np.uint16)
    planes: list[NDArray[Any]] = [
        np.ndarray((p.height, p.width), dtype, memoryview(p), strides=(p.line_size, dtype.itemsize))
        for p in frame.planes
    ]
    return Picture([orientation.apply(plane) for plane in planes], colours_of(frame), bits)


def jpeg_planes(content: bytes) -> Picture | None:
    """As it is stored. None unless it is a colour JPEG of the usual kind."""
    codec = av.CodecContext.create("mjpeg", "r")
    assert isinstance(codec, av.VideoCodecContext)
    codec.options = {"err_detect": "explode", "max_pixels": str(1 << 30)}
    try:
        frames = codec.decode(av.Packet(content))
    except av.InvalidDataError:
        raise DamageError from None
    except av.FFmpegError:
        return None
    is_usual = frames and _PLANAR_YUV.fullmatch(frames[0].format.name)
    return to_picture(frames[0], Orientation()) if is_usual else None


def colours_of(frame: av.VideoFrame) -> NDArray[np.float64]:
    """The matrix [3, 4] from its Y, U and V to RGB."""
    return _yuv_to_rgb(
        frame.colorspace, frame.format.name.startswith("yuvj") or frame.color_range == _FULL_RANGE
    )


@cache
def _yuv_to_rgb(colorspace: int, full_range: bool) -> NDArray[np.float64]:
    red, blue = _WEIGHTS.get(colorspace, _BT601)
    luma = np.array([red, 1 - red - blue, blue])
    forward = np.stack([luma, (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)])
    if not full_range:
        forward *= np.array([[219], [224], [224]]) / 255
    inverse = np.linalg.inv(forward)
    return np.column_stack([inverse, -inverse @ [0 if full_range else 16, 128, 128]])
