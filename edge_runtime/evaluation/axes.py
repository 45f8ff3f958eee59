"""Centre lines for strings that were labelled with plain boxes. A state model reads along them."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
from msgspec import structs

from edge_runtime.bundles.bundle import DEFAULT_DETECTOR, open_bundle
from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.datasets.labels import Annotation, LabelledPhoto, Sets, boxes_of
from edge_runtime.datasets.metrics import AP_IOU, match
from edge_runtime.datasets.sets import Labelling
from edge_runtime.detections import Floats
from edge_runtime.engines.selection import open_engine
from edge_runtime.errors import DataError
from edge_runtime.states import INSULATOR
from edge_runtime.vision.detector import Detector, centre_lines

_CONFIDENCE = 0.15  # a raw score; low, as the label already vouches for the string
_ELONGATED = 3.0  # a squarer box may hold a slanting string
_STRIP = 2.0  # whole photos are squarer than this
_log = logging.getLogger(__name__)


def with_axes(labellings: Sequence[Labelling], backend: str) -> list[Labelling]:
    """Sets that have axes of their own are left alone, and no model is loaded for them."""
    photos = [photo for item in labellings if not item.own_axes for photo in item.photos if _bare(photo)]
    if not photos:
        return list(labellings)
    _log.info("Finding the direction of the strings in %d photo(s).", len(photos))
    bundle = open_bundle(DEFAULT_DETECTOR).expect(DetectorManifest)
    with closing(open_engine(bundle, backend)) as engine:
        detector = Detector(structs.replace(bundle.manifest, calibration={}), engine)
        done = {photo: _completed(photo, detector) for photo in photos}
    if left := sum(len(_bare(photo)) for photo in done.values()):
        _log.warning(
            "State models pass over %d string(s) of unclear direction. Polygons would give it.", left
        )
    # A string that is still bare is not looked at again.
    return [replace(it, photos=[done.get(p, p) for p in it.photos], own_axes=True) for it in labellings]


def require_strings(sets: Sets) -> None:
    """Whole photos with only fault boxes would be taken for crops of one string each."""
    for name, photos in sets.items():
        strips = [photo for photo in photos if photo.is_strip and not photo.of(INSULATOR)]
        if 2 * sum(photo.width < _STRIP * photo.height for photo in strips) > len(strips):
            raise DataError(
                f"{name} labels faults but no insulators, and its photos are not crops of single, level "
                "strings. Label each string as insulator too."
            )


def _bare(photo: LabelledPhoto) -> list[Annotation]:
    return [string for string in photo.of(INSULATOR) if string.axis is None]


def _completed(photo: LabelledPhoto, detector: Detector) -> LabelledPhoto:
    strings, found = _bare(photo), detector(photo.read(), _CONFIDENCE)
    found = found.where(found.labels == detector.manifest.classes.index(INSULATOR))
    pairs = match(found.boxes, found.scores, boxes_of(strings), AP_IOU)
    seen = {strings[string]: found.axes[index] for index, string in pairs.items()}
    # A crop is cut to fit its string, so its long side is the best guess however square it is.
    least = _ELONGATED if INSULATOR in photo.classes else 1.0
    done = {s: replace(s, axis=_axis(s.box, seen.get(s), least)) for s in strings}
    return replace(photo, annotations=tuple(done.get(a, a) for a in photo.annotations))


def _axis(box: Floats, seen: Floats | None, least_elongation: float) -> Floats | None:
    """The detector gives the direction and width; the label still says where the string ends."""
    sides = box[2:] - box[:2]
    if seen is not None:
        angle, width = np.arctan2(seen[3] - seen[1], seen[2] - seen[0]), seen[4]
    elif sides.max() >= least_elongation * sides.min():
        angle, width = np.pi / 2 * sides.argmax(), sides.min()
    else:
        return None
    x0, y0, x1, y1, width = centre_lines(
        box[None], np.array([angle], np.float32), np.array([width], np.float32)
    )[0]
    return np.array([[x0, y0, width], [x1, y1, width]], np.float32)
