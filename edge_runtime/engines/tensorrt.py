"""TensorRT FP16 on an NVIDIA GPU, through the CUDA driver's primary context."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from edge_runtime.engines.engine import Arrays, Backend
from edge_runtime.engines.tensorrt_build import cached_plan, import_tensorrt
from edge_runtime.errors import BackendError

# A CUDA context is current on one thread, so every call of every engine is made on this one.
_gpu_thread = ThreadPoolExecutor(1, "edge-gpu")


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    status, *values = function(*arguments)
    if int(status) != 0:
        raise BackendError(f"CUDA's {function.__name__} failed with {status.name}.")
    return values[0] if values else None


@cache
def _logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


@dataclass(frozen=True)
class _Tensor:
    host: NDArray[Any]  # pinned
    device: int


class _Runner:
    lanes = 1

    def __init__(self, graph: bytes, precision: str) -> None:
        self._held = ExitStack()
        self._inputs: dict[str, _Tensor] = {}
        self._outputs: dict[str, _Tensor] = {}
        self._objects: list[Any] = []  # runtime, engine, execution context; each needs the one before
        try:
            self.device: str = _gpu_thread.submit(self._open, graph).result()
        except BaseException:
            self.close()
            raise

    def _open(self, graph: bytes) -> str:
        name = self._claim_gpu()
        trt = import_tensorrt()
        plan = cached_plan(
            trt, _logger(trt), graph, f"{name} (CUDA driver {_call(driver.cuDriverGetVersion)})"
        )
        self._held.callback(self._drop_objects)
        self._keep(trt.Runtime(_logger(trt)), "start")
        self._keep(self._objects[-1].deserialize_cuda_engine(plan), "load the engine")
        self._keep(self._objects[-1].create_execution_context(), "make an execution context")
        self._stream = _call(driver.cuStreamCreate, int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self._held.callback(driver.cuStreamDestroy, self._stream)
        engine, context = self._objects[1:]
        for tensor_name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            dtype = np.dtype(trt.nptype(engine.get_tensor_dtype(tensor_name)))
            tensor = self._allocate(tuple(engine.get_tensor_shape(tensor_name)), dtype)
            is_input = engine.get_tensor_mode(tensor_name) == trt.TensorIOMode.INPUT
            (self._inputs if is_input else self._outputs)[tensor_name] = tensor
            context.set_tensor_address(tensor_name, tensor.device)
        return name

    def _claim_gpu(self) -> str:
        try:
            _call(driver.cuInit, 0)
        except (RuntimeError, BackendError) as error:  # RuntimeError: there is no driver library
            raise BackendError(
                "No NVIDIA GPU with a working driver was found. Check with nvidia-smi."
            ) from error
        gpu = _call(driver.cuDeviceGet, 0)
        context = _call(driver.cuDevicePrimaryCtxRetain, gpu)
        self._held.callback(driver.cuDevicePrimaryCtxRelease, gpu)
        _call(driver.cuCtxSetCurrent, context)
        return str(_call(driver.cuDeviceGetName, 128, gpu).partition(b"\0")[0].decode())

    def _keep(self, made: Any, action: str) -> None:
        if made is None:
            raise BackendError(f"TensorRT could not {action}. Its log above has the cause.")
        self._objects.append(made)

    def _drop_objects(self) -> None:
        while self._objects:
            self._objects.pop()

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> _Tensor:
        size = int(np.prod(shape)) * dtype.itemsize
        host = int(_call(driver.cuMemAllocHost, size))
        self._held.callback(driver.cuMemFreeHost, host)
        device = int(_call(driver.cuMemAlloc, size))
        self._held.callback(driver.cuMemFree, device)
        return _Tensor(
            np.frombuffer(memoryview((ctypes.c_byte * size).from_address(host)), dtype).reshape(shape), device
        )

    def run(self, inputs: Arrays) -> Arrays:
        return _gpu_thread.submit(self._run, inputs).result()

    def _run(self, inputs: Arrays) -> Arrays:
        for name, tensor in self._inputs.items():
            tensor.host[...] = inputs[name]
            _call(
                driver.cuMemcpyHtoDAsync,
                tensor.device,
                tensor.host.ctypes.data,
                tensor.host.nbytes,
                self._stream,
            )
        if not self._objects[-1].execute_async_v3(int(self._stream)):
            raise BackendError("TensorRT could not run the engine. Its log above has the cause.")
        for tensor in self._outputs.values():
            _call(
                driver.cuMemcpyDtoHAsync,
                tensor.host.ctypes.data,
                tensor.device,
                tensor.host.nbytes,
                self._stream,
            )
        _call(driver.cuStreamSynchronize, self._stream)
        return {name: tensor.host.copy() for name, tensor in self._outputs.items()}

    def close(self) -> None:
        self._inputs, self._outputs = {}, {}
        _gpu_thread.submit(self._held.close).result()


BACKEND = Backend("tensorrt", ("fp16",), lambda: ("fp16",), _Runner)
