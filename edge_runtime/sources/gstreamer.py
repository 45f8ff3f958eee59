"""A Jetson's decoder, through GStreamer. FFmpeg still reads the file, so times and damage mean the same."""

import ctypes
from importlib import import_module
from typing import Any

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from numpy.typing import NDArray

from edge_runtime.frame import Picture
from edge_runtime.sources.decoders import Decoded, HardwareError
from edge_runtime.sources.hardware import NVV4L2
from edge_runtime.sources.planes import Orientation, colours_of, to_picture

ELEMENTS = "{codec}parse ! nvv4l2decoder ! nvvidconv"
LIVE_ELEMENTS = "{codec}parse ! nvv4l2decoder disable-dpb=true ! nvvidconv"  # holds no frames back
_CODECS = {"h264": "h264", "hevc": "h265"}  # FFmpeg's names, and GStreamer's
_MOST_QUEUED = 32  # packets; a codec reorders at most 16
_PATIENCE_NS, _POLL_NS = 10_000_000_000, 50_000_000
_LIVE_WAIT_NS = 20_000_000  # for a frame to come out, rather than leave it until the next goes in
_SAME_LEVELS = 3.0


def import_gstreamer() -> tuple[Any, Any]:
    # GStreamer makes libunwind global. Unless GCC's unwinder is there first, a C++ library that is
    # loaded later, such as an inference back end, aborts at its first exception.
    ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)
    try:
        gi = import_module("gi")
        gi.require_versions({"Gst": "1.0", "GstVideo": "1.0"})
    except (ImportError, ValueError) as error:
        raise HardwareError(
            "GStreamer's Python bindings are missing. "
            "Run: sudo apt install python3-gi gir1.2-gst-plugins-base-1.0"
        ) from error
    gst = import_module("gi.repository.Gst")
    gst.init(None)
    return gst, import_module("gi.repository.GstVideo")


def launch(gst: Any, description: str, remedy: str = "") -> Any:
    try:
        return gst.parse_launch_full(description, None, gst.ParseFlags.FATAL_ERRORS)
    except RuntimeError as error:  # GLib's errors
        raise HardwareError(f"{getattr(error, 'message', error)}{remedy}") from error


def reported_error(gst: Any, pipeline: Any) -> Any:
    """A GLib error, or None. This also empties the bus of other messages, which would pile up."""
    message = pipeline.get_bus().pop_filtered(gst.MessageType.ERROR)
    return message.parse_error()[0] if message else None


def build_pipeline(gst: Any, codec: str, live: bool = False) -> Any:
    source = f"appsrc name=in format=time caps=video/x-{codec},stream-format=byte-stream,alignment=au"
    sink = "video/x-raw,format=I420 ! appsink name=out sync=false max-buffers=4"
    elements = (LIVE_ELEMENTS if live else ELEMENTS).format(codec=codec)
    remedy = ". Run: sudo apt install nvidia-l4t-gstreamer gstreamer1.0-plugins-bad"
    return launch(gst, f"{source} ! {elements} ! {sink}", remedy)


def i420_planes(layout: Any, buffer: Any) -> list[NDArray[Any]]:
    content = buffer.extract_dup(0, buffer.get_size())
    sides = [(layout.height, layout.width)] + 2 * [(-(-layout.height // 2), -(-layout.width // 2))]
    return [
        np.ndarray(shape, np.uint8, content, offset, (stride, 1))
        for shape, offset, stride in zip(sides, layout.offset, layout.stride, strict=False)
    ]


class Nvv4l2:
    """`first` is the first frame as software decodes it. It gives the colours and the orientation, and
    the hardware must agree with it, as its converter may change the range or the size.
    """

    name = NVV4L2
    damaged = 0

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame, live: bool = False) -> None:
        codec = stream.codec_context.name
        if codec not in _CODECS:
            raise HardwareError(f"it does not take {codec}")
        self._gst, self._video = import_gstreamer()
        # An RTSP camera may give its parameter sets only once, outside the stream.
        self._filter = BitStreamFilterContext("dump_extra" if live else f"{codec}_mp4toannexb", stream)
        self._brief_ns = _LIVE_WAIT_NS if live else 0
        self._orientation, self._colours = Orientation.of(first), colours_of(first)
        self._expected: Picture | None = to_picture(first, self._orientation)
        self._queued: dict[int, av.Packet[Any]] = {}  # by the time that GStreamer was told
        self._time_base = stream.time_base or 1
        self._pipeline = build_pipeline(self._gst, _CODECS[codec], live)
        self._source, self._sink = self._pipeline.get_by_name("in"), self._pipeline.get_by_name("out")
        self._pipeline.set_state(self._gst.State.PLAYING)

    def decode(self, packet: "av.Packet[Any] | None") -> list[Decoded]:
        if packet is None:
            self._source.emit("end-of-stream")
        else:
            self._push(packet)
        decoded = []
        while sample := self._pull(wait=packet is None or len(self._queued) > _MOST_QUEUED):
            if sample.get_buffer().pts != min(self._queued, default=None):
                raise HardwareError("it skipped a frame, or lost its time")
            sent = self._queued.pop(sample.get_buffer().pts)
            if not sent.is_discard:  # the part before an edit list's start
                decoded.append(Decoded(sent.pts, self._checked(self._picture(sample))))
        if packet is None and self._queued:
            raise HardwareError(f"it dropped {len(self._queued)} frame(s)")
        return decoded

    def _push(self, packet: "av.Packet[Any]") -> None:
        if packet.pts is None or packet.is_corrupt:
            raise HardwareError("a packet is damaged or has no time")
        try:
            converted = self._filter.filter(packet)
        except av.FFmpegError as error:
            raise HardwareError(str(error)) from error
        for item in converted:
            buffer = self._gst.Buffer.new_wrapped(bytes(item))
            # GStreamer has no negative times, and V4L2 keeps whole microseconds.
            buffer.pts = int(((item.pts or 0) * self._time_base + 3600) * 1_000_000) * 1000
            self._queued[buffer.pts] = item
            self._source.emit("push-buffer", buffer)

    def _pull(self, wait: bool) -> Any:
        brief_ns = self._brief_ns if self._queued else 0
        for _ in range(_PATIENCE_NS // _POLL_NS):
            if sample := self._sink.emit("try-pull-sample", _POLL_NS if wait else brief_ns):
                return sample
            if failure := reported_error(self._gst, self._pipeline):
                raise HardwareError(failure.message)
            if not wait or self._sink.get_property("eos"):
                return None
        raise HardwareError("it does not answer")

    def _picture(self, sample: Any) -> Picture:
        planes = i420_planes(self._video.VideoInfo.new_from_caps(sample.get_caps()), sample.get_buffer())
        return Picture([self._orientation.apply(plane) for plane in planes], self._colours)

    def _checked(self, picture: Picture) -> Picture:
        expected, self._expected = self._expected, None
        if expected and (
            expected.size != picture.size
            or np.abs(expected.scaled((64, 64)).astype(int) - picture.scaled((64, 64))).mean() > _SAME_LEVELS
        ):
            raise HardwareError("its first frame differs from the software decoder's")
        return picture

    def close(self) -> None:
        self._pipeline.set_state(self._gst.State.NULL)
