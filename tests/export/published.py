"""The tests that each published model must pass. Each has a file of its own, so workers share the load."""

import itertools
from contextlib import closing

import numpy as np
import onnx
import pytest
import timm
import torch
from torchvision.ops import box_iou

import edge_runtime
from edge_export.bundling import export_bundle
from edge_export.catalog import model_kind
from edge_export.checkpoint import Recipe
from edge_export.design import Design
from edge_export.graphs import bundle_graph
from edge_export.papers import PAPERS
from edge_export.reference import outputs_for
from edge_export.to_onnx import OPSET
from edge_export.training.loop import Trainer
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.engines.check import Gap, gap
from edge_runtime.engines.selection import open_engine
from edge_runtime.engines.tensorrt_build import build_plan
from tests import drawn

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
    return (128, 96) if name.endswith("rcnn") else model_kind(name).input_size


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


def exported_outputs(bundle, images):
    with closing(open_engine(bundle, "onnxruntime")) as engine:
        return [engine.run(image) for image in images]


_create_model = timm.create_model


def _shallow_model(name, pretrained):
    """One block a stage. The others only repeat its operators, and are most of the time of an export."""
    model = _create_model(name, pretrained=pretrained)
    for stage in model.blocks[2:]:
        del stage[1:]
    return model


class Published:
    """Light and on two drawn pictures, the model is trained and exported once for all its tests."""

    name: str
    steps: int
    design = Design("light")

    @classmethod
    def fit(cls, checkpoint, patch):
        """What comes after the steps."""

    @pytest.fixture(scope="class")
    @classmethod
    def learnt(cls, tmp_path_factory):
        folder, size = tmp_path_factory.mktemp(cls.name), size_for(cls.name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("timm.create_model", _shallow_model)
            trainer, run = trainer_for(cls.name, cls.steps, cls.design)
            list(run(folder / "weights"))
            checkpoint = trainer.checkpoint()
            cls.fit(checkpoint, patch)
            # A model that knows two pictures is erratic on any other, so FP16 is checked on one of those.
            patch.setattr(
                "edge_export.half_check.reference_image", lambda _: TwoStrings(size).items[0]["image"]
            )
            export_bundle(checkpoint, folder / "bundle", size, None)
            yield open_bundle(folder / "bundle")

    def test_onnx_equals_torch(self, learnt):
        image = TwoStrings(size_for(self.name)).items[0]["image"]
        [found] = exported_outputs(learnt, [image])
        assert gap(outputs_for(bundle_graph(learnt, torch.float32), image), found).within(Gap(0.03, 0.03))

    def test_the_graph_is_static_with_fp32_geometry_and_no_paths(self, learnt):
        content = (learnt.folder / "fp16.onnx").read_bytes()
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
        assert {kind for op, kind in types if op in ("Exp", "TopK", "Softmax", "Div")} == {
            onnx.TensorProto.FLOAT
        }

    def test_tensorrt_builds_the_graph(self, learnt):
        trt = pytest.importorskip("tensorrt_rtx")
        graph = (learnt.folder / "fp16.onnx").read_bytes()
        assert len(build_plan(trt, graph)[0]) > len(graph) / 2


class Detector(Published):
    def test_it_learns_two_pictures_and_runs(self, learnt, tmp_path):
        items = TwoStrings(size_for(self.name)).items
        for item, found in zip(items, exported_outputs(learnt, [i["image"] for i in items]), strict=True):
            _, *box, angle, width = item["objects"][0]
            assert box_iou(torch.tensor(found["boxes"][:1]), torch.tensor([box])) > 0.5
            assert found["axes"][0, :2] @ [np.cos(2 * angle), np.sin(2 * angle)] > 0.8
            assert 0.5 < found["axes"][0, 2] / width < 2
            assert (np.diff(found["scores"]) <= 0).all() and found["labels"].dtype == np.int32
        photo = drawn.write_photo(tmp_path / "string.png", items[1]["image"])
        [result] = edge_runtime.inspect(photo, detector=learnt.folder, confidence=0.2)
        assert result.objects[0].label == "insulator"


class TwoStage(Detector):
    design = Design("light", proposals=12)

    def test_padded_proposals_change_nothing(self, learnt):
        graph = bundle_graph(learnt, torch.float32)
        maps = graph.network(torch.from_numpy(TwoStrings(size_for(self.name)).items[0]["image"])[None])
        regions = graph.regions(maps)[0]
        alone = graph.judge(maps, regions[:, :10], torch.ones(1, 10, dtype=torch.bool))
        padded = graph.judge(maps, regions, torch.arange(self.design.proposals)[None] < 10)
        torch.testing.assert_close([column[:10] for column in padded], list(alone), atol=1e-3, rtol=0)
        assert not padded[1][10:].any()
