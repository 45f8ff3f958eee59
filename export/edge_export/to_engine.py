"""Builds a bundle's TensorRT engine for this machine's GPU, from its ONNX graph or straight from PyTorch."""

from importlib import import_module
from importlib.util import find_spec
from typing import Literal

import torch

from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import Manifest
from edge_runtime.engines.engine import Choice, Engine
from edge_runtime.engines.plans import cache_folder
from edge_runtime.engines.selection import CANDIDATES, choose, has_gpu, open_engine
from edge_runtime.engines.tensorrt_build import WORKSPACE_BYTES
from edge_runtime.errors import BackendError

Route = Literal["onnx", "torch-tensorrt"]


def require_builder(via: Route) -> None:
    """So that an export fails before its work, and not after."""
    if not CANDIDATES["tensorrt"].installed:
        raise BackendError(f"--engine needs TensorRT. Run: {CANDIDATES['tensorrt'].install}")
    if via == "torch-tensorrt" and not find_spec("torch_tensorrt"):
        raise BackendError('--via torch-tensorrt needs that library. Run: pip install ".[torch-tensorrt]"')
    if not has_gpu():
        raise BackendError(
            "--engine needs the NVIDIA GPU that will run it. Leave it out, copy the bundle to that "
            "machine, and build there with edge-doctor."
        )


def build_engine(bundle: Bundle[Manifest], via: Route, precision: str) -> Engine:
    """The engine is checked against the bundle's reference outputs, and kept for edge-run."""
    if via == "onnx":
        return open_engine(bundle, "tensorrt", precision)
    from edge_runtime.engines.tensorrt import adopt_plan

    choice = choose(bundle, "tensorrt", precision)[1]
    return adopt_plan(choice, _convert(choice))


def _convert(choice: Choice) -> bytes:
    from edge_export import torch_engine

    graph = torch_engine.cuda_module(choice)
    device = next(graph.parameters()).device
    images = torch.zeros(1, *choice.bundle.manifest.input_size[::-1], 3, dtype=torch.uint8, device=device)
    cache_folder().mkdir(parents=True, exist_ok=True)
    try:
        plan = import_module("torch_tensorrt").dynamo.convert_exported_program_to_serialized_trt_engine(
            torch.export.export(graph, (images,)),
            arg_inputs=[images],
            output_binding_names=graph.outputs if len(graph.outputs) > 1 else graph.outputs[0],
            workspace_size=WORKSPACE_BYTES,
            timing_cache_path=str(cache_folder() / "torch-tensorrt.timings"),
        )
    except Exception as error:  # its errors share no narrower base
        raise BackendError(f"torch-tensorrt cannot convert the model ({error}). Leave out --via.") from error
    return bytes(plan)
