"""Adds a bundle's INT8 graphs, each only if it is measured to lose little."""

import logging
from collections.abc import Sequence

import numpy as np
import onnx
from msgspec.structs import replace

from edge_export.bundle_files import store
from edge_export.to_int8 import to_int8
from edge_export.training.loop import Samples
from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import Graph, Manifest
from edge_runtime.datasets.sets import Labelling
from edge_runtime.evaluation.scoring import measure
from edge_runtime.frame import Image, Size

_CALIBRATION_SAMPLES = 192
_MAY_LOSE = 0.01
_GRAPHS: tuple[Graph, ...] = ("int8", "int8-gpu")
_log = logging.getLogger(__name__)


def with_int8(
    bundle: Bundle[Manifest],
    model: onnx.ModelProto,
    samples: Samples,
    validation: Sequence[Labelling],
    full: float,
) -> Manifest:
    """`model` is the FP32 graph, and `full` its mean on `validation`. INT8 is scored on the CPU."""
    manifest, rng = bundle.manifest, np.random.default_rng(0)
    images = [
        _fitted(np.asarray(samples.sample(rng, 1.0)["image"], np.uint8), manifest.input_size)
        for _ in range(_CALIBRATION_SAMPLES)
    ]
    graphs = dict(manifest.graphs)
    for name in _GRAPHS:
        file = store(bundle.folder, f"{name}.onnx", to_int8(model, images, for_gpu=name == "int8-gpu"))
        trial = Bundle(bundle.folder, replace(manifest, graphs=graphs | {"int8": file}))
        quantised = measure(trial, validation, "openvino", "int8")[0].mean
        keep = full - quantised < _MAY_LOSE
        _log.info(
            "Validation: %.3f in FP32, %.3f in %s, which is %s.",
            full,
            quantised,
            name,
            "kept" if keep else "left out",
        )
        if keep:
            graphs[name] = file
        else:
            (bundle.folder / file.name).unlink()
    return replace(manifest, graphs=graphs)


def _fitted(image: Image, size: Size) -> Image:
    image = image[: size[1], : size[0]]
    return np.pad(image, [(0, size[1] - image.shape[0]), (0, size[0] - image.shape[1]), (0, 0)], "reflect")
