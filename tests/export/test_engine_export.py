import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from edge_export import to_engine
from edge_export.data.prepare import validation_labels
from edge_export.graphs import bundle_graph
from edge_export.half_check import require_half_is_close
from edge_runtime.bundles.bundle import SHIPPED_NAMES, open_bundle
from edge_runtime.engines.check import require_right
from edge_runtime.engines.selection import has_gpu, open_engine
from edge_runtime.errors import BundleError, EdgeError
from tests.cuda.conftest import _grid, fake  # noqa: F401


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_fp16_passes_and_weights_that_overflow_it_are_refused(name, labelled, caplog):
    bundle = open_bundle(name)
    full, half = (bundle_graph(bundle, dtype) for dtype in (torch.float32, torch.float16))
    validation = validation_labels(labelled, bundle.manifest)
    with caplog.at_level("INFO"):
        require_half_is_close(full, half, bundle.manifest, validation)
    assert "of FP32, on 3 validation photos" in caplog.text
    for graph in (full, half):  # the same function in FP32
        first, second = [layer for layer in graph.modules() if isinstance(layer, torch.nn.Conv2d)][:2]
        first.weight *= 2e4
        first.bias *= 2e4
        second.weight /= 2e4
    with pytest.raises(BundleError, match="FP16 is off FP32"):
        require_half_is_close(full, half, bundle.manifest, validation)


@pytest.mark.parametrize("name", SHIPPED_NAMES)
@pytest.mark.parametrize("graph", ["int8", "int8-gpu"])
def test_the_shipped_int8_graphs_pass_the_reference_check(name, graph):
    bundle = open_bundle(name)
    bundle.manifest.graphs["int8"] = bundle.manifest.graphs[graph]
    with closing(open_engine(bundle, "openvino", "int8")) as engine:
        require_right(engine, bundle)
        assert engine.graph.name == f"{graph}.onnx"


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_an_engine_is_refused_before_the_export_where_there_is_no_gpu(invoke, tmp_path):
    with pytest.raises(EdgeError, match="build there with edge-doctor"):
        invoke("export", "compact", "--out", "mine", "--engine")
    assert not (tmp_path / "mine").exists()


@pytest.mark.parametrize("via", ["onnx", "torch-tensorrt"])
def test_an_exported_engine_is_the_one_that_a_run_then_loads(fake, monkeypatch, via):  # noqa: F811
    bundle = open_bundle("compact-state")

    def convert(program, arg_inputs, *, output_binding_names, workspace_size, timing_cache_path):
        assert program.graph_signature.user_inputs == ("images",) and output_binding_names == "maps"
        assert program.module()(*arg_inputs).dtype == torch.float32
        return bundle.read(bundle.manifest.graphs["fp16"])

    dynamo = SimpleNamespace(convert_exported_program_to_serialized_trt_engine=convert)
    monkeypatch.setitem(sys.modules, "torch_tensorrt", SimpleNamespace(dynamo=dynamo))
    monkeypatch.setattr(
        "edge_export.torch_engine.cuda_module", lambda it: bundle_graph(it.bundle, torch.float32)
    )
    to_engine.build_engine(bundle, via, "fp16").close()
    with closing(open_engine(bundle, "tensorrt")) as engine:
        assert np.isfinite(engine.run(np.zeros((96, 320, 3), np.uint8))["maps"]).all()
    assert len(fake.trt.builds) == (via == "onnx")
