"""Pictures in device memory: uploaded from the host, decoded there, or lent by the caller."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import cv2
import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from edge_runtime.canvas import WholeCanvas
from edge_runtime.cuda.buffers import Pool
from edge_runtime.cuda.device import call, the_gpu
from edge_runtime.cuda.kernel import JOB_BYTES, Channel, launch, load_kernel, pack_job, pack_picture
from edge_runtime.errors import SourceError
from edge_runtime.frame import BGR_TO_RGB, UNCHANGED, Image, Picture, Size

DEFAULT_STREAM = 1  # CUDA's name for the stream of programs that name none


class DevicePicture:
    """`ready` is the event to wait for before reading it; `owner` keeps its memory alive."""

    def __init__(
        self, bus: "Bus", channels: Sequence[Channel], to_rgb: NDArray[np.float64], bits: int, owner: object
    ) -> None:
        self.size = (channels[0].width, channels[0].height)
        self.packed = pack_picture(channels, to_rgb, bits)
        self.ready: Any = None
        self._bus, self._owner = bus, owner
        self._host = owner if isinstance(owner, Picture) else None

    def scaled(self, size: Size) -> Image:
        return self._bus.download(self, size)

    def thumbnail(self, size: Size) -> Image:
        return np.asarray(cv2.cvtColor(self.scaled(size), cv2.COLOR_RGB2GRAY))

    def on_host(self) -> Picture:
        if self._host is None:
            self._host = Picture([self.scaled(self.size)], UNCHANGED)
        return self._host

    def wait_on(self, stream: Any) -> None:
        if self.ready is not None:
            call(driver.cuStreamWaitEvent, stream, self.ready, 0)


class Bus:
    """Moves pictures to and from the GPU, on streams of its own, so that copies overlap the networks."""

    def __init__(self) -> None:
        self._gpu = gpu = the_gpu()
        self._kernel = load_kernel(gpu)
        with gpu, ExitStack() as held:
            self._uploads, self._downloads = Pool(gpu), Pool(gpu)
            held.callback(self._uploads.close)
            held.callback(self._downloads.close)
            self._up, self._down = gpu.new_stream(held), gpu.new_stream(held)
            # Pictures refer to their bus, so it lasts as long as the last of them.
            weakref.finalize(self, gpu.release, held.pop_all()).atexit = False

    def upload(self, picture: Picture, lasting: bool = True) -> DevicePicture:
        """A picture that is not `lasting` may be overwritten once this returns."""
        buffer = self._uploads.lend(sum(plane.nbytes for plane in picture.planes))
        channels, used = [], 0
        with self._gpu:
            call(driver.cuEventSynchronize, buffer.done)  # its last picture may have been dropped unread
            for plane in picture.planes:
                pinned = buffer.host[used : used + plane.nbytes].view(plane.dtype).reshape(plane.shape)
                np.copyto(pinned, plane)
                channels += _channels(buffer.device + used, pinned.shape, pinned.strides)
                used += plane.nbytes
            call(driver.cuMemcpyHtoDAsync, buffer.device, buffer.pinned, used, self._up)
            call(driver.cuEventRecord, buffer.done, self._up)
        uploaded = DevicePicture(self, channels, picture.to_rgb, picture.bits, picture if lasting else None)
        uploaded.ready = buffer.done
        weakref.finalize(uploaded, self._uploads.take_back, buffer)
        return uploaded

    def download(self, picture: DevicePicture, size: Size) -> Image:
        length = size[0] * size[1] * 3
        buffer = self._downloads.lend(JOB_BYTES + length)
        pack_job(buffer.host, picture.packed, WholeCanvas(picture, size), (0, 0))
        with self._gpu:
            picture.wait_on(self._down)
            call(driver.cuMemcpyHtoDAsync, buffer.device, buffer.pinned, JOB_BYTES, self._down)
            window = buffer.device + JOB_BYTES
            launch(self._kernel, self._down, buffer.device, window, size)
            call(driver.cuMemcpyDtoHAsync, buffer.pinned + JOB_BYTES, window, length, self._down)
            call(driver.cuStreamSynchronize, self._down)
        image = buffer.host[JOB_BYTES : JOB_BYTES + length].reshape(size[1], size[0], 3).copy()
        self._downloads.take_back(buffer)
        return image

    def adopt(
        self,
        channels: Sequence[Channel],
        to_rgb: NDArray[np.float64],
        bits: int,
        owner: object,
        stream: int | None,
    ) -> DevicePicture:
        """Memory that someone else filled on `stream`; None is any stream."""
        with self._gpu:
            call(driver.cuCtxSynchronize) if stream is None else call(driver.cuStreamSynchronize, stream)
        return DevicePicture(self, channels, to_rgb, bits, owner)

    def borrow(self, array: Any) -> DevicePicture:
        """A uint8 BGR array [H, W, 3] with `__cuda_array_interface__`, in place."""
        interface: Mapping[str, Any] = array.__cuda_array_interface__
        address, shape = int(interface["data"][0]), interface["shape"]
        self._require_ours(address)
        channels = _channels(address, shape, interface.get("strides") or (3 * shape[1], 3, 1))
        # PyTorch names no stream, whichever it is still writing on.
        return self.adopt(channels, BGR_TO_RGB, 8, array, interface.get("stream"))

    def _require_ours(self, address: int) -> None:
        names = driver.CUpointer_attribute
        with self._gpu:
            unknown, device = driver.cuPointerGetAttribute(names.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address)
            pooled, context = driver.cuPointerGetAttribute(names.CU_POINTER_ATTRIBUTE_CONTEXT, address)
        if unknown or int(device) or (not pooled and int(context) not in (0, int(self._gpu.context))):
            raise SourceError(
                "A frame is not in the primary context of the first GPU. Choose the GPU with "
                "CUDA_VISIBLE_DEVICES; with pycuda, import pycuda.autoprimaryctx instead of autoinit."
            )


def _channels(address: int, shape: Sequence[int], strides: Sequence[int]) -> list[Channel]:
    """Of a plane [H, W] or [H, W, 3]."""
    firsts = [address + component * strides[2] for component in range(3)] if len(shape) == 3 else [address]
    return [Channel(first, strides[1], strides[0], shape[1], shape[0]) for first in firsts]
