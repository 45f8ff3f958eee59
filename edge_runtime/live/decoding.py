"""Decodes a live stream on its own thread, and skips to a key frame when behind or after damage."""

import queue
import threading
import time
from dataclasses import dataclass
from typing import Any

import av

from edge_runtime.live.h264 import FrameNumbers
from edge_runtime.live.view import DAMAGED, NO_KEY, Arrival, View
from edge_runtime.processor import cores
from edge_runtime.sources.decoders import Decoder, HardwareError, Nvdec, Software
from edge_runtime.sources.gstreamer import Nvv4l2

MOST_LATE_S = 0.4
_MOST_WAITING, _MOST_INSIDE = 256, 64  # packets
_BUSY, _BUSY_OVER_S = 0.85, 2.0  # share of a core, and over how long


class TooSlow(Exception):
    """One core cannot keep up. A decoder's threads are fixed once it is open."""


@dataclass(frozen=True, eq=False)
class _Sent:
    packet: "av.Packet[Any]"
    arrived_at: float
    number: int


class Decoding:
    def __init__(
        self, stream: av.VideoStream, view: View, hardware: str | None, threaded: bool, lossy: bool
    ) -> None:
        self.shown = 0
        self._stream, self._view, self._hardware = stream, view, hardware
        self._codec = codec = stream.codec_context
        self._decoder: Decoder = Nvdec(stream) if hardware == Nvdec.name else Software(stream)
        # Frame threads hold frames back, and slice threads switch off H.264's report of damage.
        codec.thread_type, codec.thread_count = "FRAME", min(cores(), 4) if threaded and not hardware else 1
        if codec.name == "hevc" and lossy:  # reports cut frames only so, but then a camera's quirks too
            codec.options["err_detect"] = "explode"
        self._may_thread = not threaded and not hardware and cores() > 1
        self._numbers = FrameNumbers(codec.extradata or b"") if codec.name == "h264" else None
        self._waiting: queue.Queue[_Sent | None] = queue.Queue()
        self._inside: dict[int | None, tuple[float, bool]] = {}  # by timestamp: arrival, and whether key
        self._count = self._last_key = self._last_decoded = self._last_pts = 0
        self._needs_key, self._marked, self._closing = True, False, False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="edge-decode", daemon=True)
        self._thread.start()

    def put(self, packet: "av.Packet[Any]") -> None:
        """Never waits. Raises what the decoder's thread has failed with."""
        if self._failure:
            raise self._failure
        self._count += 1
        if packet.pts is None:  # as for RTSP's first frame
            packet.pts = self._last_pts + 1
        self._last_pts = packet.pts
        if self._waiting.qsize() >= _MOST_WAITING:
            self._view.drop(1)
            return
        if packet.is_keyframe:
            self._last_key = self._count
        self._waiting.put(_Sent(packet, time.perf_counter(), self._count))

    def close(self) -> None:
        self._closing = True
        self._waiting.put(None)
        self._thread.join()
        self._decoder.close()
        self._failure = None  # its traceback would keep the decoder's frames until the next collection

    def _run(self) -> None:
        since, used_s = time.perf_counter(), time.thread_time()
        try:
            while (sent := self._waiting.get()) and not self._closing:
                self._take(sent)
                if (passed_s := time.perf_counter() - since) > _BUSY_OVER_S:
                    if self._may_thread and time.thread_time() - used_s > _BUSY * passed_s:
                        raise TooSlow
                    since, used_s = time.perf_counter(), time.thread_time()
        except Exception as error:
            self._failure = error

    def _take(self, sent: _Sent) -> None:
        packet, late_s = sent.packet, time.perf_counter() - sent.arrived_at
        follows = self._numbers is None or self._numbers.follows(bytes(packet))
        # FFmpeg's parser puts the mark of lost MPEG-TS packets on the frame before the one that lost them.
        marked, self._marked = packet.is_corrupt or self._marked, packet.is_corrupt
        if marked or not (follows or packet.is_keyframe):
            self._skip(DAMAGED)
        elif late_s > (MOST_LATE_S / 4 if self._last_key > sent.number else MOST_LATE_S):
            self._skip("decoding is slower than the camera")
        elif packet.is_keyframe:
            if self._needs_key or not follows:
                self._codec.flush_buffers()  # so a stream with intra refresh is held back until it is whole
            self._needs_key = False
            self._decode(sent)
        elif self._needs_key or sent.number != self._last_decoded + 1:
            self._skip(NO_KEY)
        else:
            self._decode(sent)

    def _skip(self, reason: str) -> None:
        self._view.explain(reason)
        self._view.drop(1 + len(self._inside))
        self._inside.clear()
        self._needs_key = True

    def _decode(self, sent: _Sent) -> None:
        if self._hardware == Nvv4l2.name and self._decoder.name != Nvv4l2.name:
            self._decoder = Nvv4l2(self._stream, self._first_frame(sent.packet), live=True)
        self._last_decoded, damaged = sent.number, self._decoder.damaged
        pts, is_key = sent.packet.pts, sent.packet.is_keyframe  # a decoder may empty the packet
        pictures = self._decoder.decode(sent.packet)
        if self._decoder.damaged > damaged:
            self._skip(DAMAGED)
            return
        self._inside[pts] = sent.arrived_at, is_key
        if len(self._inside) > _MOST_INSIDE:
            del self._inside[next(iter(self._inside))]
        for decoded in pictures:
            if decoded.pts in self._inside:
                arrived_at, is_key = self._inside.pop(decoded.pts)
                stamp_s = float((decoded.pts or 0) * (self._stream.time_base or 0))
                self.shown += 1
                self._view.show(Arrival(decoded.picture, arrived_at, stamp_s, is_key, self._decoder.name))

    def _first_frame(self, packet: "av.Packet[Any]") -> av.VideoFrame:
        try:
            return (self._codec.decode(packet) + self._codec.decode(None))[0]
        except (av.FFmpegError, IndexError):
            raise HardwareError("the first key frame is not a whole picture") from None
