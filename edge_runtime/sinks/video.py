"""annotated.mp4"""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from edge_runtime.sinks.drawing import draw
from edge_runtime.sinks.sink import Step

_LONG_SIDE = 1920
_TICK = Fraction(1, 90_000)
_PHOTO_S = 1.0
_FRAME_S = 1 / 30


class AnnotatedVideo:
    """All sources in turn, at their own timing, fitted into the first frame's shape."""

    def __init__(self, folder: Path) -> None:
        # In fragments, the file plays up to wherever a run was killed.
        options = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "frag_duration": "1000000"}
        self._container = av.open(f"file:{folder / 'annotated.mp4'}", "w", "mp4", container_options=options)
        self._stream: av.VideoStream | None = None
        self._source_start_s = self._end_s = 0.0
        self._last_tick = -1

    def write(self, step: Step) -> None:
        frame, (width, height) = step.frame, step.frame.picture.size
        stream = self._stream = self._stream or self._start(width, height)
        scale = min(stream.width / width, stream.height / height)
        image = frame.picture.on_host().scaled_by(scale)
        draw(image, step.result.objects, scale)
        if image.shape[:2] != (stream.height, stream.width):
            image = np.pad(
                image, [(0, stream.height - image.shape[0]), (0, stream.width - image.shape[1]), (0, 0)]
            )
        if frame.index == 0:
            self._source_start_s = self._end_s
        time_s = self._source_start_s + frame.time_s
        self._end_s = time_s + (_PHOTO_S if frame.still else _FRAME_S)
        packed = av.VideoFrame.from_numpy_buffer(image, "rgb24")
        coded = packed.reformat(format="yuv420p", dst_colorspace="itu709", dst_color_range="MPEG", threads=1)
        self._last_tick = max(round(time_s / _TICK), self._last_tick + 1)
        coded.pts, coded.time_base = self._last_tick, _TICK
        self._container.mux(stream.encode(coded))

    def _start(self, width: int, height: int) -> av.VideoStream:
        scale = min(_LONG_SIDE / max(width, height), 1.0)
        options = {"preset": "ultrafast", "crf": "24", "colorspace": "bt709", "color_range": "tv", "g": "60"}
        stream = self._container.add_stream("libx264", rate=30, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = (max(round(side * scale / 2), 1) * 2 for side in (width, height))
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK
        return stream

    def close(self) -> None:
        with self._container:
            if self._stream:
                self._container.mux(self._stream.encode(None))
