"""The five published models: what each paper adds, and how it trains. See docs/papers.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from edge_export.data import statistics
from edge_export.data.plain_scenes import PlainScenes
from edge_export.defaults import STRING_WIDTH
from edge_export.design import Design
from edge_export.kind import ModelKind, fault_classes, object_classes
from edge_export.models import amssd, mrmsrn, prior_rcnn, pyramid_rcnn
from edge_export.models.ekd_rcnn import ekd_rcnn
from edge_export.models.paper_graphs import MrmsrnGraph, SsdGraph, TwoStageGraph
from edge_export.training.alternation import crops_for, fit_readouts, warm_up_loss
from edge_export.training.loop import Sgd
from edge_export.training.ssd_loss import ssd_loss
from edge_export.training.two_stage_loss import two_stage_loss
from edge_runtime.bundles.manifest import DetectorManifest, Manifest, StateManifest
from edge_runtime.datasets.labels import Sets
from edge_runtime.frame import Size
from edge_runtime.states import INSULATOR

_LIGHT_SIZE = (512, 384)
_Measured = dict[str, Tensor]


@dataclass(frozen=True)
class Paper:
    kind: Callable[[Design], ModelKind]  # with the paper's own training recipe
    classes: tuple[str, ...]
    backbones: tuple[str, ...]  # the paper's first; every model takes the light one too
    additions: tuple[str, ...]  # to its baseline
    options: tuple[str, ...] = ()  # the other fields of a design that it has


def _detector_manifest(common: dict[str, Any]) -> Manifest:
    return DetectorManifest(**common, confidence=0.5, nms_iou=0.45)


def _state_manifest(design: Design, common: dict[str, Any]) -> Manifest:
    return StateManifest(
        **common,
        crop="strip" if design.on_strips else "box",
        string_width=STRING_WIDTH if design.on_strips else mrmsrn.SIDE,
        thresholds=dict.fromkeys(common["classes"], 0.5),
        doubts={},
        min_width=8,
        min_clarity=0,
    )


def _amssd(design: Design) -> ModelKind:
    size = amssd.SIDE, amssd.SIDE
    return ModelKind(
        build=partial(amssd.AmSsd, design),
        classes=object_classes,
        samples=partial(PlainScenes, size=size),
        loss=ssd_loss,
        steps=90_000,
        batch=32,
        rate=1e-4,
        sgd=Sgd(5e-4, drops=(6 / 9, 8 / 9)),
        class_layers="scores.",
        graph=SsdGraph,
        input_size=size,
        resizable=False,
        manifest=_detector_manifest,
    )


def _two_stage(
    design: Design,
    build: Callable[[Design, int, bool], nn.Module],
    size: Size,
    steps: int,
    batch: int,
    rate: float,
    sgd: Sgd,
) -> ModelKind:
    size = design.size or (_LIGHT_SIZE if design.light else size)
    return ModelKind(
        build=partial(build, design),
        classes=object_classes,
        samples=partial(PlainScenes, size=size),
        loss=two_stage_loss,
        steps=steps,
        batch=batch,
        rate=rate,
        sgd=sgd,
        class_layers=("head.predictor.logits.", "head.predictor.offsets.", "head.guess.", "centres."),
        graph=TwoStageGraph,
        input_size=size,
        manifest=_detector_manifest,
    )


def _prior_rcnn(design: Design) -> ModelKind:
    def measure(sets: Sets, classes: Sequence[str], afresh: bool) -> _Measured:
        if not afresh or not design.has("anchors"):
            return {}
        shapes = statistics.box_shapes(sets, classes, kind.input_size)
        return {
            "anchors.shapes": torch.tensor(statistics.anchor_shapes(shapes, len(prior_rcnn.SHAPES)))[None]
        }

    kind = _two_stage(design, prior_rcnn.prior_rcnn, (1152, 864), 10_500, 1, 1e-4, Sgd(5e-4, drops=(9 / 14,)))
    return replace(kind, measure=measure)


def _pyramid_rcnn(design: Design) -> ModelKind:
    def measure(sets: Sets, classes: Sequence[str], afresh: bool) -> _Measured:
        if not afresh or not design.has("anchors"):
            return {}
        shapes = statistics.box_shapes(sets, classes, kind.input_size)
        ratios = statistics.anchor_ratios(shapes, len(pyramid_rcnn.RATIOS))
        return {"anchors.shapes": pyramid_rcnn.pyramid_anchors(design, ratios).shapes}

    kind = _two_stage(
        design, pyramid_rcnn.pyramid_rcnn, (1024, 608), 50_000, 16, 0.01, Sgd(1e-4, drops=(0.6, 0.8))
    )
    return replace(kind, measure=measure)


def _ekd_rcnn(design: Design) -> ModelKind:
    def measure(sets: Sets, classes: Sequence[str], afresh: bool) -> _Measured:
        relations = (
            ("co-occurrence", "head.together.matrix", statistics.co_occurrence),
            ("overlap", "head.overlap.matrix", statistics.mean_overlap),
        )
        return {
            name: torch.tensor(count(sets, classes)) for part, name, count in relations if design.has(part)
        }

    kind = _two_stage(design, ekd_rcnn, (1024, 608), 10_000, 2, 0.0025, Sgd(1e-4, drops=(0.75,)))
    loss = partial(two_stage_loss, head_weight=2.0 if design.has("decoupling") else 1.0)
    return replace(kind, measure=measure, loss=loss)


def _mrmsrn(design: Design) -> ModelKind:
    return ModelKind(
        build=partial(mrmsrn.Mrmsrn, design),
        classes=fault_classes,
        samples=crops_for(design),
        loss=warm_up_loss,
        steps=17_500,
        batch=32,
        rate=0.01,
        sgd=Sgd(1e-4, drops=(0.6, 0.85)),
        class_layers=tuple(f"depths.{level}.softmax." for level in range(mrmsrn.LEVELS)),
        graph=MrmsrnGraph,
        input_size=mrmsrn.STRIP_SIZE if design.on_strips else (mrmsrn.SIDE, mrmsrn.SIDE),
        resizable=False,
        manifest=partial(_state_manifest, design),
        finish=fit_readouts,
    )


_EQUIPMENT = (
    *("current_transformer", "voltage_transformer", INSULATOR, "disconnector", "transformer", "arrester"),
    *("circuit_breaker", "conservator", "bushing"),
)
_FITTINGS = (
    *(
        "pre_twisted_suspension_clamp",
        "bag_suspension_clamp",
        "compression_strain_clamp",
        "wedge_strain_clamp",
    ),
    *("hanging_board", "u_ring", "yoke_plate", "parallel_groove_clamp", "damper", "spacer", "grading_ring"),
    *("shielding_ring", "counterweight", "adjusting_plate"),
)
PAPERS = {
    "amssd": Paper(_amssd, (INSULATOR, "spacer", "damper", "ring"), ("vgg16",), ("detail", "se", "fusion")),
    "prior-rcnn": Paper(
        _prior_rcnn, (INSULATOR,), ("vgg16",), ("cbam", "anchors", "centre-loss"), ("proposals", "size")
    ),
    "pyramid-rcnn": Paper(
        _pyramid_rcnn, _EQUIPMENT, ("resnet50", "resnet101"), ("pyramid", "anchors"), ("proposals", "size")
    ),
    "ekd-rcnn": Paper(
        _ekd_rcnn,
        _FITTINGS,
        ("resnet101", "resnet50"),
        ("co-occurrence", "overlap", "decoupling"),
        ("proposals", "size"),
    ),
    "mrmsrn": Paper(
        _mrmsrn, ("missing_cap",), ("resnet18",), ("branches", "scn", "feedback"), ("levels", "crop")
    ),
}
