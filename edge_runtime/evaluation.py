"""Scores a bundle on labelled photos, through the code that a run uses."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from msgspec import Struct

from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import DetectorManifest, Manifest, StateManifest
from edge_runtime.datasets.coco import find_label_files, read_coco, read_sets
from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.datasets.metrics import average_precision, roc_auc
from edge_runtime.engines.selection import open_engine
from edge_runtime.errors import DataError
from edge_runtime.states import UNKNOWN
from edge_runtime.vision.classifier import Classifier, Reading
from edge_runtime.vision.detector import Detector

FORMAT = 1
_AP_CONFIDENCE = 0.02


class DetectionScore(Struct, frozen=True):
    set: str
    label: str
    objects: int
    ap50: float
    false_photos: float  # share of the photos without this class that get one, at the default confidence


class StateScore(Struct, frozen=True):
    set: str
    label: str
    faulty: int
    sound: int
    auc: float
    found: float  # share of the faulty strings that are reported
    false_alarms: float  # share of the sound ones that are
    unknown: float  # share of all that are too small or too blurred


class Evaluation(Struct, frozen=True):
    format: int
    model: str
    backend: str
    precision: str
    device: str
    mean: float  # AP50 or AUC, weighted by the objects or faulty strings of each row
    scores: list[DetectionScore] | list[StateScore]


def evaluate(bundle: Bundle[Manifest], data: Path, split: str, backend: str, precision: str) -> Evaluation:
    scores: list[DetectionScore] | list[StateScore]
    with closing(open_engine(bundle, backend, precision)) as engine:
        if isinstance(bundle.manifest, DetectorManifest):
            detector = Detector(bundle.manifest, engine)
            scores = [s for file in find_label_files(data, split) for s in _score_detector(detector, file)]
            rows = [(s.ap50, s.objects) for s in scores if s.objects]
        else:
            classifier = Classifier(bundle.expect(StateManifest).manifest, engine)
            sets = read_sets(data, split).items()
            scores = [s for name, photos in sets for s in _score_classifier(classifier, name, photos)]
            rows = [(s.auc, s.faulty) for s in scores if s.faulty and s.sound]
    if not scores:
        raise DataError(f"{data} labels none of {', '.join(bundle.manifest.classes)}. Check the class names.")
    mean = sum(value * count for value, count in rows) / sum(count for _, count in rows) if rows else np.nan
    return Evaluation(
        FORMAT, bundle.manifest.name, engine.backend, engine.precision, engine.device, mean, scores
    )


def _score_detector(detector: Detector, file: Path) -> list[DetectionScore]:
    classes = detector.manifest.classes
    results = [
        (p, detector(p.read(), _AP_CONFIDENCE)) for p in read_coco(file) if p.classes.intersection(classes)
    ]
    scores = []
    for index, label in enumerate(classes):
        found = [(p, d.where(d.labels == index)) for p, d in results if label in p.classes]
        without = [d for p, d in found if all(a.label != label for a in p.annotations)]
        if found:
            ap50 = average_precision(((p, d.boxes, d.scores) for p, d in found), label)
            false = _share([bool((d.scores >= detector.manifest.confidence).any()) for d in without])
            name = f"{file.resolve().parent.name}/{file.stem}"
            scores.append(DetectionScore(name, label, sum(len(p.of(label)) for p, _ in found), ap50, false))
    return scores


def _score_classifier(classifier: Classifier, name: str, photos: Sequence[LabelledPhoto]) -> list[StateScore]:
    """Each string is read along its true axis. A fault that a set does not label is taken to be absent."""
    seen: list[tuple[Reading, set[str]]] = []
    for photo in photos:
        if strings := [s for s in photo.strings() if s.state != UNKNOWN]:
            axes = [
                np.r_[s.axis[0, :2], s.axis[-1, :2], s.axis[:, 2].mean()]
                for s in strings
                if s.axis is not None
            ]
            for string, reading in zip(strings, classifier(photo.read(), axes), strict=True):
                faults = {
                    f
                    for f in reading.scores
                    if (
                        string.state == f
                        if string.state and f == "missing_cap"
                        else photo.faults_on(string, f)
                    )
                }
                seen.append((reading, faults))
    scores = []
    for fault, threshold in classifier.manifest.thresholds.items() if seen else ():
        faulty = [reading for reading, faults in seen if fault in faults]
        labelled = any(fault in photo.classes for photo in photos)
        sound = [reading for reading, faults in seen if fault not in faults and (labelled or not faults)]
        auc = roc_auc([r.scores[fault] for r in faulty], [r.scores[fault] for r in sound])
        found, false = (
            _share([r.clear and r.scores[fault] >= threshold for r in group]) for group in (faulty, sound)
        )
        unknown = _share([not reading.clear for reading in faulty + sound])
        scores.append(StateScore(name, fault, len(faulty), len(sound), auc, found, false, unknown))
    return scores


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / len(flags) if flags else float("nan")
