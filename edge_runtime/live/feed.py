"""A live camera as a run's input."""

import gc
import math
import threading
import time
from collections.abc import Generator
from typing import Protocol

from edge_runtime.errors import SourceError
from edge_runtime.frame import Frame
from edge_runtime.live.address import Address, parse_address
from edge_runtime.live.view import Lost, Refused, View
from edge_runtime.records import Blind, Problem
from edge_runtime.sources.hardware import hardware_decoder

_POLL_S = 0.1
_RETRY_S, _RETRY_REFUSED_S = 0.2, 5.0  # cameras lock an account after a few wrong logins
_CLOSING_S = 0.5


class Camera(Protocol):
    hardware: str | None  # the decoder to try

    def watch(self, view: View) -> bool:
        """One connection, until the view closes or it raises Lost. True if the source is used up."""


class LiveFeed:
    """Gives the newest frame whenever one is asked for, so do not read ahead of inference."""

    borrowed = has_photos = False

    def __init__(self, camera: str, duration_s: float | None, hardware: bool) -> None:
        address = parse_address(camera)
        self.name = address.name
        self.progress = 0.0  # share of the duration that has passed
        self.asked_at = time.monotonic()  # goes stale when the pipeline hangs, and not when the camera does
        self._camera = _camera_at(address)
        self._duration_s, self._hardware = duration_s or math.inf, hardware
        self._view = View(self.name)
        self._stopping = False
        self._last_loss: str | None = None
        self._failure: Exception | None = None

    @property
    def dropped(self) -> int:
        return self._view.dropped

    @property
    def decoders(self) -> set[str]:
        return self._view.decoders

    @property
    def seeing(self) -> bool:
        return self._view.seeing

    @property
    def blind(self) -> list[Blind]:
        """A late start has negative times, once there is a first frame to count from."""
        return self._view.blind

    @property
    def problems(self) -> list[Problem]:
        """A late start loses nothing, but a later gap leaves a part of the line unseen."""
        if not self._view.has_seen:
            return [Problem(self.name, self._never_seen())] if self._view.closed.is_set() else []
        gaps = [gap.end_s - gap.start_s for gap in self.blind if gap.end_s > 0]
        message = f"{self.name} gave no picture for {sum(gaps):.1f} s, in {len(gaps)} interval(s)."
        return [Problem(self.name, message)] if gaps else []

    def stop(self) -> None:
        self._stopping = True  # takes no lock, as a signal may interrupt the lock's holder

    def frames(self, for_gpu: bool) -> Generator[Frame, None, None]:
        """`for_gpu` says that the models run there."""
        self._camera.hardware = hardware_decoder(for_gpu) if self._hardware else None
        began, self._view.seen_at = time.monotonic(), time.perf_counter()
        # A daemon, because FFmpeg cannot be interrupted while it connects. It ends at its own timeout.
        thread = threading.Thread(target=self._stay_connected, name="edge-camera", daemon=True)
        thread.start()
        try:
            while not self._stopping:
                self.asked_at = time.monotonic()
                self.progress = min((self.asked_at - began) / self._duration_s, 1.0)
                if self.progress == 1:
                    break
                ended = not thread.is_alive()
                if frame := self._view.take(_POLL_S):
                    yield frame
                elif ended:
                    break
        finally:
            self._view.close()
            thread.join(_CLOSING_S)
        if self._failure:
            raise self._failure
        if not self._view.has_seen and not self._stopping:
            raise SourceError(self._never_seen())

    def _stay_connected(self) -> None:
        view, seen_at = self._view, self._view.seen_at
        while not view.closed.is_set():
            if view.seen_at > seen_at:
                gc.collect()  # a connection's first frame is in a cycle, and holds its decoder's buffers
            tried_at, seen_at = time.monotonic(), view.seen_at
            try:
                if self._camera.watch(view):
                    return
            except Lost as loss:
                refused, self._last_loss = isinstance(loss, Refused), str(loss)
                if refused and not view.has_seen:
                    self._failure = SourceError(f"{self.name} cannot be opened: {loss}.")
                    return
                view.lose(str(loss))
                view.closed.wait(_RETRY_REFUSED_S if refused else tried_at + _RETRY_S - time.monotonic())
            except Exception as error:
                self._failure = error
                return

    def _never_seen(self) -> str:
        reason = self._last_loss or next((gap.reason for gap in self.blind), "none came in time")
        return f"{self.name} gave no picture: {reason}. Check the camera, its address and its link."


def _camera_at(address: Address) -> Camera:
    if address.kind == "gst":
        from edge_runtime.live.gstreamer import GstCamera

        return GstCamera(address)
    try:
        from edge_runtime.live.ffmpeg import FfmpegCamera
    except ImportError as error:
        raise SourceError(f"{address.name} needs PyAV. Run: pip install av") from error
    return FfmpegCamera(address)
