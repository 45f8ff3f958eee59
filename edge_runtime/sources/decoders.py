"""Turns a video's packets into pictures: in software, or on a desktop GPU's NVDEC."""

from dataclasses import dataclass
from typing import Any, Protocol

import av
from av.codec.hwaccel import HWAccel

from edge_runtime.frame import Pixels
from edge_runtime.processor import cores
from edge_runtime.sources.hardware import NVDEC, SOFTWARE
from edge_runtime.sources.planes import Orientation, colours_of, to_picture

MOST_PIXELS = 8192 * 8192
# What NVDEC writes: bits that a sample spans, and whether U and V are interleaved.
_SURFACES = {"nv12": (8, True), "p010le": (16, True), "p016le": (16, True), "yuv444p": (8, False)}


class HardwareError(Exception):
    """A hardware decoder cannot go on. Software takes over, and judges whether the file is at fault."""


@dataclass(frozen=True, eq=False)
class Decoded:
    pts: int | None
    picture: Pixels


class Decoder(Protocol):
    name: str
    damaged: int  # packets and frames

    def decode(self, packet: "av.Packet[Any] | None") -> list[Decoded]:
        """The frames that are ready; for None, all that remain."""

    def close(self) -> None: ...


class Software:
    name = SOFTWARE

    def __init__(self, stream: av.VideoStream) -> None:
        self.damaged = 0
        self._codec = stream.codec_context
        self._codec.thread_type, self._codec.thread_count = "AUTO", min(cores() + 1, 8)
        self._codec.options = {"max_pixels": str(MOST_PIXELS)}
        self._size: tuple[int, int] | None = None
        self._orientation = Orientation()

    def decode(self, packet: "av.Packet[Any] | None") -> list[Decoded]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            self._failed(str(error))
            return []
        decoded = []
        for frame in frames:
            if self._size != (frame.width, frame.height):
                self._size, self._orientation = (frame.width, frame.height), Orientation.of(frame)
            if frame.is_corrupt:
                self._failed("a frame is damaged")
            decoded.append(Decoded(frame.pts, self._picture(frame, self._orientation)))
        return decoded

    def _failed(self, cause: str) -> None:
        self.damaged += 1

    def _picture(self, frame: av.VideoFrame, orientation: Orientation) -> Pixels:
        return to_picture(frame, orientation)

    def close(self) -> None:
        """The codec belongs to the container."""


class Nvdec(Software):
    """The frames stay in device memory. The container must have been opened with `acceleration()`."""

    name = NVDEC

    def __init__(self, stream: av.VideoStream) -> None:
        from edge_runtime.cuda.picture import Bus

        super().__init__(stream)
        self._codec.thread_count = 1
        self._bus = Bus()

    @staticmethod
    def acceleration() -> HWAccel:
        """On the current context: asked for the primary one, FFmpeg refuses if it is already in use."""
        return HWAccel("cuda", options={"primary_ctx": "0", "current_ctx": "1"}, is_hw_owned=True)

    def _failed(self, cause: str) -> None:
        raise HardwareError(cause)

    def _picture(self, frame: av.VideoFrame, orientation: Orientation) -> Pixels:
        from edge_runtime.cuda.kernel import Channel
        from edge_runtime.cuda.picture import DEFAULT_STREAM

        surface = getattr(frame, "sw_format", None)  # PyAV 17 has none
        if surface is None or surface.name not in _SURFACES:
            raise HardwareError(f"it does not take {self._codec.name} in {(surface or frame.format).name}")
        bits, interleaved = _SURFACES[surface.name]
        channels = []
        for index, plane in enumerate(frame.planes):
            components = 2 if interleaved and index else 1
            for component in range(components):
                first, across = plane.buffer_ptr + component * bits // 8, components * bits // 8
                channel = Channel(first, across, plane.line_size, plane.width, plane.height)
                channels.append(channel.turned(orientation.transpose, orientation.flip_x, orientation.flip_y))
        return self._bus.adopt(channels, colours_of(frame), bits, frame, DEFAULT_STREAM)
