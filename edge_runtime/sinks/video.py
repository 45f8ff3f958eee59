"""annotated.mp4"""

import threading
import time
from collections.abc import Callable
from pathlib import Path

import av

from edge_runtime.frame import Frame, Picture
from edge_runtime.processor import cores
from edge_runtime.sinks.drawing import fitted
from edge_runtime.sinks.growing import GrowingFile
from edge_runtime.sinks.painter import TICK, Painter
from edge_runtime.sinks.sink import Step

_BOUNDS = (1920, 1920)
_PHOTO_S = 1.0
_FRAME_S = 1 / 30
_SAFE_S = 0.5  # the length of a fragment, and the time between two syncs
_MUXING = {
    "movflags": "frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": str(round(_SAFE_S * 1e6)),
    "flush_packets": "1",
}


class _Fragments(GrowingFile):
    """A file that only ever ends after a whole fragment, which is where a player can stop."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, new=True)
        self._path, self._waiting, self._playable = path, bytearray(), False

    def write(self, content: bytes) -> int:
        """For the muxer, which would not survive an error."""
        self._waiting += content
        return len(content)

    def commit(self) -> None:
        content, self._waiting = bytes(self._waiting), bytearray()
        has_header = self.length > 0
        self.append(content)
        self._playable |= has_header and bool(content)

    def close(self) -> None:
        try:
            self.sync()
        finally:
            super().close()
        if not self._playable:
            self._path.unlink()


class AnnotatedVideo:
    """All sources in turn, at their own timing, fitted into the first frame's shape."""

    def __init__(self, path: Path) -> None:
        self._file = _Fragments(path)
        self._container = av.open(self._file, "w", "mp4", container_options=_MUXING)
        self._coder: tuple[Painter, av.VideoStream] | None = None
        self._source_start_s = self._end_s = 0.0
        self._last_tick = -1
        self._live_at: float | None = None  # when a camera's last frame was written
        self._failure: OSError | None = None
        self._reported = False
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._keeper = threading.Thread(target=self._keep_safe, name="edge-video", daemon=True)
        self._keeper.start()

    def write(self, step: Step) -> None:
        frame, picture = step.frame, step.frame.picture.on_host()
        with self._lock:
            if self._failure is None:
                painter, _ = self._coder = self._coder or self._start(picture)
                painter.paint(picture, step.result.objects, picture.size)
                self._encode(*self._place(frame))
                self._live_at = None if frame.arrived_at is None else time.monotonic()
        if self._failure:
            self._reported = True
            raise self._failure

    def _place(self, frame: Frame) -> tuple[float, float]:
        """Its time in the file, and how long it shows if no frame follows."""
        if frame.first:
            self._source_start_s = self._end_s
        time_s, length_s = self._source_start_s + frame.time_s, _PHOTO_S if frame.still else _FRAME_S
        self._end_s = time_s + length_s
        return time_s, length_s

    def _start(self, picture: Picture) -> tuple[Painter, av.VideoStream]:
        painter = Painter(fitted(picture.size, _BOUNDS), picture)
        # A constant quantiser needs no analysis of the frame, which is a quarter of the work.
        options = {**painter.x264_options(), "qp": "27", "g": "60", "threads": str(max(cores() // 2, 1))}
        stream = self._container.add_stream("libx264", rate=30, options=options)
        assert isinstance(stream, av.VideoStream)
        (stream.width, stream.height), stream.pix_fmt = painter.size, "yuv420p"
        stream.time_base = stream.codec_context.time_base = TICK
        return painter, stream

    def _encode(self, time_s: float, length_s: float, key: bool = False) -> None:
        assert self._coder
        painter, stream = self._coder
        self._last_tick = max(round(time_s / TICK), self._last_tick + 1)
        for packet in stream.encode(painter.frame(self._last_tick, key)):
            packet.duration = round(length_s / TICK)
            self._container.mux(packet)
        self._attempt(self._file.commit)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except OSError as error:
            self._failure = error

    def _keep_safe(self) -> None:
        while not self._closing.wait(_SAFE_S) and not self._failure:
            with self._lock:
                if self._live_at and time.monotonic() - self._live_at > _SAFE_S and not self._failure:
                    # The camera is silent, and only a further frame makes the muxer give up those it holds.
                    self._encode(self._end_s, _FRAME_S, key=True)
                    self._live_at = None
            self._attempt(self._file.sync)

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        self._container.close()
        if self._failure is None:
            self._attempt(self._file.commit)
        self._attempt(self._file.close)
        if self._failure and not self._reported:
            self._reported = True
            raise self._failure
