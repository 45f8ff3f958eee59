"""Fits a bundle's scores to the share of such scores that are right, on validation photos."""

import logging
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.calibration import Calibration, Line, fit_line
from edge_runtime.bundles.manifest import DetectorManifest, Manifest, StateManifest
from edge_runtime.datasets.sets import Labelling, merged, read_labellings
from edge_runtime.engines.selection import open_cpu_engine
from edge_runtime.evaluation import observing
from edge_runtime.evaluation.axes import with_axes
from edge_runtime.evaluation.objects import Objects
from edge_runtime.evaluation.readings import Readings
from edge_runtime.evaluation.results import POOLED, Plot
from edge_runtime.states import INSULATOR
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector

_log = logging.getLogger(__name__)


def calibrated(bundle: Bundle[Manifest], data: Path, trained_sets: Collection[str]) -> Manifest:
    """Sets with no training photos are left out, so that they stay a test."""
    labellings = [it for it in read_labellings(data, "val") if it.set in trained_sets]
    manifest, lines = bundle.manifest, dict[str, Line]()
    for plot in _plots(bundle, labellings) if labellings else []:
        curve = plot.curves.get(POOLED) or next(iter(plot.curves.values()), None)
        if curve and (line := fit_line(curve.scores, curve.hits)):
            lines[plot.title] = line
    if rest := [name for name in manifest.classes if name not in lines]:
        _log.info("Too few validation examples to calibrate the scores of %s.", ", ".join(rest))
    chance = Calibration(lines, manifest.classes)

    def moved(level: float, name: str) -> float:
        """To where the same strings pass."""
        return round(float(chance(level, manifest.classes.index(name))), 3) if name in lines else level

    if isinstance(manifest, DetectorManifest):
        return replace(manifest, calibration=lines, confidence=moved(manifest.confidence, INSULATOR))
    rules = bundle.expect(StateManifest).manifest
    thresholds, doubts = ({k: moved(v, k) for k, v in it.items()} for it in (rules.thresholds, rules.doubts))
    return replace(rules, calibration=lines, thresholds=thresholds, doubts=doubts)


def _plots(bundle: Bundle[Manifest], labellings: list[Labelling]) -> list[Plot]:
    with closing(open_cpu_engine(bundle)) as engine:
        if isinstance(bundle.manifest, DetectorManifest):
            sets = merged(labellings)
            photos = [photo for photos in sets.values() for photo in photos if not photo.is_strip]
            return (
                Objects(bundle.manifest, sets, observing.detect(Detector(bundle.manifest, engine), photos))
                .details()
                .plots
            )
        classifier = Classifier(bundle.expect(StateManifest).manifest, engine)
        return list(Readings(classifier, merged(with_axes(labellings, engine.backend))).plots())
