"""H.264 for a radio link: a bounded bit rate, no reordering, and the parameter sets before each key frame."""

from collections import deque
from contextlib import closing
from fractions import Fraction
from typing import Protocol

import av
import numpy as np

from edge_runtime.frame import BGR_TO_RGB, Picture
from edge_runtime.sinks.painter import TICK, Painter
from edge_runtime.sources.decoders import HardwareError
from edge_runtime.sources.gstreamer import import_gstreamer, launch, reported_error
from edge_runtime.sources.hardware import SOFTWARE

RATE = 30  # frames a second, at most
BITS_PER_S = 2_000_000
NVV4L2_ENCODER = "nvv4l2h264enc"
ELEMENTS = (
    "nvvidconv ! video/x-raw(memory:NVMM),format=NV12 ! "
    f"{NVV4L2_ENCODER} control-rate=1 bitrate={BITS_PER_S} idrinterval={RATE} iframeinterval={RATE} "
    "insert-sps-pps=true insert-vui=true poc-type=2 maxperf-enable=true"
)
_KEY_TICKS = round(1 / TICK)
_MOST_HELD = 6  # frames inside a hardware encoder
_SOON_NS, _PATIENCE_NS = 15_000_000, 2_000_000_000


class Encoder(Protocol):
    name: str

    def encode(self, tick: int) -> list[tuple[int, bytes]]:
        """Takes the painter's last frame. Returns whole pictures in Annex B, each with its tick."""

    def close(self) -> None: ...


class Software:
    name = SOFTWARE

    def __init__(self, painter: Painter) -> None:
        self._painter = painter
        self._key_tick = -_KEY_TICKS
        self._codec = codec = av.CodecContext.create("libx264", "w")
        (codec.width, codec.height), codec.pix_fmt = painter.size, "yuv420p"
        codec.time_base, codec.framerate = TICK, Fraction(RATE)
        limits = {"crf": "23", "maxrate": str(BITS_PER_S), "bufsize": str(BITS_PER_S // 4)}
        codec.options = {**painter.x264_options(), **limits, "threads": "1"}

    def encode(self, tick: int) -> list[tuple[int, bytes]]:
        # By the clock, so that a receiver joins as soon at five frames a second as at thirty.
        if key := tick - self._key_tick >= _KEY_TICKS:
            self._key_tick = tick
        return [(tick, bytes(packet)) for packet in self._codec.encode(self._painter.frame(tick, key))]

    def close(self) -> None:
        """It holds no frame back."""


class Nvv4l2:
    name = NVV4L2_ENCODER

    def __init__(self, painter: Painter) -> None:
        self._painter = painter
        self._held: deque[int] = deque()  # ticks, as an encoder may shift the times that it is given
        self._gst, _ = import_gstreamer()
        (width, height), colours = painter.size, "bt709" if painter.bt709 else "bt601"
        raw = (
            f"video/x-raw,format=I420,width={width},height={height},framerate={RATE}/1,colorimetry={colours}"
        )
        coded = "video/x-h264,stream-format=byte-stream,alignment=au"
        source = f"appsrc name=in format=time is-live=true caps={raw}"
        self._pipeline = launch(self._gst, f"{source} ! {ELEMENTS} ! {coded} ! appsink name=out sync=false")
        self._source, self._sink = self._pipeline.get_by_name("in"), self._pipeline.get_by_name("out")
        self._pipeline.set_state(self._gst.State.PLAYING)

    def encode(self, tick: int) -> list[tuple[int, bytes]]:
        buffer = self._gst.Buffer.new_wrapped(b"".join(plane.tobytes() for plane in self._painter.planes))
        buffer.pts = round(tick * TICK * 1e9)
        self._source.emit("push-buffer", buffer)
        self._held.append(tick)
        pictures = []
        while self._held and (
            sample := self._sink.emit(
                "try-pull-sample", _PATIENCE_NS if len(self._held) > _MOST_HELD else _SOON_NS
            )
        ):
            coded = sample.get_buffer()
            pictures.append((self._held.popleft(), coded.extract_dup(0, coded.get_size())))
        if failure := reported_error(self._gst, self._pipeline):
            raise HardwareError(failure.message)
        if len(self._held) > _MOST_HELD:
            raise HardwareError("it does not answer")
        return pictures

    def close(self) -> None:
        self._pipeline.set_state(self._gst.State.NULL)


def try_hardware() -> None:
    """Raises HardwareError unless pictures come out, as on an Orin Nano, which has no encoder."""
    size, black = (640, 360), Picture([np.zeros((2, 2, 3), np.uint8)], BGR_TO_RGB)
    painter = Painter(size, black)
    painter.paint(black, [], size)
    with closing(Nvv4l2(painter)) as encoder:
        for frame in range(_MOST_HELD + 1):
            encoder.encode(frame * _KEY_TICKS // RATE)
