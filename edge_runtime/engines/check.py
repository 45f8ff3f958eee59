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
from edge_runtime.engines.engine import Arrays, Engine
from edge_runtime.errors import BackendError
from edge_runtime.frame import Picture

_COMPARED = 20  # of a detector's candidates, best first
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


TOLERANCES = {"fp32": Gap(0.02, 0.02), "fp16": Gap(0.05, 0.05), "int8": Gap(0.35, 0.35)}


def gap(expected: Arrays, got: Arrays) -> Gap:
    got = {name: got[name] for name in expected.keys() & got.keys()}  # OpenVINO adds aliases
    if not got or any(expected[name].shape != value.shape for name, value in got.items()):
        return Gap(np.inf, np.inf)
    if not all(np.isfinite(value).all() for value in got.values()):
        return Gap(np.nan, np.nan)
    if "boxes" not in expected:
        return Gap(max(float(np.abs(value - expected[name]).max()) for name, value in got.items()))
    # Close scores swap places, and the last ones drop out, so only clear leaders are looked for, anywhere.
    scores = expected["scores"]
    leaders = np.flatnonzero(scores[:_COMPARED] > scores[-1] + 2 * TOLERANCES["fp16"].score)
    wanted, found = (np.c_[side["boxes"], side["axes"][:, 2]] for side in (expected, got))
    sizes = np.maximum((wanted[leaders, 2:4] - wanted[leaders, :2]).max(1, initial=0), _SMALLEST_PX)
    shifts = np.abs(wanted[leaders, None] - found).max(2) / sizes[:, None]
    shifts[expected["labels"][leaders, None] != got["labels"]] = np.inf
    return Gap(float(np.abs(scores - got["scores"])[:_COMPARED].max()), float(shifts.min(1).max(initial=0)))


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
    image = Picture([_reference(open_bundle(shipped))["images"][0]], np.eye(3, 4)).scaled(manifest.input_size)
    with closing(import_module("edge_runtime.engines.selection").open_cpu_engine(bundle)) as cpu:
        return {"images": image[None], **cpu.run(image)}
