"""Breaks the camera again and again, and samples what a live run holds between the faults."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from edge_bench.live_run import Held, LiveRun
from edge_bench.rig import Rig
from edge_runtime.cli.shell import say

_OUTAGE_S = 3.0
_SETTLE_S, _SAMPLE_S = 3.0, 5.0


@dataclass(frozen=True)
class Clips:
    usual: Path
    smaller: Path
    hevc: Path


@dataclass(frozen=True)
class Sample:
    at_s: float
    held: Held
    lag_s: float  # the median of a result's time less its frame's: the delay, plus a constant


class Soak:
    def __init__(self, rig: Rig, run: LiveRun, clips: Clips) -> None:
        self.returns_s: dict[str, list[float]] = {}  # from the stream's return to the first result
        self.samples: list[Sample] = []
        self._rig, self._run, self._clips = rig, run, clips
        self._began = time.perf_counter()

    def through(self, seconds: float, faults: int) -> None:
        rig, clips = self._rig, self._clips

        def restart() -> None:
            rig.serve()
            rig.publish(clips.usual)

        kinds: list[tuple[str, Callable[[], None], Callable[[], None]]] = [
            ("camera killed", rig.publisher.kill, lambda: rig.publish(clips.usual)),
            ("camera frozen", rig.publisher.freeze, rig.publisher.thaw),
            ("server restarted", rig.server.kill, restart),
            ("server frozen", rig.server.freeze, rig.server.thaw),
            ("back at 720p", rig.publisher.kill, lambda: rig.publish(clips.smaller)),
            ("back as HEVC", rig.publisher.kill, lambda: rig.publish(clips.hevc)),
        ]
        for done, (name, fail, mend) in enumerate(islice(cycle(kinds), faults), 1):
            self._sample_until(seconds * done / (faults + 1))
            fail()
            time.sleep(_OUTAGE_S)
            mend()
            self.returns_s.setdefault(name, []).append(self._run.next_result())
            say(f"Fault {done} of {faults}, {name}: back after {self.returns_s[name][-1]:.2f} s")
            if rig.playing != clips.usual:  # so that every sample is of the same stream
                time.sleep(_SETTLE_S)
                rig.publish(clips.usual)
                self._run.next_result()
        self._sample_until(seconds)

    def _sample_until(self, until_s: float) -> None:
        time.sleep(_SETTLE_S)
        while True:
            known = len(self._run.results)
            time.sleep(_SAMPLE_S)
            self._run.next_result()
            lag_s = median(seen_at - time_s for seen_at, time_s in self._run.results[known:])
            self.samples.append(Sample(time.perf_counter() - self._began, self._run.held(), lag_s))
            if self.samples[-1].at_s + _SAMPLE_S > until_s:
                return
