"""The options, recipes and full-size shapes of the published models."""

import itertools

import numpy as np
import onnx
import pytest
import torch

from edge_export.bundling import export_bundle
from edge_export.catalog import checked_design, model_kind
from edge_export.checkpoint import Recipe, find_checkpoint, read_checkpoint
from edge_export.data.prepare import training_sets
from edge_export.design import Design
from edge_export.graphs import bundle_graph, static_graph
from edge_export.layers.boxes import REFINING, decode_boxes
from edge_export.papers import PAPERS
from edge_export.reference import outputs_for
from edge_export.sources import checkpoint_to_export, untrained
from edge_export.training import job
from edge_export.training.loop import Sgd
from edge_export.training.start import starting_network
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.errors import EdgeError
from tests import drawn
from tests.export.published import (
    TwoStrings,
    size_for,
    trainer_for,
)


@pytest.mark.parametrize("name", [name for name in PAPERS if name.endswith("rcnn")])
def test_fp16_stays_finite_on_frame_sized_boxes(name):
    graph = static_graph(untrained(name, Design("light")), (3840, 2176), torch.float16)
    maps = [
        torch.randn(1, 64, 2176 // s, 3840 // s, dtype=torch.float16) for s in graph.network.anchors.strides
    ]
    offsets = torch.tensor([0.0, 0, 60_000, 60_000])
    graph.network.proposer.forward = lambda _: (
        graph.anchors[None, :, 0],
        offsets.expand(1, len(graph.anchors), 4),
    )
    graph.network.proposals = 4
    regions, valid = graph.regions(maps)
    boxes, scores, _, axes = graph.judge(maps, regions, valid)
    assert (regions[0, 0, 2:] - regions[0, 0, :2]).prod() > 65_504 and valid[0, 0]
    assert all(
        column.isfinite().all() for column in (boxes, scores, axes, decode_boxes(offsets, regions, REFINING))
    )


@pytest.mark.parametrize("name", PAPERS)
def test_every_addition_can_be_switched_off(name):
    def shapes(*without):
        design = checked_design(name, Design("light", without))
        kind = model_kind(name, design)
        network = kind.build(1, False)
        batch = torch.utils.data.default_collate(TwoStrings(size_for(name)).items)
        with torch.no_grad():
            assert all(loss.isfinite() for loss in kind.loss(network, batch).values())
        return frozenset((key, value.shape) for key, value in network.state_dict().items())

    choices = [(), ("all",), *((addition,) for addition in PAPERS[name].additions)]
    assert len({shapes(*without) for without in choices}) == len(choices)


@pytest.mark.parametrize(
    ("name", "anchors"),
    [("amssd", 8732), ("prior-rcnn", 23_328), ("pyramid-rcnn", 413_440), ("ekd-rcnn", 21_888)],
)
def test_full_size_detectors_have_the_papers_shapes_and_never_wait_for_the_host(name, anchors):
    kind = model_kind(name)
    with torch.device("meta"):
        graph = kind.graph(kind.build(len(PAPERS[name].classes), False), kind.input_size).eval()
    outputs = graph(torch.zeros(1, *kind.input_size[::-1], 3, dtype=torch.uint8, device="meta"))
    assert len(graph.anchors) == anchors
    assert [tuple(column.shape) for column in outputs] == [(300, 4), (300,), (300,), (300, 3)]


def test_a_run_under_sgd_resumes_to_the_same_weights(tmp_path):
    def start():
        return trainer_for("prior-rcnn", 4, Design("light", proposals=8), Sgd(5e-4, (0.5,)))

    list(start()[1](tmp_path / "unbroken"))
    (first, run), (second, rerun) = start(), start()
    list(itertools.islice(run(tmp_path / "resumed"), 2))
    first.checkpoint().write(tmp_path / "resumed")
    second.restore(read_checkpoint(tmp_path / "resumed"))
    list(rerun(tmp_path / "resumed"))
    torch.testing.assert_close(
        *(read_checkpoint(tmp_path / file).weights for file in ("unbroken", "resumed"))
    )


def test_fine_tuning_keeps_classes_by_name_and_measures_relations_anew(labelled):
    source = untrained("ekd-rcnn", Design("light"))
    recipe = Recipe("ekd-rcnn", ("insulator", "spacer"), {}, 1, 2, 1e-3, 0, design=source.recipe.design)
    weights = starting_network(recipe, training_sets(labelled), source).state_dict()
    row, name = 4 * source.recipe.classes.index("spacer"), "head.predictor.offsets.weight"
    assert torch.equal(weights[name][4:8], source.weights[name][row : row + 4])
    assert weights["head.together.matrix"].tolist() == [[1, 0], [0, 0]]


def test_a_frozen_backbone_is_borrowed_from_the_shipped_detector_and_stays_so(labelled, tmp_path):
    design = Design("frozen", proposals=8, size=(128, 96))
    job.train(job.Request("prior-rcnn", design, (), 2, 2, None, 0, "compact"), labelled, tmp_path / "out")
    trained, shipped = read_checkpoint(tmp_path / "out"), find_checkpoint("compact").weights
    assert model_kind("prior-rcnn", trained.recipe.design).input_size == (128, 96)
    last = {k.removeprefix("backbone.stages.2."): v for k, v in shipped.items() if "backbone.stages.2." in k}
    assert last and all(torch.equal(trained.weights[f"trunk.stages.3.0.{k}"], v) for k, v in last.items())


def test_anchors_come_from_the_labels(labelled):
    kind = model_kind("prior-rcnn", Design("light"))
    sets = training_sets(labelled)
    shapes = kind.measure(sets, ("insulator",), True)["anchors.shapes"][0].numpy()
    for item in sets["drawn"][0].of("insulator"):
        assert np.abs(shapes - (item.box[2:] - item.box[:2]) * 512 / 960).max(1).min() < 0.01


def test_a_bare_name_exports_an_untrained_bundle_with_the_proposals_asked_for(invoke, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_export.bundling.to_onnx", lambda *_: onnx.ModelProto())  # slow, and not read
    options = ["--backbone", "light", "--without", "all", "--proposals", 5, "--size", "96x96"]
    assert "untrained" in invoke("export", "prior-rcnn", *options, "--out", "bare")
    bundle = open_bundle(tmp_path / "bare")
    assert bundle.manifest.trained_on == {} and bundle.manifest.classes == ("insulator",)
    assert len(outputs_for(bundle_graph(bundle, torch.float32), drawn.ground(96, 96))["scores"]) == 5


@pytest.mark.parametrize(
    ("source", "design", "message"),
    [
        ("amssd", Design(without=("cbam",)), "Choose from: detail, se, fusion, all"),
        ("prior-rcnn", Design("resnet50"), "Choose from: vgg16, light"),
        ("amssd", Design(proposals=32), "amssd has no --proposals"),
        ("compact", Design(levels=2), "it is for mrmsrn"),
        ("amssd", Design(crop="strip"), "amssd has no --crop"),
        ("compact", Design("light"), "to edge-train instead"),
        ("mrmsrn", Design(without=("all",), levels=2), "only one level"),
    ],
)
def test_a_wrong_option_is_named(source, design, message):
    with pytest.raises(EdgeError, match=message):
        checkpoint_to_export(source, design)


def test_what_training_or_export_cannot_do_is_named(labelled, tmp_path, monkeypatch):
    with pytest.raises(EdgeError, match="takes only 300x300"):
        export_bundle(untrained("amssd", Design("light")), tmp_path / "bundle", (640, 384), None)
    with pytest.raises(EdgeError, match="no spacer, damper, ring"):
        job.train(job.Request("amssd", Design(), ("paper",), 1, 2, None, 0, None), labelled, tmp_path / "out")

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("timm.create_model", offline)
    with pytest.raises(EdgeError, match="cannot be downloaded"):
        job.train(job.Request("amssd", Design(), (), 1, 2, None, 0, None), labelled, tmp_path / "out")
