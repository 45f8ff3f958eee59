"""Compares an engine with what its bundle's model should give. A clean build can still be wrong."""

import io
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR, Bundle, open_bundle
from edge_runtime.bundles.manifest import DetectorManifest, Manifest
from edge_runtime.detections import Floats, iou
from edge_runtime.engines.engine import Arrays, Engine
from edge_runtime.errors import BackendError
from edge_runtime.frame import UNCHANGED, Picture

_COMPARED = 60  # of a detector's candidates, best first
_CLEAR = 0.3  # above the last candidate's score; a weaker one may drop off the list
_SAME_IOU = 0.4
_SMALLEST_PX = 16.0  # a smaller box is allowed the error of one this size


@dataclass(frozen=True)
class Gap:
    """How far one set of outputs is from another. NaN is further than anything."""

    score: float  # the largest difference in a score or a map
    box: float = 0.0  # the largest shift of a box's side, as a share of its longer side

    def within(self, limit: "Gap") -> bool:
        return self.score <= limit.score and self.box <= limit.box

    def __str__(self) -> str:
        return f"{self.score:.3f} in a score and {self.box:.1%} of a box"


TOLERANCES = {"fp32": Gap(0.02, 0.02), "fp16": Gap(0.05, 0.08), "int8": Gap(0.35, 0.35)}


def gap(expected: Arrays, got: Arrays) -> Gap:
    got = {name: got[name] for name in expected.keys() & got.keys()}  # OpenVINO adds aliases
    if not got or any(expected[name].shape != value.shape for name, value in got.items()):
        return Gap(np.inf, np.inf)
    if not all(np.isfinite(value).all() for value in got.values()):
        return Gap(np.nan, np.nan)
    if "boxes" not in expected:
        return Gap(max(float(np.abs(value - expected[name]).max()) for name, value in got.items()))
    there, back = _missed(expected, got), _missed(got, expected)
    top = abs(float(expected["scores"][0] - got["scores"][0]))
    return Gap(max(there.score, back.score, top), max(there.box, back.box))


def _missed(first: Arrays, second: Arrays) -> Gap:
    """How well the second shows the first's objects. Order is ignored, as near-equal ones swap."""

    def round_about(boxes: Floats, labels: NDArray[Any], side: Arrays) -> Floats:
        return np.asarray(
            (iou(boxes, side["boxes"]) > _SAME_IOU) * (labels[:, None] == side["labels"]) * side["scores"]
        )

    count = int((first["scores"][:_COMPARED] > first["scores"][-1] + _CLEAR).sum())
    boxes, scores, labels, axes = (first[name][:count] for name in ("boxes", "scores", "labels", "axes"))
    peaks = round_about(boxes, labels, first).max(1, initial=0) <= scores
    peaks &= (boxes[:, 2:] - boxes[:, :2]).min(1, initial=np.inf) > 1
    twins = round_about(boxes[peaks], labels[peaks], second)
    shifts = np.abs(np.c_[boxes, axes[:, 2]][peaks, None] - np.c_[second["boxes"], second["axes"][:, 2]]).max(
        2
    )
    sizes = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(1, initial=0), _SMALLEST_PX)[peaks]
    shift = np.where(twins > 0, shifts, np.inf).min(1) / sizes
    return Gap(float(np.abs(twins.max(1) - scores[peaks]).max(initial=0)), float(shift.max(initial=0)))


def require_right(engine: Engine, bundle: Bundle[Manifest]) -> None:
    expected = _reference(bundle)
    found = gap(expected, engine.run(expected.pop("images")[0]))
    if not found.within(TOLERANCES[engine.precision]):
        raise BackendError(
            f"{engine.backend} gives wrong results for {bundle.manifest.name} in {engine.precision} on "
            f"{engine.device}: off by {found}. Use another --backend, and send us the output of edge-doctor."
        )


def _reference(bundle: Bundle[Manifest]) -> dict[str, NDArray[Any]]:
    """`images` and the outputs for it."""
    manifest = bundle.manifest
    if manifest.reference:
        return dict(np.load(io.BytesIO(bundle.read(manifest.reference)), allow_pickle=False))
    # Format 1 stores none, so the CPU is asked, about a shipped model's picture.
    shipped = DEFAULT_DETECTOR if isinstance(manifest, DetectorManifest) else DEFAULT_CLASSIFIER
    image = Picture([_reference(open_bundle(shipped))["images"][0]], UNCHANGED).scaled(manifest.input_size)
    with closing(import_module("edge_runtime.engines.selection").open_cpu_engine(bundle)) as cpu:
        return {"images": image[None], **cpu.run(image)}
