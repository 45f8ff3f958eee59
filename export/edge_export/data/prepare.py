"""The photos that a model trains on, and those that its export is checked on."""

from pathlib import Path

from edge_export.data.fault_places import with_fault_boxes
from edge_runtime.bundles.manifest import Manifest, StateManifest
from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.datasets.sets import Labelling, merged, read_labellings
from edge_runtime.datasets.splits import TRAIN, VAL
from edge_runtime.evaluation.axes import require_strings, with_axes

# It comes with the train extra, needs no engine built, and leaves CUDA untouched before the loader forks.
_BACKEND = "onnxruntime"


def training_sets(data: Path) -> dict[str, list[LabelledPhoto]]:
    """Checked, and given what users' labels lack: the axes of strings, and where crops are faulty."""
    labellings = read_labellings(data, TRAIN)
    require_strings(merged(labellings))
    return with_fault_boxes(merged(with_axes(labellings, _BACKEND)), _BACKEND)


def validation_labels(data: Path, manifest: Manifest) -> list[Labelling]:
    """With the axes of strings, if the model reads along them."""
    labellings = read_labellings(data, VAL)
    return with_axes(labellings, _BACKEND) if isinstance(manifest, StateManifest) else labellings
