"""The choices that decide a run's results, and the pipeline that they make."""

import math
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from edge_runtime.bundles.bundle import SHIPPED_NAMES, open_bundle
from edge_runtime.bundles.manifest import DetectorManifest, StateManifest
from edge_runtime.engines.selection import open_engine
from edge_runtime.pipeline import Pipeline
from edge_runtime.sources.copies import fingerprint
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector


@dataclass(frozen=True)
class Options:
    detector: str | Path
    classifier: str | Path
    backend: str
    precision: str
    confidence: float | None
    every_frame: bool
    detect_rate: float
    duration: float | None
    decoder: str
    telemetry: Path | None
    telemetry_offset: float | None

    def __post_init__(self) -> None:
        if self.confidence is not None and not 0 < self.confidence <= 1:
            raise ValueError(f"confidence is {self.confidence}; it must be above 0 and at most 1.")
        require_positive(duration=self.duration, detect_rate=self.detect_rate)
        if self.decoder not in ("auto", "software"):
            raise ValueError(f"decoder is {self.decoder!r}; it must be auto or software.")
        if self.telemetry_offset is not None and not math.isfinite(self.telemetry_offset):
            raise ValueError(f"telemetry_offset is {self.telemetry_offset}; it must be a number.")

    def open_pipeline(self, engines: ExitStack) -> Pipeline:
        finder = open_bundle(self.detector).expect(DetectorManifest)
        judge = open_bundle(self.classifier).expect(StateManifest)
        first = engines.enter_context(closing(open_engine(finder, self.backend, self.precision)))
        second = engines.enter_context(closing(open_engine(judge, first.backend, self.precision)))
        return Pipeline(
            Detector(finder.manifest, first),
            Classifier(judge.manifest, second),
            self.confidence or finder.manifest.confidence,
            self.detect_rate,
            self.every_frame,
            Stopwatch(),
            Latencies(),
        )

    def absolute(self) -> "Options":
        """The same from any working directory."""
        detector, classifier = (
            name if name in SHIPPED_NAMES else Path(name).absolute()
            for name in (self.detector, self.classifier)
        )
        return replace(self, detector=detector, classifier=classifier)

    def digests(self) -> tuple[str, str]:
        return open_bundle(self.detector).digest, open_bundle(self.classifier).digest

    def recipe(self) -> dict[str, str | float | None]:
        """What must be the same for a run to be resumed. Files count by content, wherever they lie."""
        return {
            **dict(zip(("detector", "classifier"), self.digests(), strict=True)),
            "backend": self.backend,
            "precision": self.precision,
            "confidence": self.confidence,
            "every-frame": int(self.every_frame),
            "detect-rate": self.detect_rate,
            "duration": self.duration,
            "telemetry": fingerprint(self.telemetry) if self.telemetry else None,
            "telemetry-offset": self.telemetry_offset,
        }


def require_positive(**numbers: float | None) -> None:
    for name, value in numbers.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} is {value}; it must be a number above 0.")
