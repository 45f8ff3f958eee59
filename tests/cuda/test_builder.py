"""Real builds by TensorRT-RTX, which needs no GPU for them."""

import logging

import pytest

from edge_runtime.bundles.bundle import SHIPPED_NAMES, open_bundle
from edge_runtime.engines import tensorrt_build
from edge_runtime.errors import BackendError

trt = pytest.importorskip("tensorrt_rtx", reason="needs the tensorrt extra")


@pytest.mark.parametrize("graph", ["fp16", "int8-gpu"])
@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_every_shipped_graph_for_the_gpu_builds_with_progress(name, graph, monkeypatch, caplog):
    monkeypatch.setattr(tensorrt_build, "_REPORT_EVERY_S", 0)
    bundle = open_bundle(name)
    with caplog.at_level(logging.INFO):
        plan, _ = tensorrt_build.build_plan(trt, bundle.read(bundle.manifest.graphs[graph]))
    assert len(plan) > 200_000 and "step 1 of" in caplog.text


def test_a_graph_that_cannot_be_parsed_is_an_error():
    with pytest.raises(BackendError, match="cannot parse"):
        tensorrt_build.build_plan(trt, b"not a graph")
