import json

import onnx
import pytest
import torch

from edge_export.defaults import DEFAULTS
from edge_export.graphs import bundle_graph
from edge_export.to_onnx import OPSET
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.engines.selection import open_engine
from tests import drawn


@pytest.mark.parametrize("name", DEFAULTS)
def test_the_shipped_graph_equals_torch_on_the_shipped_weights(name):
    bundle = open_bundle(name)
    width, height = bundle.manifest.input_size
    images = drawn.tower()[None, 110 : 110 + height, 130 : 130 + width].copy()
    with torch.no_grad():
        expected = bundle_graph(bundle, torch.float32)(torch.from_numpy(images))
    outputs = open_engine(bundle, "onnxruntime").run(images[0])
    if name == "compact":
        assert outputs["scores"] == pytest.approx(expected[1].numpy(), abs=0.01)
        assert abs(outputs["boxes"][:10] - expected[0][0].numpy()).max(1).min() < 1
    else:
        assert outputs["maps"] == pytest.approx(expected.numpy(), abs=0.02)


@pytest.mark.parametrize("name", DEFAULTS)
def test_the_shipped_graph_is_static_with_fp16_convolutions_and_fp32_geometry(name):
    model = onnx.shape_inference.infer_shapes(onnx.load(open_bundle(name).folder / "fp16.onnx"))
    values = {
        v.name: v.type.tensor_type for v in (*model.graph.value_info, *model.graph.input, *model.graph.output)
    }
    types = {(node.op_type, values[node.output[0]].elem_type) for node in model.graph.node}
    assert [opset.version for opset in model.opset_import] == [OPSET]
    assert all(dimension.dim_value for value in values.values() for dimension in value.shape.dim)
    assert {kind for op, kind in types if op == "Conv"} == {onnx.TensorProto.FLOAT16}
    assert {kind for op, kind in types if op in ("Exp", "TopK", "Sigmoid")} == {onnx.TensorProto.FLOAT}


@pytest.mark.parametrize(("name", "option"), [("compact", "--detector"), ("compact-state", "--classifier")])
def test_train_export_run(command, labelled, flight, tmp_path, name, option):
    train = [
        "edge-train",
        name,
        "--data",
        labelled,
        "--out",
        "mine.safetensors",
        "--init",
        name,
        "--batch",
        4,
        "--rate",
        1e-5,
    ]
    done = command(*train, "--steps", 2)
    assert done.returncode == 0 and "step 2/2" in done.stderr, done.stderr
    assert "holds another run (steps 2)" in command(*train, "--steps", 3).stderr
    quantise = ["--data", labelled] if name == "compact-state" else []
    done = command("edge-export", "mine.safetensors", "--out", "mine", *quantise)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "mine/int8.onnx").exists() == bool(quantise)
    assert command("edge-run", "--video", flight, option, "mine", "--out", "run").returncode == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["assets"]["missing_cap"] == 1


def test_export_never_overwrites(command, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = command("edge-export", "compact", "--out", tmp_path)
    assert done.returncode == 1 and "already exists" in done.stderr
