"""The counts of a run so far, and its summary."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timezone

from edge_runtime.board import PowerMeter
from edge_runtime.live.feed import LiveFeed
from edge_runtime.records import FORMAT, Asset, Latency, Problem, Summary
from edge_runtime.sinks.disk import Disk
from edge_runtime.sinks.progress import NOTHING_YET, Finished
from edge_runtime.sinks.sink import Entry
from edge_runtime.sources.feed import Feed
from edge_runtime.work import Work

_STAGES = ("decode", "motion", "scale", "detect", "track", "classify", "write")


class Tally:
    """`summary` may be called from any thread."""

    def __init__(self, feed: Feed | LiveFeed, work: Work, disk: Disk, startup_s: float) -> None:
        self._feed, self._work, self._disk, self._startup_s = feed, work, disk, startup_s
        self.assets: dict[int, Asset] = {}
        self.last_asset = 0
        self.source = ""  # of the last frame
        self.ended = False  # at the end of its input
        self.detector_fps: float | None = None
        self.meter = PowerMeter()
        self._frames = self._frames_detected = 0
        self._seconds = self._began = 0.0
        self._started: str | None = None
        self._before = NOTHING_YET
        self._problems: list[Problem] = []
        self._notes: list[Problem] = []
        self._stops: list[Problem] = []

    def resume(self, finished: Sequence[Finished], assets: Sequence[Asset]) -> None:
        self.assets.update((asset.asset, asset) for asset in assets)
        for recording in finished:
            self._before, self.last_asset = recording, recording.last_asset
            self._problems += recording.problems
            self._notes += recording.notes

    def start(self) -> None:
        self._began = time.perf_counter()
        self._started = datetime.now(timezone.utc).isoformat(timespec="seconds")

    def tick(self) -> None:
        self._seconds = time.perf_counter() - self._began

    def count(self, entry: Entry) -> None:
        self._frames += 1
        self._frames_detected += entry.result.detected
        self.source = entry.result.source
        for change in entry.changes:
            self.assets[change.asset.asset] = change.asset
            self.last_asset = max(self.last_asset, change.asset.asset)
        self.tick()

    def stopped(self, reason: str) -> None:
        self._stops.append(Problem(self.source, reason))

    def finished(self, feed: Feed, sources: list[str]) -> Finished:
        """The mark for a recording whose last frame was the last one counted."""
        problems, notes = (
            [it for it in all_ if it.source in sources] for all_ in (feed.problems, feed.notes)
        )
        return Finished(sources, problems, notes, *self._totals(), self.last_asset)

    def _totals(self) -> tuple[int, int, float]:
        before = self._before
        seconds = round(before.seconds + self._seconds, 4)
        return before.frames + self._frames, before.frames_detected + self._frames_detected, seconds

    def summary(self) -> Summary:
        feed, work, setup = self._feed, self._work, self._work.setup
        problems = self._problems + feed.problems + self._disk.problems + self._stops
        frames, frames_detected, seconds = self._totals()
        live = feed if isinstance(feed, LiveFeed) else None
        return Summary(
            format=FORMAT,
            complete=self.ended and not problems,
            frames=frames,
            frames_detected=frames_detected,
            frames_dropped=live.dropped if live else 0,  # files and arrays wait for us
            seconds=seconds,
            startup_seconds=round(self._startup_s, 3),
            fps=round(frames / seconds, 2) if seconds else 0.0,
            detector_fps=self.detector_fps,
            latency_ms=Latency(work.latencies.percentile(50), work.latencies.percentile(95)),
            stages_ms={
                name: round(1000 * work.watch.seconds.get(name, 0.0) / max(self._frames, 1), 3)
                for name in _STAGES
            },
            backend=setup.backend,
            device=setup.device,
            precision=setup.precision,
            input_size=setup.input_size,
            confidence=setup.confidence,
            models=setup.models,
            assets=dict(Counter(asset.state or asset.label for asset in list(self.assets.values()))),
            problems=problems,
            decoder="+".join(sorted(feed.decoders.copy())) or None,
            power=self.meter.reading(self._frames, self._seconds),
            left_out=feed.left_out if isinstance(feed, Feed) else [],
            notes=self._notes + (feed.notes if isinstance(feed, Feed) else []),
            blind=live.blind if live else [],
            frames_resumed=self._before.frames,
            started=self._started,
        )
