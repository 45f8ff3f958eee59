"""Writes test videos as a drone records them, and keeps what is slow to make."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path
from typing import Literal

import av
import cv2
import numpy as np

from edge_runtime.frame import Image, Size

FPS = 30
Codec = Literal["h264", "hevc10"]
_BIT_RATE = 20_000_000  # at 1080p
_ENCODERS = {
    "h264": ("libx264", "yuv420p", {"preset": "superfast"}),
    "hevc10": ("libx265", "yuv420p10le", {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0"}),
}
_log = logging.getLogger(__name__)


def kept(path: Path, make: Callable[[Path], object]) -> Path:
    """Makes the file or folder unless it is there. An interrupted one is never taken for whole."""
    if not path.exists():
        _log.info("Making %s", path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
            make(Path(scratch, path.name))
            Path(scratch, path.name).rename(path)
    return path


class Grain:
    """Sensor noise is what fills a real recording's bit rate, and decoding time follows the bits."""

    def __init__(self, size: Size, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._noise = self._rng.normal(0, 3, (size[1] + 64, size[0] + 64)).round().astype(np.int8)

    def add_to(self, plane: Image) -> None:
        (x, y), (height, width) = self._rng.integers(64, size=2), plane.shape
        plane[:] = cv2.add(plane, self._noise[y : y + height, x : x + width], dtype=cv2.CV_8U)


def write_video(path: Path, images: Iterable[Image], size: Size, codec: Codec, seed: int) -> None:
    """A fixed bit rate, a key frame each second, and no B-frames."""
    encoder, pixels, preset = _ENCODERS[codec]
    rate = str(_BIT_RATE * size[0] * size[1] // (1920 * 1080))
    options = preset | {"bf": "0", "g": str(FPS), "b": rate, "maxrate": rate, "bufsize": rate}
    grain = Grain(size, seed)
    with av.open(path, "w", "mp4") as container:
        stream = container.add_stream(encoder, rate=FPS, options=options)
        assert isinstance(stream, av.VideoStream)
        (stream.width, stream.height), stream.pix_fmt, stream.thread_type = size, pixels, "FRAME"
        for image in images:
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
            grain.add_to(planes[: size[1]])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode(None))


def write_loop(path: Path, piece: Path, times: int) -> None:
    """Repeats a piece without encoding it again."""
    with av.open(piece) as source, av.open(path, "w", "mp4") as container:
        packets = [packet for packet in source.demux(video=0) if packet.size]
        stream = container.add_stream_from_template(source.streams.video[0])
        for index in range(times * len(packets)):
            original = packets[index % len(packets)]
            packet = av.Packet(bytes(original))
            packet.stream, packet.is_keyframe = stream, original.is_keyframe
            packet.time_base, packet.pts, packet.dts, packet.duration = Fraction(1, FPS), index, index, 1
            container.mux(packet)
