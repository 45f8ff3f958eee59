"""From a checkpoint to a bundle."""

import hashlib
import logging
import tempfile
from pathlib import Path

import msgspec
import numpy as np
import torch

from edge_export.catalog import model_kind
from edge_export.checkpoint import Checkpoint
from edge_export.data.prepare import training_sets
from edge_export.graphs import static_graph
from edge_export.layers.static import exact_names
from edge_export.to_int8 import to_int8
from edge_export.to_onnx import to_onnx
from edge_runtime.bundles.bundle import MANIFEST, open_bundle
from edge_runtime.bundles.manifest import FORMAT, File, Graph, Manifest
from edge_runtime.errors import BundleError, OutputError
from edge_runtime.evaluation import evaluate
from edge_runtime.frame import Size

_WEIGHTS = "weights.safetensors"
_CALIBRATION_SAMPLES = 192
_INT8_MAY_LOSE = 0.01
_log = logging.getLogger(__name__)


def export_bundle(checkpoint: Checkpoint, out: Path, size: Size | None, data: Path | None) -> None:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise OutputError(f"{out} already exists. Choose another --out, or remove it.")
    recipe = checkpoint.recipe
    if checkpoint.unfitted:
        raise BundleError(
            f"This {recipe.model} has no classifier yet. Run its edge-train command to the end."
        )
    if not checkpoint.finished:
        _log.warning("This training is unfinished: step %d of %d.", checkpoint.step, recipe.steps)
    kind = model_kind(recipe.model, recipe.design)
    size = size or kind.input_size
    if size != kind.input_size and not kind.resizable:
        raise BundleError(
            f"{recipe.model} takes only {kind.input_size[0]}x{kind.input_size[1]}. Leave out --size."
        )
    # Graphs are made from the weights as they are stored, so exporting a bundle again reproduces it.
    stored = halved(checkpoint)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".export-") as scratch:
        folder = Path(scratch, "bundle")
        stored.write(folder / _WEIGHTS)
        graph = to_onnx(static_graph(stored, size, torch.float16), size).SerializeToString()
        common = {
            "format": FORMAT,
            "name": recipe.model,
            "classes": recipe.classes,
            "input_size": size,
            "graphs": {"fp16": _store(folder, "fp16", graph)},
            "weights": _describe(folder / _WEIGHTS),
            "trained_on": recipe.trained_on,
        }
        manifest = kind.manifest(common)
        _write_manifest(folder, manifest)
        if data is not None:
            _add_int8(folder, manifest, stored, data)
        if out.exists():
            out.rmdir()
        folder.rename(out)


def halved(checkpoint: Checkpoint) -> Checkpoint:
    """The weights as a bundle stores them."""
    recipe = checkpoint.recipe
    exact = exact_names(model_kind(recipe.model, recipe.design).build(len(recipe.classes), False))
    weights = {k: v.half() if v.ndim > 1 and k not in exact else v for k, v in checkpoint.weights.items()}
    return Checkpoint(recipe, checkpoint.step, weights, {})


def _add_int8(folder: Path, manifest: Manifest, stored: Checkpoint, data: Path) -> None:
    kind = model_kind(manifest.name, stored.recipe.design)
    full = evaluate(open_bundle(folder), data, "val", "openvino", "fp32").mean
    samples, rng = kind.samples(training_sets(data), manifest.classes), np.random.default_rng(0)
    width, height = manifest.input_size
    images = []
    for _ in range(_CALIBRATION_SAMPLES):
        image = np.asarray(samples.sample(rng, 1.0)["image"], np.uint8)[:height, :width]
        images.append(
            np.pad(image, [(0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)], "reflect")
        )
    graph = to_int8(to_onnx(static_graph(stored, (width, height), torch.float32), (width, height)), images)
    file = _store(folder, "int8", graph)
    _write_manifest(folder, msgspec.structs.replace(manifest, graphs=manifest.graphs | {"int8": file}))
    quantised = evaluate(open_bundle(folder), data, "val", "openvino", "int8").mean
    keep = full - quantised < _INT8_MAY_LOSE
    _log.info(
        "Validation: %.3f in FP32, %.3f in INT8. INT8 is %s.", full, quantised, "kept" if keep else "left out"
    )
    if not keep:
        (folder / file.name).unlink()
        _write_manifest(folder, manifest)


def _store(folder: Path, graph: Graph, content: bytes) -> File:
    path = folder / f"{graph}.onnx"
    path.write_bytes(content)
    return _describe(path)


def _describe(path: Path) -> File:
    return File(path.name, hashlib.sha256(path.read_bytes()).hexdigest())


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
