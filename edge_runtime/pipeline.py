"""The frame loop. Reading and detection run ahead of tracking and judging."""

import itertools
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace

from edge_runtime.assets.camera import Camera, Motion, Similarity
from edge_runtime.assets.ledger import Ledger
from edge_runtime.assets.matching import Matcher
from edge_runtime.assets.schedule import Look, Schedule
from edge_runtime.assets.track import Track
from edge_runtime.assets.tracker import WEAK, Tracker
from edge_runtime.frame import Frame
from edge_runtime.records import Box, FrameResult
from edge_runtime.sinks.sink import Step
from edge_runtime.states import INSULATOR
from edge_runtime.threads import run_ahead
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector, Pending


@dataclass(frozen=True, eq=False)
class _Started:
    frame: Frame
    arrived_at: float
    motion: Motion
    look: Look
    pending: Pending | None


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
        with closing(run_ahead(self._start(frames), ahead)) as started:
            for item in started:
                frame = item.frame
                if frame.first:
                    tracker = Tracker(matcher, numbers)
                if item.pending:
                    self.watch.add("detect", item.pending.wait())
                with self.watch.stage("track"):
                    shown = self._track(tracker, item)
                with self.watch.stage("classify"):
                    findings = ledger.examine(frame, tracker.tracks) if item.look else []
                objects = ledger.sightings(shown, frame.picture.size)
                time_s, detected = frame.source_time_s, item.pending is not None
                result = FrameResult(
                    frame.source, frame.index, time_s, *frame.picture.size, detected, frame.position, objects
                )
                self.latencies.add((time.perf_counter() - item.arrived_at) * 1000)
                yield Step(frame, result, findings)

    def _track(self, tracker: Tracker, item: _Started) -> list[tuple[Track, Box]]:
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
