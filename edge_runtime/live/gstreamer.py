"""Cameras behind a GStreamer pipeline: the user's own, or a Jetson's CSI camera."""

import re
import time
from functools import cache
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from edge_runtime.errors import SourceError
from edge_runtime.frame import Picture
from edge_runtime.live.address import Address
from edge_runtime.live.view import DAMAGED, WRONG_LOGIN, Arrival, Lost, Refused, View
from edge_runtime.sources.decoders import HardwareError
from edge_runtime.sources.gstreamer import i420_planes, import_gstreamer, launch, reported_error
from edge_runtime.sources.planes import colours_of

_SINK = "videoconvert ! video/x-raw,format=I420 ! appsink name=edge_out max-buffers=2 sync={}"
_OWN_SINK = re.compile(r"!\s*appsink\b[^!]*$")  # as pipelines written for OpenCV end
_UNPACED = re.compile(r"filesrc\b|\bvideotestsrc\b|\bfile://")
_FINITE = re.compile(r"\bfilesrc\b|\bfile://|\bnum-buffers\s*=\s*\d")
_POLL_NS = 100_000_000
_FIRST_S, _STARVED_S = 10.0, 3.0
_COLOUR_SPACES = {"bt709": 1, "smpte240m": 7, "bt2020": 9}  # FFmpeg's numbers


class GstCamera:
    def __init__(self, address: Address) -> None:
        self.hardware: str | None = None  # unused: the pipeline names its own decoder
        self._address = address
        try:
            self._gst, self._video = import_gstreamer()
        except HardwareError as error:
            raise SourceError(f"{address.name} cannot be opened: {error}") from None
        if address.secret_words:
            self._gst.debug_set_active(False)  # GST_DEBUG would print them
        self._build()

    def watch(self, view: View) -> bool:
        pipeline = self._build()
        sink, began = pipeline.get_by_name("edge_out"), time.perf_counter()
        try:
            pipeline.set_state(self._gst.State.PLAYING)
            while not view.closed.is_set():
                if sample := sink.emit("try-pull-sample", _POLL_NS):
                    self._show(sample, view)
                self._raise_errors(pipeline)
                if not sample and view.seen_at > began and sink.get_property("eos"):
                    if _FINITE.search(self._address.target):
                        return True
                    raise Lost("the stream has ended")
                patience_s = _STARVED_S if view.seen_at > began else _FIRST_S
                if time.perf_counter() - max(view.seen_at, began) > patience_s:
                    raise Lost("the pipeline gives no pictures")
                if not sample and sink.get_property("eos"):  # asking it then returns at once
                    view.closed.wait(_POLL_NS / 1e9)
            return False
        finally:
            pipeline.set_state(self._gst.State.NULL)

    def _build(self) -> Any:
        text, name = _OWN_SINK.sub("", self._address.target), self._address.name
        # A camera sets its own pace, and waiting for the pipeline's clock would only add delay.
        sink = _SINK.format(bool(_UNPACED.search(text)))
        try:
            return launch(self._gst, f"{text} ! {sink}")
        except HardwareError as error:
            cause = self._address.scrubbed(str(error))
        remedy = (
            "It needs a Jetson with nvidia-l4t-gstreamer"
            if name.startswith("csi")
            else "Give a pipeline that ends in raw video, without a sink; try it with gst-launch-1.0"
        )
        raise SourceError(f"{name} cannot be opened: {cause}. {remedy}.")

    def _raise_errors(self, pipeline: Any) -> None:
        if error := reported_error(self._gst, pipeline):
            resource = self._gst.ResourceError
            if error.matches(resource.quark(), resource.NOT_AUTHORIZED):
                raise Refused(WRONG_LOGIN)
            raise Lost(self._address.scrubbed(error.message).rstrip("."))

    def _show(self, sample: Any, view: View) -> None:
        arrived_at, buffer = time.perf_counter(), sample.get_buffer()
        if buffer.has_flags(self._gst.BufferFlags.CORRUPTED):
            view.explain(DAMAGED)
            view.drop(1)
            return
        layout = self._video.VideoInfo.new_from_caps(sample.get_caps())
        colours = _colours(layout.colorimetry.matrix.value_nick, layout.colorimetry.range.value_nick)
        stamp_s = None if buffer.pts == self._gst.CLOCK_TIME_NONE else buffer.pts / 1e9
        picture = Picture(i420_planes(layout, buffer), colours)
        view.show(Arrival(picture, arrived_at, stamp_s, is_key=True, decoder="gstreamer"))


@cache
def _colours(matrix: str, levels: str) -> NDArray[np.float64]:
    frame = av.VideoFrame(2, 2, "yuvj420p" if levels == "0-255" else "yuv420p")
    frame.colorspace = _COLOUR_SPACES.get(matrix, 5)
    return colours_of(frame)
