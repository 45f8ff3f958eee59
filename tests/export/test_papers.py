"""Each published model, light and on two drawn pictures, is trained and exported once for all its tests."""

import itertools
from contextlib import closing
from functools import cache

import cv2
import numpy as np
import onnx
import pytest
import torch
from torchvision.ops import box_iou

import edge_runtime
from edge_export.bundling import export_bundle
from edge_export.catalog import checked_design, model_kind
from edge_export.checkpoint import Recipe, find_checkpoint, read_checkpoint
from edge_export.cli.explain import explain
from edge_export.data.prepare import training_sets
from edge_export.design import Design
from edge_export.grad_cam import GradCam
from edge_export.graphs import bundle_graph, static_graph
from edge_export.layers.boxes import REFINING, decode_boxes
from edge_export.papers import PAPERS
from edge_export.reference import outputs_for
from edge_export.sources import checkpoint_to_export, untrained
from edge_export.to_onnx import OPSET
from edge_export.training import job
from edge_export.training.loop import Sgd, Trainer
from edge_export.training.start import starting_network
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.engines.check import Gap, gap
from edge_runtime.engines.selection import open_engine
from edge_runtime.engines.tensorrt_build import build_plan
from edge_runtime.errors import EdgeError
from tests import drawn

DETECTORS = [name for name in PAPERS if name != "mrmsrn"]
TWO_STAGE = [name for name in PAPERS if name.endswith("rcnn")]
_STEPS = {"amssd": 40, "prior-rcnn": 80, "pyramid-rcnn": 50, "ekd-rcnn": 70, "mrmsrn": 20}
CPU = torch.device("cpu")


