"""A class folder says that a crop is faulty, but the state model learns from where the fault is."""

import logging
from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np

from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, open_bundle
from edge_runtime.bundles.manifest import StateManifest
from edge_runtime.datasets.labels import Annotation, LabelledPhoto, Sets
from edge_runtime.engines.selection import open_engine
from edge_runtime.evaluation.observing import read_strings
from edge_runtime.states import FAULTS
from edge_runtime.vision.classifier import Classifier

_SUSPECT = 0.2  # a raw score; a lower peak is no better than a guess
_log = logging.getLogger(__name__)


def with_fault_boxes(sets: Sets, backend: str) -> dict[str, list[LabelledPhoto]]:
    """Marks the spot that the shipped model most suspects or, if there is none, the whole string."""
    done: dict[LabelledPhoto, LabelledPhoto] = {}
    if crops := [photo for photos in sets.values() for photo in photos if _is_faulty_crop(photo)]:
        _log.info("Finding the fault in %d crop(s).", len(crops))
        bundle = open_bundle(DEFAULT_CLASSIFIER).expect(StateManifest)
        with closing(open_engine(bundle, backend)) as engine:
            classifier = Classifier(msgspec.structs.replace(bundle.manifest, calibration={}), engine)
            done = {c: replace(c, annotations=(*c.annotations, _fault(c, classifier))) for c in crops}
    return {name: [done.get(photo, photo) for photo in photos] for name, photos in sets.items()}


def _is_faulty_crop(photo: LabelledPhoto) -> bool:
    return photo.is_strip and any(string.state in FAULTS for string in photo.strings())


def _fault(crop: LabelledPhoto, classifier: Classifier) -> Annotation:
    [string] = crop.strings()
    kind, rules = str(string.state), classifier.manifest
    peak = read_strings(classifier, crop, [string])[0].scores[kind]
    if peak < _SUSPECT:
        return Annotation(kind, string.box)
    # Only spots over the threshold get a box.
    keen = msgspec.structs.replace(rules, thresholds=rules.thresholds | {kind: 0.99 * peak})
    [reading] = read_strings(Classifier(keen, classifier.engine), crop, [string])
    spots = [defect.box for defect in reading.defects if defect.kind == kind]
    return Annotation(kind, np.array(spots[0], np.float32) if spots else string.box)
