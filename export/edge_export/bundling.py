"""From a checkpoint to a bundle."""

import logging
import tempfile
from pathlib import Path

import torch

from edge_export.bundle_files import describe, store, write_manifest
from edge_export.calibrating import calibrated
from edge_export.catalog import model_kind
from edge_export.checkpoint import Checkpoint
from edge_export.data.prepare import training_sets, validation_labels
from edge_export.graphs import static_graph
from edge_export.half_check import require_half_is_close
from edge_export.layers.static import exact_names
from edge_export.quantising import with_int8
from edge_export.reference import make_reference
from edge_export.to_onnx import to_onnx
from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import FORMAT
from edge_runtime.errors import BundleError
from edge_runtime.evaluation.scoring import measure
from edge_runtime.files import require_unused
from edge_runtime.frame import Size

_WEIGHTS = "weights.safetensors"
_log = logging.getLogger(__name__)


def export_bundle(checkpoint: Checkpoint, out: Path, size: Size | None, data: Path | None) -> None:
    require_unused(out)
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
        full, half = (static_graph(stored, size, dtype) for dtype in (torch.float32, torch.float16))
        common = {
            "format": FORMAT,
            "name": recipe.model,
            "classes": recipe.classes,
            "input_size": size,
            "graphs": {"fp16": store(folder, "fp16.onnx", to_onnx(half, size).SerializeToString())},
            "weights": describe(folder / _WEIGHTS),
            "trained_on": recipe.trained_on,
            "reference": store(folder, "reference.npz", make_reference(full, size)),
        }
        manifest = kind.manifest(common)
        validation = validation_labels(data, manifest) if data else []
        if recipe.trained_on:
            require_half_is_close(full, half, manifest, validation)
        if data:
            sets, raw = training_sets(data), Bundle(folder, manifest)
            samples = kind.samples(sets, manifest.classes)
            scored, details = measure(raw, validation, "openvino", "fp32")
            manifest = with_int8(raw, to_onnx(full, size), samples, validation, scored.mean)
            manifest = calibrated(manifest, details.plots, sets.keys())
        write_manifest(folder, manifest)
        if out.exists():
            out.rmdir()
        folder.rename(out)


def halved(checkpoint: Checkpoint) -> Checkpoint:
    """The weights as a bundle stores them."""
    recipe = checkpoint.recipe
    exact = exact_names(model_kind(recipe.model, recipe.design).build(len(recipe.classes), False))
    weights = {k: v.half() if v.ndim > 1 and k not in exact else v for k, v in checkpoint.weights.items()}
    return Checkpoint(recipe, checkpoint.step, weights, {})
