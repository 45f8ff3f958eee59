"""Annotated frames for an H.264 encoder. A video's planes are copied and drawn on, and never become RGB."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from edge_runtime.frame import BGR_TO_RGB, Image, Picture, Size, resized
from edge_runtime.records import Sighting
from edge_runtime.sinks.drawing import draw_on_planes
from edge_runtime.sources.planes import Orientation, colours_of, to_picture

TICK = Fraction(1, 90_000)
_BT709, _BT601 = 1, 6  # in FFmpeg's AVColorSpace
_BLACK = (16, 128, 128)


def _blank(size: Size, colorspace: int) -> av.VideoFrame:
    frame = av.VideoFrame(*size, "yuv420p")
    frame.colorspace, frame.time_base = colorspace, TICK
    return frame


_TO_RGB = {space: colours_of(_blank((2, 2), space)) for space in (_BT709, _BT601)}


class Painter:
    """Paints 8-bit 4:2:0 frames of one size: in BT.709 if `like` is plain BT.709, and otherwise in BT.601."""

    def __init__(self, size: Size, like: Picture) -> None:
        self.size = size
        self._colorspace = _BT709 if np.allclose(like.to_rgb, _TO_RGB[_BT709]) else _BT601
        self._to_rgb, self._frame = _TO_RGB[self._colorspace], _blank(size, self._colorspace)
        self.planes = to_picture(self._frame, Orientation()).planes

    @property
    def bt709(self) -> bool:
        return self._colorspace == _BT709

    def x264_options(self) -> dict[str, str]:
        """The least work for a frame, whose packet then comes out at once."""
        colours = {"colorspace": str(self._colorspace), "color_range": "tv"}
        return {"preset": "ultrafast", "tune": "zerolatency", **colours}

    def frame(self, tick: int, key: bool = False) -> av.VideoFrame:
        """The last one painted. The next is painted over it."""
        self._frame.pts, self._frame.pict_type = tick, PictureType.I if key else PictureType.NONE
        return self._frame

    def paint(self, picture: Picture, objects: Iterable[Sighting], frame_size: Size) -> None:
        """`picture` is a frame of `frame_size`, or a smaller copy. One of another shape goes top left."""
        scale = min(self.size[0] / frame_size[0], self.size[1] / frame_size[1])
        width, height = (
            whole if whole - side * scale < 8 else max(round(side * scale / 2), 1) * 2
            for side, whole in zip(frame_size, self.size, strict=True)
        )
        used = []
        for plane, step, black in zip(self.planes, (1, 2, 2), _BLACK, strict=True):
            plane[height // step :] = plane[:, width // step :] = black
            used.append(plane[: height // step, : width // step])
        self._fill(used, picture if len(picture.planes) == 3 else _as_planes(picture, (width, height)))
        draw_on_planes(used, self._to_rgb, objects, scale)

    def _fill(self, planes: Sequence[Image], picture: Picture) -> None:
        for plane, source in zip(planes, picture.planes, strict=True):
            source = resized(source, (plane.shape[1], plane.shape[0]))
            if picture.bits == 8:
                np.copyto(plane, source)
            else:
                cv2.convertScaleAbs(source, plane, 2.0 ** (8 - picture.bits))
        if not np.array_equal(picture.to_rgb, self._to_rgb):
            self._recolour(planes, picture)

    def _recolour(self, planes: Sequence[Image], picture: Picture) -> None:
        """Grey is grey in any colour space, so the new chroma follows from the old chroma alone."""
        y, u, v = planes
        shifted = picture.to_rgb - np.c_[np.zeros((3, 3)), self._to_rgb[:, 3]]
        luma, *chroma = np.linalg.solve(self._to_rgb[:, :3], shifted).tolist()
        tint = cv2.addWeighted(u, luma[1], v, luma[2], luma[3] + 128)
        cv2.addWeighted(
            y, luma[0], cv2.resize(tint, y.shape[::-1], None, 0, 0, cv2.INTER_NEAREST), 1, -128, y
        )
        u[:], v[:] = (cv2.addWeighted(u, row[1], v, row[2], row[3]) for row in chroma)


def _as_planes(packed: Picture, size: Size) -> Picture:
    code = cv2.COLOR_BGR2YUV_I420 if np.array_equal(packed.to_rgb, BGR_TO_RGB) else cv2.COLOR_RGB2YUV_I420
    i420 = np.asarray(cv2.cvtColor(resized(packed.planes[0], size), code))
    width, height = size
    return Picture([i420[:height], *i420[height:].reshape(2, height // 2, width // 2)], _TO_RGB[_BT601])
