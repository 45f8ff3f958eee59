"""The frame loop. Reading and detection run ahead of tracking and judging."""

import itertools
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace

from edge_runtime.assets.camera import Camera, Motion, Similarity
from edge_runtime.assets.ledger import Finding, Ledger
from edge_runtime.assets.matching import Matcher
from edge_runtime.assets.schedule import Look, Schedule
from edge_runtime.assets.track import Track
from edge_runtime.assets.tracker import WEAK, Tracker
from edge_runtime.frame import Frame
from edge_runtime.records import Box, FrameResult, Sighting
from edge_runtime.sinks.sink import Step
from edge_runtime.states import INSULATOR
from edge_runtime.threads import run_ahead
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector, Pending

_Shown = list[tuple[Track, Box]]


@dataclass(frozen=True, eq=False)
class _Started:
    frame: Frame
    arrived_at: float
    motion: Motion
    look: Look
    pending: Pending | None

    @property
    def is_running(self) -> bool:
        return self.pending is not None and not self.pending.done

    def as_glance(self) -> "_Started":
        """Without its tiles, and deciding nothing."""
        whole = replace(self.pending, passes=self.pending.passes[:1]) if self.pending else None
        return replace(self, look=Look.NONE, pending=whole)


@dataclass(frozen=True)
class Pipeline:
    detector: Detector
    classifier: Classifier
    confidence: float
    detect_rate: float
    every_frame: bool
    watch: Stopwatch
    latencies: Latencies

    def restarted(self) -> "Pipeline":
        """The same models, with their clocks at zero."""
        return replace(self, watch=Stopwatch(), latencies=Latencies())

    def run(
        self, frames: Generator[Frame, None, None], ahead: int, first_asset: int = 1
    ) -> Generator[Step, None, None]:
        classes, numbers = self.detector.manifest.classes, itertools.count(first_asset)
        matcher = Matcher(self.confidence, classes.index(INSULATOR) if INSULATOR in classes else None)
        ledger = Ledger(classes, self.classifier)
        held: list[_Started] = []  # a sweep whose tiles are still running, and the frames since
        with closing(run_ahead(self._start(frames), ahead)) as started:
            for item in started:
                if item.frame.first:
                    tracker = Tracker(matcher, numbers)
                findings: list[Finding] = []
                if held and (item.look or not held[0].is_running):
                    findings = [found for late in held for found in self._take(tracker, ledger, late)[1]]
                    held = []
                if held or self._can_wait(item):
                    if not held:
                        stand_in = tracker.fork()
                    held.append(item)
                    shown = self._track(stand_in, item.as_glance())
                else:
                    shown, new = self._take(tracker, ledger, item)
                    findings += new
                yield self._step(item, ledger.sightings(shown, item.frame.picture.size), findings)

    def _can_wait(self, item: _Started) -> bool:
        """On a CPU a sweep takes several of a camera's frames. They get their results while it runs."""
        is_live = item.frame.arrived_at is not None and not item.frame.first
        return is_live and item.look is Look.SWEEP and not self.detector.engine.on_gpu

    def _take(self, tracker: Tracker, ledger: Ledger, item: _Started) -> tuple[_Shown, list[Finding]]:
        if item.pending:
            self.watch.add("detect", item.pending.wait())
        with self.watch.stage("track"):
            shown = self._track(tracker, item)
        with self.watch.stage("classify"):
            return shown, ledger.examine(item.frame, tracker.tracks) if item.look else []

    def _step(self, item: _Started, objects: list[Sighting], findings: list[Finding]) -> Step:
        frame, detected = item.frame, item.pending is not None
        place = frame.source, frame.index, frame.source_time_s
        result = FrameResult(*place, *frame.picture.size, detected, frame.position, objects)
        self.latencies.add((time.perf_counter() - item.arrived_at) * 1000)
        return Step(frame, result, findings)

    def _track(self, tracker: Tracker, item: _Started) -> _Shown:
        tracker.carry(item.frame, item.motion)
        if item.pending:
            found = self.detector.collect(item.pending, WEAK * self.confidence)
            if not item.look:
                return tracker.measured(found)
            tracker.correct(found, item.pending.view, item.look is Look.SWEEP, first=item.frame.first)
        return tracker.in_view()

    def _start(self, frames: Generator[Frame, None, None]) -> Generator[_Started, None, None]:
        with closing(frames):
            while True:
                with self.watch.stage("decode"):
                    frame = next(frames, None)
                if frame is None:
                    return
                arrived_at = frame.arrived_at or time.perf_counter()
                if frame.first:
                    camera, schedule = Camera(), Schedule(self.detect_rate)
                with self.watch.stage("motion"):
                    motion = Motion(0, Similarity()) if frame.still else camera.follow(frame)
                    look = schedule.look(frame, motion)
                pending = None
                if look or self.every_frame:
                    with self.watch.stage("scale"):
                        frame = replace(frame, picture=self.detector.engine.take(frame.picture))
                        pending = self.detector.submit(frame.picture, tiled=look is Look.SWEEP)
                yield _Started(frame, arrived_at, motion, look, pending)
