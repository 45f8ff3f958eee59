"""Runs the models on labelled photos, once each."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from edge_runtime.assets.camera import Similarity
from edge_runtime.assets.verdict import Verdict, View, judge
from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.detections import Detections
from edge_runtime.engines.engine import Engine
from edge_runtime.frame import Frame
from edge_runtime.pipeline import Pipeline
from edge_runtime.records import Sighting
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.classifier import Classifier, Reading
from edge_runtime.vision.detector import Detector, Pending

AP_CONFIDENCE = 0.02


class _Keeping(Detector):
    """Keeps the weak boxes that AP needs, from the same passes that the run uses."""

    def __init__(self, manifest: DetectorManifest, engine: Engine) -> None:
        super().__init__(manifest, engine)
        self.kept: list[Detections] = []

    def collect(self, pending: Pending, confidence: float) -> Detections:
        self.kept.append(super().collect(pending, AP_CONFIDENCE))
        return super().collect(pending, confidence)


def detect(detector: Detector, photos: Sequence[LabelledPhoto]) -> dict[Path, Detections]:
    return {photo.path: detector(photo.read(), AP_CONFIDENCE) for photo in photos}


def run(
    detector: Detector, classifier: Classifier, photos: Sequence[LabelledPhoto]
) -> tuple[dict[Path, Detections], dict[Path, list[Sighting]]]:
    """What `detect` gives, and what edge-run reports with its default settings."""
    keeping = _Keeping(detector.manifest, detector.engine)
    pipeline = Pipeline(
        keeping, classifier, detector.manifest.confidence, 1.0, False, Stopwatch(), Latencies()
    )
    frames = (Frame(photo.path.name, 0, 0.0, photo.read(), still=True) for photo in photos)
    with closing(pipeline.run(frames, 1)) as steps:
        reported = [step.result.objects for step in steps]
    paths = [photo.path for photo in photos]
    return dict(zip(paths, keeping.kept, strict=True)), dict(zip(paths, reported, strict=True))


def read_strings(
    classifier: Classifier, photo: LabelledPhoto, strings: Sequence[Annotation]
) -> list[Reading]:
    """Along their labelled axes."""
    axes = [s.straight_axis for s in strings if s.axis is not None]
    return classifier(photo.read(), axes, [s.box.tolist() for s in strings]) if axes else []


def verdict_of(classifier: Classifier, reading: Reading) -> Verdict:
    """What a run concludes from this one look."""
    rules = classifier.manifest
    return judge([View(reading, 1.0, True, Similarity())], rules.thresholds, rules.doubts)
