"""TensorRT on an NVIDIA GPU."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge_runtime.cuda.device import the_gpu
from edge_runtime.cuda.kernel import load_kernel
from edge_runtime.engines.engine import Backend, Choice, Engine
from edge_runtime.engines.gpu import GpuEngine
from edge_runtime.engines.plans import Plans
from edge_runtime.engines.tensorrt_build import build_plan, import_tensorrt, logger
from edge_runtime.errors import BackendError

_log = logging.getLogger(__name__)


class _Network:
    def __init__(self, trt: Any, plan: bytes) -> None:
        self._runtime = trt.Runtime(logger(trt))
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._execution: Any = None if self._engine is None else self._engine.create_execution_context()
        if self._execution is None:
            self.close()
            raise BackendError("TensorRT could not load the engine. Its log above has the cause.")
        engine = self._engine
        self.outputs = {
            name: (tuple(engine.get_tensor_shape(name)), np.dtype(trt.nptype(engine.get_tensor_dtype(name))))
            for name in map(engine.get_tensor_name, range(engine.num_io_tensors))
            if engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT
        }

    def bind(self, addresses: Mapping[str, int]) -> None:
        for name, address in addresses.items():
            if not self._execution.set_tensor_address(name, address):
                raise BackendError(f"The TensorRT engine has no tensor {name}. Export the model again.")

    def enqueue(self, stream: int) -> None:
        if not self._execution.execute_async_v3(stream):
            raise BackendError("TensorRT could not run the engine. Its log above has the cause.")

    def close(self) -> None:
        self._execution = None  # each needs the next
        self._engine = None
        self._runtime = None


def _plans() -> Plans:
    trt, gpu = import_tensorrt(), the_gpu()
    return Plans(f"{trt.__name__} {trt.__version__} {gpu.name} {gpu.architecture} {gpu.driver_version}")


def _start(choice: Choice, plan: bytes) -> Engine:
    with the_gpu():
        return GpuEngine(choice, _Network(import_tensorrt(), plan))


def adopt_plan(choice: Choice, plan: bytes) -> Engine:
    """Checks a new plan, and only then keeps it for later runs."""
    engine = _start(choice, plan)
    _plans().keep(choice, plan)
    return engine


def _load(choice: Choice) -> Engine:
    gpu, plans = the_gpu(), _plans()
    load_kernel(gpu)  # fails now rather than after the build
    if stored := plans.find(choice):
        try:
            return _start(choice, stored)
        except BackendError as error:
            _log.warning("The kept engine is built again. %s", str(error))
    _log.info(
        "Building %s for %s. This is done once, and can take minutes.", choice.bundle.manifest.name, gpu.name
    )
    with gpu:
        plan, timings = build_plan(import_tensorrt(), choice.read(), plans.timings())
    engine = adopt_plan(choice, plan)
    plans.keep_timings(timings)  # those behind a wrong engine would choose the same kernels again
    return engine


BACKEND = Backend({"fp16": "fp16", "int8": "int8-gpu"}, lambda: ("fp16",), _load)