class TwoStrings:
    """The first has lost a cap. Each sample holds the targets of both a detector and a classifier."""

    def __init__(self, size):
        self.items = []
        for index, ends in enumerate([[(0.1, 0.2), (0.7, 0.6)], [(0.8, 0.1), (0.6, 0.9)]]):
            image, (start, end), width = drawn.ground(*size, index), np.multiply(ends, size), size[1] // 6
            drawn.draw_string(image, start, end, width, None if index else 4)
            run = end - start
            reach = np.abs(run[::-1]) / np.hypot(*run) * width / 2
            box = [*(np.minimum(start, end) - reach), *(np.maximum(start, end) + reach)]
            self.items.append(
                {
                    "image": image,
                    "background": np.ones((1, size[1] // 8, size[0] // 8), np.float32),
                    "objects": np.array([[0, *box, np.arctan2(run[1], run[0]), width]], np.float32),
                    "label": np.array(index),
                    "near": np.pad(np.full((2, 2), not index), [(3, 5), (3, 5)]),
                }
            )
        self._turns = itertools.cycle(self.items)

    def sample(self, rng, progress):
        return next(self._turns)


def size_for(name):
    return (128, 96) if name in TWO_STAGE else model_kind(name).input_size


def trainer_for(name, steps, design, sgd=None):
    kind = model_kind(name, design)
    recipe = Recipe(
        name,
        PAPERS[name].classes[:1] if name == "mrmsrn" else ("insulator",),
        {"drawn": 2},
        steps,
        2,
        2e-3,
        0,
        design=design,
    )
    torch.manual_seed(0)
    trainer = Trainer(kind.build(1, False), recipe, CPU, sgd)
    return trainer, lambda out: trainer.run(TwoStrings(size_for(name)), kind.loss, out, 0)


@pytest.fixture(scope="session")
def learnt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")

    @cache
    def bundle(name):
        design = Design("light", proposals=24 if name in TWO_STAGE else None)
        trainer, run = trainer_for(name, _STEPS[name], design)
        list(run(folder / f"{name}.safetensors"))
        checkpoint = trainer.checkpoint()
        if (kind := model_kind(name, design)).finish:
            network = kind.build(1, False)
            network.load_state_dict(checkpoint.weights)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(
                    "edge_export.training.alternation.Crops", lambda *_, **__: TwoStrings(kind.input_size)
                )
                patch.setattr("edge_export.training.alternation._FEWEST_CROPS", 16)
                kind.finish(network, {}, checkpoint.recipe)
            checkpoint.weights.update(network.state_dict())
        with pytest.MonkeyPatch.context() as patch:
            # A model that knows two pictures is erratic on any other, so FP16 is checked on one of those.
            known = TwoStrings(size_for(name)).items[0]["image"]
            patch.setattr("edge_export.half_check.reference_image", lambda size: known)
            export_bundle(checkpoint, folder / name, size_for(name), None)
        return open_bundle(folder / name)

    return bundle


def exported_outputs(bundle, images):
    with closing(open_engine(bundle, "onnxruntime")) as engine:
        return [engine.run(image) for image in images]


@pytest.mark.parametrize("name", DETECTORS)
def test_each_detector_learns_two_pictures_and_runs(name, learnt, tmp_path):
    items = TwoStrings(size_for(name)).items
    for item, found in zip(items, exported_outputs(learnt(name), [i["image"] for i in items]), strict=True):
        _, *box, angle, width = item["objects"][0]
        assert box_iou(torch.tensor(found["boxes"][:1]), torch.tensor([box])) > 0.5
        assert found["axes"][0, :2] @ [np.cos(2 * angle), np.sin(2 * angle)] > 0.8
        assert 0.5 < found["axes"][0, 2] / width < 2
        assert (np.diff(found["scores"]) <= 0).all() and found["labels"].dtype == np.int32
    photo = drawn.write_photo(tmp_path / "string.png", items[1]["image"])
    [result] = edge_runtime.inspect(photo, detector=learnt(name).folder, confidence=0.2)
    assert result.objects[0].label == "insulator"


def test_mrmsrn_learns_two_pictures_and_runs(learnt, tmp_path):
    images = [item["image"] for item in TwoStrings(size_for("mrmsrn")).items]
    faulty, sound = (found["maps"].ravel() for found in exported_outputs(learnt("mrmsrn"), images))
    assert faulty[0] > 0.9 and sound[0] < 0.1 and faulty[1] == sound[1] == 1
    photo = drawn.write_photo(tmp_path / "tower.png", drawn.tower())
    [result] = edge_runtime.inspect(photo, classifier=learnt("mrmsrn").folder)
    assert {item.state for item in result.objects} & {"intact", "missing_cap"}


@pytest.mark.parametrize("name", PAPERS)
def test_onnx_equals_torch(name, learnt):
    image = TwoStrings(size_for(name)).items[0]["image"]
    [found] = exported_outputs(learnt(name), [image])
    assert gap(outputs_for(bundle_graph(learnt(name), torch.float32), image), found).within(Gap(0.03, 0.03))


@pytest.mark.parametrize("name", PAPERS)
def test_the_graph_is_static_with_fp32_geometry_and_no_paths(name, learnt):
    content = (learnt(name).folder / "fp16.onnx").read_bytes()
    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(content))
    values = {v.name: v.type.tensor_type for v in (*model.graph.value_info, *model.graph.output)}
    types = {(node.op_type, values[node.output[0]].elem_type) for node in model.graph.node}
    assert [opset.version for opset in model.opset_import] == [OPSET] and b"edge_export/" not in content
    assert all(dimension.dim_value for value in values.values() for dimension in value.shape.dim)
    assert not {op for op, _ in types} & {
        "NonZero",
        "NonMaxSuppression",
        "RoiAlign",
        "GridSample",
        "ScatterND",
    }
    assert {kind for op, kind in types if op == "Conv"} == {onnx.TensorProto.FLOAT16}
    assert {kind for op, kind in types if op in ("Exp", "TopK", "Softmax", "Div")} == {onnx.TensorProto.FLOAT}


@pytest.mark.parametrize("name", PAPERS)
def test_tensorrt_builds_the_graph(name, learnt):
    trt = pytest.importorskip("tensorrt_rtx")
    graph = (learnt(name).folder / "fp16.onnx").read_bytes()
    assert len(build_plan(trt, graph)[0]) > 1e6


@pytest.mark.parametrize("name", TWO_STAGE)
def test_padded_proposals_change_nothing(name, learnt):
    graph = bundle_graph(learnt(name), torch.float32)
    maps = graph.network(torch.from_numpy(TwoStrings(size_for(name)).items[0]["image"])[None])
    regions = graph.regions(maps)[0]
    alone = graph.judge(maps, regions[:, :10], torch.ones(1, 10, dtype=torch.bool))
    padded = graph.judge(maps, regions, torch.arange(24)[None] < 10)
    torch.testing.assert_close([column[:10] for column in padded], list(alone), atol=1e-3, rtol=0)
    assert not padded[1][10:].any()


@pytest.mark.parametrize("name", TWO_STAGE)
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


def test_grad_cam_warms_the_string_that_was_found(learnt, tmp_path):
    item = TwoStrings(size_for("prior-rcnn")).items[1]
    heat, boxes = GradCam(learnt("prior-rcnn")).heat(item["image"])
    x0, y0, x1, y1 = item["objects"][0, 1:5].astype(int)
    assert len(boxes) and heat.min() == 0 and heat.max() == 1 and heat[y0:y1, x0:x1].mean() > 0.05
    photo = drawn.write_photo(tmp_path / "string.png", item["image"])
    explain(str(learnt("prior-rcnn").folder), [photo], tmp_path)
    assert cv2.imread(str(tmp_path / "string.png.grad-cam.jpg")).shape == item["image"].shape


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


def test_full_size_mrmsrn_has_six_levels_of_1280_features_or_those_asked_for():
    images = torch.zeros(1, 299, 299, 3, dtype=torch.uint8, device="meta")
    for levels, count in ((None, 6), (1, 1)):
        with torch.device("meta"):
            network = model_kind("mrmsrn", Design(levels=levels)).build(1, False).eval()
        assert [tuple(features.shape) for features in network(images)] == [(1, 1280)] * count
        assert network.probabilities(network(images)).shape == (1, 2)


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


def test_mrmsrn_resumes_its_last_fit(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_export.training.alternation._FEWEST_CROPS", 16)
    untrained("mrmsrn", Design("light", ("feedback",))).write(tmp_path / "start")
    request = job.Request("mrmsrn", Design(), (), 2, 4, None, 0, str(tmp_path / "start"))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("edge_export.training.alternation._draw", interrupt)
        job.train(request, labelled, tmp_path / "out")
    with pytest.raises(EdgeError, match="no classifier yet"):
        export_bundle(read_checkpoint(tmp_path / "out"), tmp_path / "bundle", None, None)
    job.train(request, labelled, tmp_path / "out")
    done = read_checkpoint(tmp_path / "out")
    assert (
        done.finished
        and done.recipe.design.without == ("feedback",)
        and done.weights["depths.0.scn.mean"].any()
    )


def test_a_bare_name_exports_an_untrained_bundle_with_the_proposals_asked_for(command, tmp_path):
    options = ["--backbone", "light", "--without", "all", "--proposals", 5, "--size", "96x96"]
    done = command("edge-export", "prior-rcnn", *options, "--out", "bare")
    assert done.returncode == 0 and "untrained" in done.stderr, done.stderr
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
