"""Compiles and launches draw.cu, and packs the job that it reads."""

import ctypes
import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver, nvrtc
from numpy.typing import NDArray

from edge_runtime.canvas import Canvas, Origin
from edge_runtime.cuda.device import Gpu, call
from edge_runtime.errors import BackendError
from edge_runtime.frame import Size

JOB_BYTES = 256  # rounded up, so that what follows a job is aligned as TensorRT needs
PICTURE, WINDOW = struct.Struct("=" + 3 * "Qqqii" + "12fi"), struct.Struct("=6fii")
_BLOCK = (32, 8)


class Channel(NamedTuple):
    """One colour component in device memory. Steps are in bytes."""

    first: int
    across: int
    down: int
    width: int
    height: int

    def turned(self, transpose: bool, flip_x: bool, flip_y: bool) -> "Channel":
        """The same memory, read in another order."""
        first, across, down, width, height = self
        if transpose:
            across, down, width, height = down, across, height, width
        if flip_x:
            first, across = first + across * (width - 1), -across
        if flip_y:
            first, down = first + down * (height - 1), -down
        return Channel(first, across, down, width, height)


def pack_picture(channels: Sequence[Channel], to_rgb: NDArray[np.float64], bits: int) -> bytes:
    return PICTURE.pack(*channels[0], *channels[1], *channels[2], *to_rgb.ravel().tolist(), bits)


def pack_job(job: NDArray[np.uint8], picture: bytes, canvas: Canvas, origin: Origin) -> None:
    (a, b, c), (d, e, f) = canvas.to_picture.tolist()
    x, y = origin
    window = WINDOW.pack(
        a, b, a * x + b * y + c, d, e, d * x + e * y + f, canvas.size[0] - x, canvas.size[1] - y
    )
    job.data[: PICTURE.size + WINDOW.size] = picture + window


def compile_kernel(architecture: str) -> bytes:
    try:
        source = Path(__file__).with_name("draw.cu").read_bytes()
        program = call(nvrtc.nvrtcCreateProgram, source, b"draw.cu", 0, [], [])
    except RuntimeError as error:  # there is no library
        raise BackendError(
            "NVRTC, CUDA's kernel compiler, is not installed. "
            'Run pip install ".[tensorrt]", or on a Jetson: sudo apt install nvidia-jetpack'
        ) from error
    try:
        if nvrtc.nvrtcCompileProgram(program, 1, [f"--gpu-architecture={architecture}".encode()])[0]:
            log = bytearray(call(nvrtc.nvrtcGetProgramLogSize, program))
            call(nvrtc.nvrtcGetProgramLog, program, log)
            raise BackendError(
                f"NVRTC cannot compile for {architecture} ({log[:-1].decode().strip()}). "
                "Install the CUDA release that belongs to this GPU."
            )
        binary = bytearray(call(nvrtc.nvrtcGetCUBINSize, program))
        call(nvrtc.nvrtcGetCUBIN, program, binary)
        return bytes(binary)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


@cache
def load_kernel(gpu: Gpu) -> Any:
    with gpu:
        module = call(driver.cuModuleLoadData, compile_kernel(gpu.architecture))
        return call(driver.cuModuleGetFunction, module, b"draw")


def launch(kernel: Any, stream: Any, job: int, window: int, size: Size) -> None:
    grid = (-(-side // threads) for side, threads in zip(size, _BLOCK, strict=True))
    arguments = (job, window, *size), (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_int)
    call(driver.cuLaunchKernel, kernel, *grid, 1, *_BLOCK, 1, 0, stream, arguments, 0)
