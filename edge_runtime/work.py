"""Where a run's frames are inspected: here, or on a cluster."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

from edge_runtime.frame import Frame
from edge_runtime.live.feed import LiveFeed
from edge_runtime.pipeline import Pipeline
from edge_runtime.position import Position
from edge_runtime.records import Model
from edge_runtime.sinks.evidence import entry_of
from edge_runtime.sinks.sink import Entry, Step
from edge_runtime.sources.feed import Feed
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector

FRAMES_AHEAD, _PHOTOS_AHEAD = 9, 1  # a photo can be fifty times the size of a frame
_RATE_TEST_S = 0.15
Entries = Generator[tuple[Entry, Step | None], None, None]  # a step only if its picture is here


@dataclass(frozen=True)
class Setup:
    """How the detector runs."""

    backend: str
    device: str
    precision: str
    input_size: tuple[int, int]
    confidence: float
    models: dict[str, Model]


class Work(Protocol):
    setup: Setup
    watch: Stopwatch
    latencies: Latencies

    def entries(self, first_asset: int) -> Entries: ...

    def detector_fps(self) -> float | None: ...


class LocalWork:
    """`locate` gives the aircraft's position now, for a camera's frames."""

    def __init__(
        self, feed: Feed | LiveFeed, pipeline: Pipeline, locate: Callable[[], Position | None] = lambda: None
    ) -> None:
        self._feed, self._pipeline, self._locate = feed, pipeline, locate
        self.watch, self.latencies = pipeline.watch, pipeline.latencies
        detector, engine = pipeline.detector, pipeline.detector.engine
        models = {"detector": _model(detector), "classifier": _model(pipeline.classifier)}
        self.setup = Setup(
            engine.backend, engine.device, engine.precision, engine.input_size, pipeline.confidence, models
        )

    def entries(self, first_asset: int) -> Entries:
        feed = self._feed
        frames = feed.frames(self._pipeline.detector.engine.on_gpu)
        if isinstance(feed, LiveFeed):
            frames, ahead = self._located(frames), 0  # they would go stale in a queue
        else:
            ahead = 0 if feed.borrowed else _PHOTOS_AHEAD if feed.has_photos else FRAMES_AHEAD
        with closing(self._pipeline.run(frames, ahead, first_asset)) as steps:
            for step in steps:
                yield entry_of(step), step

    def _located(self, frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
        with closing(frames):
            for frame in frames:
                yield replace(frame, position=self._locate())

    def detector_fps(self) -> float:
        return round(self._pipeline.detector.engine.rate(_RATE_TEST_S), 1)


def _model(model: Detector | Classifier) -> Model:
    return Model(model.manifest.name, model.engine.graph.sha256, model.engine.precision)
