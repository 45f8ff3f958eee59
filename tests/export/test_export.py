import json

import onnx
import pytest
import torch

from edge_export.defaults import DEFAULTS
from edge_export.graphs import bundle_graph
from edge_export.to_onnx import OPSET
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.engines.selection import open_engine
from edge_runtime.errors import OutputError
from tests import drawn
from tests.runtime.test_axes import plain  # noqa: F401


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
def test_train_export_run(invoke, command, labelled, flight, tmp_path, monkeypatch, plain, name, option):  # noqa: F811
    monkeypatch.setattr("edge_export.quantising._CALIBRATION_SAMPLES", 16)
    train = ["train", name, "--data", labelled, "--out", "mine.safetensors", "--batch", 4, "--rate", 1e-5]
    assert "step 2/2" in invoke(*train, "--init", name, "--steps", 2)
    with pytest.raises(OutputError, match=r"holds another run \(steps 2\)"):
        invoke(*train, "--steps", 3)
    quantise = ["--data", plain] if name == "compact-state" else []
    log = invoke("export", "mine.safetensors", "--out", "mine", *quantise)
    assert ("on 3 validation photos" in log) == bool(quantise)
    assert (tmp_path / "mine/int8.onnx").exists() == bool(quantise)
    assert command("edge-run", "--video", flight, option, "mine", "--out", "run").returncode == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["assets"]["missing_cap"] == 1


def test_export_never_overwrites(command, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = command("edge-export", "compact", "--out", tmp_path)
    assert done.returncode == 1 and "already exists" in done.stderr


def test_the_training_command_is_installed(command):
    assert "--steps" in command("edge-train", "--help").stdout
