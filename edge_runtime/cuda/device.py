"""The GPU, through its primary context: the one that PyTorch, CuPy and pycuda.autoprimaryctx use too."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

from cuda.bindings import driver

from edge_runtime.errors import BackendError


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    status, *values = function(*arguments)
    if status:
        remedy = "Close other GPU programs." if "MEMORY" in status.name else "Run edge-doctor."
        raise BackendError(f"CUDA's {function.__name__} failed with {status.name}. {remedy}")
    return values[0] if values else None


class Gpu:
    """A context is current on one thread at a time, so every CUDA call is made inside `with gpu:`.

    That leaves the thread's own context, if the caller has one, as it was.
    """

    def __init__(self) -> None:
        try:
            call(driver.cuInit, 0)
            device = call(driver.cuDeviceGet, 0)
        except (RuntimeError, BackendError) as error:  # RuntimeError: there is no driver library
            raise BackendError(
                "No NVIDIA GPU with a working driver was found. Check with nvidia-smi."
            ) from error
        self.name: str = call(driver.cuDeviceGetName, 128, device).partition(b"\0")[0].decode()
        self.driver_version: int = call(driver.cuDriverGetVersion)
        names = driver.CUdevice_attribute
        major, minor = (
            call(driver.cuDeviceGetAttribute, attribute, device)
            for attribute in (
                names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.architecture = f"sm_{major}{minor}"
        self.context = call(driver.cuDevicePrimaryCtxRetain, device)  # for the life of the process

    def __enter__(self) -> "Gpu":
        call(driver.cuCtxPushCurrent, self.context)
        return self

    def __exit__(self, *error: object) -> None:
        driver.cuCtxPopCurrent()

    def new_stream(self, owner: ExitStack) -> Any:
        stream = call(driver.cuStreamCreate, int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        owner.callback(driver.cuStreamDestroy, stream)
        return stream

    def new_event(self, owner: ExitStack) -> Any:
        """Waiting for it sleeps; spinning would take a core from the decoder."""
        event = call(driver.cuEventCreate, int(driver.CUevent_flags.CU_EVENT_BLOCKING_SYNC))
        owner.callback(driver.cuEventDestroy, event)
        return event

    def release(self, owner: ExitStack) -> None:
        with self:
            owner.close()


@cache
def the_gpu() -> Gpu:
    """The first that CUDA_VISIBLE_DEVICES shows."""
    return Gpu()
