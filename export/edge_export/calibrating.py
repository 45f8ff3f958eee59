"""Fits a bundle's scores to the share of such scores that are right, on validation photos."""

import logging
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace

from edge_runtime.bundles.calibration import Calibration, Line, fit_line
from edge_runtime.bundles.manifest import DetectorManifest, Manifest, StateManifest
from edge_runtime.evaluation.results import Plot
from edge_runtime.states import INSULATOR

_log = logging.getLogger(__name__)


def calibrated(manifest: Manifest, plots: Sequence[Plot], trained_sets: Collection[str]) -> Manifest:
    """`plots` are of the raw scores. Sets with no training photos are left out, so that they stay a test."""
    lines = dict[str, Line]()
    for plot in plots:
        curves = [curve for name, curve in plot.curves.items() if name in trained_sets]
        if curves and (
            line := fit_line(np.hstack([c.scores for c in curves]), np.hstack([c.hits for c in curves]))
        ):
            lines[plot.title] = line
    if rest := [name for name in manifest.classes if name not in lines]:
        _log.info("Too few validation examples to calibrate the scores of %s.", ", ".join(rest))
    chance = Calibration(lines, manifest.classes)

    def moved(level: float, name: str) -> float:
        """To where the same strings pass."""
        return round(float(chance(level, manifest.classes.index(name))), 3) if name in lines else level

    if isinstance(manifest, DetectorManifest):
        return replace(manifest, calibration=lines, confidence=moved(manifest.confidence, INSULATOR))
    assert isinstance(manifest, StateManifest)
    levels = manifest.thresholds, manifest.doubts
    thresholds, doubts = ({name: moved(level, name) for name, level in it.items()} for it in levels)
    return replace(manifest, calibration=lines, thresholds=thresholds, doubts=doubts)
