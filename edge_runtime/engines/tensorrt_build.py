"""Builds TensorRT engines from ONNX, and keeps them. For TensorRT 10.3 to 11, and TensorRT-RTX."""

import hashlib
import logging
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edge_runtime.engines.engine import cache_folder
from edge_runtime.errors import BackendError
from edge_runtime.files import write_atomically

_WORKSPACE_BYTES = 1 << 30  # a Jetson's GPU shares its memory with everything else
_DIGEST_BYTES = 32
_log = logging.getLogger(__name__)


def import_tensorrt() -> Any:
    trt: Any = import_module("tensorrt" if find_spec("tensorrt") else "tensorrt_rtx")
    version = tuple(int(part) for part in trt.__version__.split(".")[:2])
    if trt.__name__ == "tensorrt" and version < (10, 3):
        raise BackendError(
            f"TensorRT {trt.__version__} is too old. Install 10.3 or later (JetPack 6.1 or later)."
        )
    return trt


def build_plan(trt: Any, logger: Any, graph: bytes) -> bytes:
    """The network is strongly typed, so the graph's own types decide what runs in FP16."""
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(graph):
        causes = "; ".join(parser.get_error(i).desc() for i in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot parse the graph ({causes}). Export the model again.")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError("TensorRT could not build the engine. Its log above has the cause.")
    return bytes(plan)


def cached_plan(trt: Any, logger: Any, graph: bytes, gpu: str) -> bytes:
    """A plan fits only its graph, TensorRT and GPU. Any other, or a damaged one, is never loaded."""
    path = _plan_path(graph, f"{trt.__name__} {trt.__version__} {gpu}")
    if path.is_file():
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    _log.info("Building a TensorRT engine for %s. This is done once, and can take minutes.", gpu)
    plan = build_plan(trt, logger, graph)
    try:
        write_atomically(path, hashlib.sha256(plan).digest() + plan)
    except OSError as error:
        _log.warning("The engine cannot be kept (%s). Set EDGE_RUNTIME_CACHE to a writable folder.", error)
    return plan


def _plan_path(graph: bytes, target: str) -> Path:
    return cache_folder() / "tensorrt" / f"{hashlib.sha256(target.encode() + graph).hexdigest()[:32]}.plan"
