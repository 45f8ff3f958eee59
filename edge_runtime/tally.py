"""The counts of a run so far, and its summary."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from edge_runtime.board import PowerMeter
from edge_runtime.pipeline import Pipeline
from edge_runtime.records import FORMAT, Asset, Latency, Model, Problem, Summary
from edge_runtime.sinks.sink import Step
from edge_runtime.sources.feed import Feed
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector

_STAGES = ("decode", "motion", "scale", "detect", "track", "classify", "write")


@dataclass
class Tally:
    feed: Feed
    pipeline: Pipeline
    startup_s: float
    frames: int = 0
    frames_detected: int = 0
    seconds: float = 0.0
    finished: bool = False
    detector_fps: float | None = None
    folder: Path | None = None
    assets: dict[int, Asset] = field(default_factory=dict)
    meter: PowerMeter = field(default_factory=PowerMeter)
    _source: str = ""
    _stops: list[Problem] = field(default_factory=list)

    def count(self, step: Step, seconds: float) -> None:
        self.frames += 1
        self.frames_detected += step.result.detected
        self.seconds, self._source = seconds, step.frame.source
        self.assets.update((finding.asset.asset, finding.asset) for finding in step.findings)

    def stopped(self, reason: str) -> None:
        self._stops.append(Problem(self._source, reason))

    def summary(self) -> Summary:
        pipeline, problems = self.pipeline, self.feed.problems + self._stops
        engine, stages = pipeline.detector.engine, pipeline.watch.seconds
        return Summary(
            format=FORMAT,
            complete=self.finished and not problems,
            frames=self.frames,
            frames_detected=self.frames_detected,
            frames_dropped=0,  # files and arrays wait for us
            seconds=round(self.seconds, 4),
            startup_seconds=round(self.startup_s, 3),
            fps=round(self.frames / self.seconds, 2) if self.seconds else 0.0,
            detector_fps=self.detector_fps,
            latency_ms=Latency(pipeline.latencies.percentile(50), pipeline.latencies.percentile(95)),
            stages_ms={
                name: round(1000 * stages.get(name, 0.0) / max(self.frames, 1), 3) for name in _STAGES
            },
            backend=engine.backend,
            device=engine.device,
            precision=engine.precision,
            input_size=pipeline.detector.manifest.input_size,
            confidence=pipeline.confidence,
            models={"detector": _model(pipeline.detector), "classifier": _model(pipeline.classifier)},
            assets=dict(Counter(asset.state or asset.label for asset in self.assets.values())),
            problems=problems,
            decoder="+".join(sorted(self.feed.decoders.copy())) or None,
            power=self.meter.reading(self.frames, self.seconds),
        )


def _model(model: Detector | Classifier) -> Model:
    return Model(model.manifest.name, model.engine.graph.sha256, model.engine.precision)
