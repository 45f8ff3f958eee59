"""What the camera's threads and the frame loop share: the newest frame, and the times without any."""

import logging
import threading
import time
from dataclasses import dataclass

from edge_runtime.frame import Frame, Pixels
from edge_runtime.live.clock import Clock
from edge_runtime.live.repeats import Repeats
from edge_runtime.records import Blind

DAMAGED = "the stream is damaged"
NO_KEY = "no key frame has come"
WRONG_LOGIN = "it refuses the user name or password. Check both"
_BLIND_S = 1.0
_FIRST_BLIND_S = 3.0  # to connect, and for a key frame to come
_SILENT = "no pictures arrive"
_log = logging.getLogger(__name__)


class Lost(Exception):
    """A connection has ended or cannot be made. The text says why, and holds no secret."""


class Refused(Lost):
    """Trying again will not help until someone changes the command or the camera."""


@dataclass(frozen=True, eq=False)
class Arrival:
    picture: Pixels
    arrived_at: float
    stamp_s: float | None
    is_key: bool  # coded without reference to other frames
    decoder: str


class View:
    def __init__(self, name: str) -> None:
        self.dropped = 0
        self.decoders: set[str] = set()
        self.closed = threading.Event()
        self.seen_at = time.perf_counter()  # of the last good picture, or the start
        self._name = name
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._taken, self._index = False, 0  # the run starts with the first frame that it takes
        self._clock: Clock | None = None
        self._repeats = Repeats()
        self._interval_s = 0.0
        self._past: list[Blind] = []
        self._blind_from_s: float | None = None
        self._reason = _SILENT

    @property
    def has_seen(self) -> bool:
        return self._clock is not None

    @property
    def seeing(self) -> bool:
        with self._changed:
            return self._blind_from_s is None

    @property
    def blind(self) -> list[Blind]:
        with self._changed:
            return self._past + self._open_interval(self._now_s())

    def show(self, arrival: Arrival) -> None:
        now = time.perf_counter()
        frozen_since = self._repeats.frozen_since(arrival.picture, arrival.is_key, now)
        with self._changed:
            if self.closed.is_set():
                return
            if frozen_since is not None:
                self.lose("the picture is frozen", self.seen_at - frozen_since)
                return
            self._check()
            time_s = self._tick(arrival)
            self._index += self._taken
            self._interval_s, self.seen_at, self._reason = min(now - self.seen_at, _BLIND_S), now, _SILENT
            self.decoders.add(arrival.decoder)
            self.dropped += self._taken and self._newest is not None
            self._newest = Frame(
                self._name, self._index, time_s, arrival.picture, arrived_at=arrival.arrived_at
            )
            self._changed.notify()

    def take(self, patience_s: float) -> Frame | None:
        with self._changed:
            if self._newest is None:
                self._changed.wait(patience_s)
            frame, self._newest = self._newest, None
            if frame is None:
                self._check()
            self._taken |= frame is not None
            return frame

    def drop(self, frames: int) -> None:
        with self._changed:
            if self._taken:
                self.dropped += frames
                self._index += frames

    def explain(self, reason: str) -> None:
        """Why pictures have stopped, in case that lasts. The first real cause is kept."""
        with self._changed:
            if self._reason in (_SILENT, NO_KEY):
                self._reason = reason

    def lose(self, reason: str, earlier_s: float = 0.0) -> None:
        """Blind from the last good picture, or from `earlier_s` before it."""
        with self._changed:
            self.explain(reason)
            if self._blind_from_s is None and not self.closed.is_set():
                floor_s = self._past[-1].end_s if self._past else 0.0
                self._blind_from_s = max(self._clock.time_s - earlier_s, floor_s) if self._clock else 0.0
                _log.warning("No picture from %s: %s. Waiting for it.", self._name, self._reason)

    def close(self) -> None:
        with self._changed:
            self._past, self._newest = self.blind, None
            self.closed.set()

    def _check(self) -> None:
        limit_s = max(_BLIND_S, 2 * self._interval_s) if self._clock else _FIRST_BLIND_S
        if time.perf_counter() - self.seen_at > limit_s:
            self.lose(_SILENT)

    def _now_s(self) -> float:
        now = time.perf_counter()
        return self._clock.at(now) if self._clock else now - self.seen_at

    def _tick(self, arrival: Arrival) -> float:
        if self._clock and self._taken:
            self._clock.tick(arrival.arrived_at, arrival.stamp_s, after_gap=not self.seeing)
        else:
            if not self.seeing:
                self._blind_from_s = -self._now_s()  # the clock starts with this frame
            self._clock = Clock(arrival.arrived_at, arrival.stamp_s)
        for interval in self._open_interval(self._clock.time_s):
            self._past.append(interval)
            _log.warning("%s gives pictures after %.1f s.", self._name, interval.end_s - interval.start_s)
        self._blind_from_s = None
        return self._clock.time_s

    def _open_interval(self, end_s: float) -> list[Blind]:
        if self._blind_from_s is None or self.closed.is_set():
            return []
        return [Blind(round(self._blind_from_s, 4), round(end_s, 4), self._reason)]
