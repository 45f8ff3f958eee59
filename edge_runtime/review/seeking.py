"""Any frame of a video, exactly as the run saw it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path

import av

from edge_runtime.errors import SourceError
from edge_runtime.frame import Picture
from edge_runtime.sources.decoders import Software
from edge_runtime.sources.video import Video

_SAME_S = 2e-4  # records hold times to 0.1 ms
_READ_ON_S = 1.0  # a frame this near ahead is quicker to reach than the key frame before it
_KEPT_BYTES = 200 << 20  # of the frames last passed, for stepping back
_Timed = tuple[float, Picture]


class Reel:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._video = _Seekable(path, path.name)
        self._can_seek = self._video.has_rising_stamps()
        self._ahead: Iterator[_Timed] = iter(())
        self._passed: list[_Timed] = []

    def picture(self, time_s: float) -> Picture:
        for seen_s, picture in self._passed:
            if abs(seen_s - time_s) < _SAME_S:
                return picture
        reach_s = _READ_ON_S if self._can_seek else float("inf")
        if self._passed and 0 < time_s - self._passed[-1][0] < reach_s and (near := self._read_to(time_s)):
            return near
        # Some containers land after the time that is asked for. Reading from the start is always right.
        for start_s in [*((time_s, time_s - 5) if self._can_seek else ()), 0]:
            self.close()
            self._video, self._passed = _Seekable(self._path, self._path.name), []
            self._ahead = self._video.from_time(start_s)
            if found := self._read_to(time_s):
                return found
        raise SourceError(f"{self._path} has no frame at {time_s:.2f} s. Copy it from the card again.")

    def _read_to(self, time_s: float) -> Picture | None:
        for seen_s, picture in self._ahead:
            room = max(_KEPT_BYTES // sum(plane.nbytes for plane in picture.planes), 1)
            self._passed = [*self._passed[-room:], (seen_s, picture)]
            if seen_s > time_s - _SAME_S:
                return picture if seen_s < time_s + _SAME_S else None
        return None

    def close(self) -> None:
        self._ahead = iter(())
        self._video.close()


class _Seekable(Video):
    def has_rising_stamps(self) -> bool:
        """Where stamps are missing or start again, a run's times are not the file's."""
        if self._container.format.name.startswith(("mov", "matroska")):
            return True
        stamps = ((packet.dts, packet.pts) for packet in self._packets())
        return all(
            a is not None and b is not None and pts is not None and a < b
            for (a, _), (b, pts) in pairwise(stamps)
        )

    def from_time(self, start_s: float) -> Iterator[_Timed]:
        with suppress(SourceError, av.FFmpegError):  # the run has already said what is damaged
            if start_s <= 0:
                yield from ((frame.time_s, frame.picture.on_host()) for frame in self.frames())
                return
            decoder, tick = Software(self._stream), float(self._stream.time_base or 0)
            first = next((d.pts for p in chain(self._packets(), [None]) for d in decoder.decode(p)), None)
            if first is None or not tick:
                return
            self._container.seek(first + round(start_s / tick), stream=self._stream)
            for packet in chain(self._packets(), [None]):
                for decoded in decoder.decode(packet):
                    if decoded.pts is not None:
                        yield (decoded.pts - first) * tick, decoded.picture.on_host()
