"""What training and export need to know about a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from edge_export.checkpoint import Recipe
from edge_export.layers.static import StaticGraph
from edge_export.training.loop import Loss, Samples, Sgd
from edge_runtime.bundles.manifest import Manifest
from edge_runtime.datasets.labels import Sets
from edge_runtime.frame import Size
from edge_runtime.states import FAULTS


@dataclass(frozen=True)
class ModelKind:
    build: Callable[[int, bool], nn.Module]  # from the number of classes, and whether to start pretrained
    classes: Callable[[Sets], tuple[str, ...]]
    samples: Callable[[Sets, Sequence[str]], Samples]
    loss: Loss
    steps: int
    batch: int
    rate: float
    class_layers: str | tuple[str, ...]  # prefixes of the weights whose rows go class by class
    graph: Callable[[Any, Size], StaticGraph]  # around a network that `build` made
    input_size: Size
    manifest: Callable[[dict[str, Any]], Manifest]  # from the fields that all manifests share
    resizable: bool = True
    sgd: Sgd | None = None  # in place of AdamW
    # Buffers that come from the labels, given the classes and whether training starts afresh.
    measure: Callable[[Sets, Sequence[str], bool], dict[str, Tensor]] | None = None
    finish: Callable[[nn.Module, Sets, Recipe], None] | None = None  # fits what the descent does not


def fault_classes(sets: Sets) -> tuple[str, ...]:
    return tuple(fault for fault in FAULTS if any(p.of(fault) for photos in sets.values() for p in photos))


def object_classes(sets: Sets) -> tuple[str, ...]:
    labels = {a.label for photos in sets.values() for p in photos for a in p.annotations if not a.crowd}
    return tuple(sorted(labels - set(FAULTS)))
