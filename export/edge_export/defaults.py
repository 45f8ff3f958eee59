"""The recipes and thresholds of the shipped models."""

from typing import Any

from edge_export.data.scenes import Scenes
from edge_export.data.strips import Strips
from edge_export.kind import ModelKind, fault_classes, object_classes
from edge_export.models.compact import Compact
from edge_export.models.compact_graphs import DetectorGraph, StateGraph
from edge_export.models.compact_state import CompactState
from edge_export.training.detection_loss import detection_loss
from edge_export.training.state_loss import state_loss
from edge_runtime.bundles.manifest import DetectorManifest, Manifest, StateManifest

STRING_WIDTH = 64  # input pixels across a straightened string
_THRESHOLDS = {"missing_cap": 0.9, "broken": 0.9, "flashover": 0.92}
_DOUBTS = {"missing_cap": 0.85, "broken": 0.85, "flashover": 0.9}


def _detector_manifest(common: dict[str, Any]) -> Manifest:
    return DetectorManifest(**common, confidence=0.5, nms_iou=0.5, zooms=(1.0, 1.9, 2.8))


def _state_manifest(common: dict[str, Any]) -> Manifest:
    thresholds = {fault: _THRESHOLDS[fault] for fault in common["classes"]}
    return StateManifest(
        **common,
        string_width=STRING_WIDTH,
        thresholds=thresholds,
        doubts=_DOUBTS,
        min_width=8,
        min_clarity=0.5,
    )


DEFAULTS = {
    "compact": ModelKind(
        build=Compact,
        classes=object_classes,
        samples=Scenes,
        loss=detection_loss,
        steps=5000,
        batch=16,
        rate=2e-3,
        class_layers="scores.",
        graph=DetectorGraph,
        input_size=(608, 352),
        manifest=_detector_manifest,
    ),
    "compact-state": ModelKind(
        build=CompactState,
        classes=fault_classes,
        samples=Strips,
        loss=state_loss,
        steps=9000,
        batch=32,
        rate=1.5e-3,
        class_layers="head.2.",
        graph=StateGraph,
        input_size=(320, 96),
        manifest=_state_manifest,
    ),
}
