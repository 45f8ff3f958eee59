"""The steady loop: one captured graph draws the network's input and runs it."""

import logging
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Protocol

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from edge_runtime.canvas import Canvas, Origin
from edge_runtime.cuda.buffers import Buffer, Pool
from edge_runtime.cuda.device import call, the_gpu
from edge_runtime.cuda.kernel import JOB_BYTES, launch, load_kernel, pack_job
from edge_runtime.cuda.picture import DevicePicture
from edge_runtime.errors import BackendError
from edge_runtime.frame import Size

Shapes = Mapping[str, tuple[tuple[int, ...], np.dtype[Any]]]
_ALIGNMENT = 256
_log = logging.getLogger(__name__)


class Network(Protocol):
    """A model on the GPU, at fixed addresses. Every call is made with the GPU's context current."""

    @property
    def outputs(self) -> Shapes: ...

    def bind(self, addresses: Mapping[str, int]) -> None:
        """Takes the addresses of `images` and of each output."""

    def enqueue(self, stream: int) -> None:
        """Starts one pass, and neither waits nor allocates after the first."""

    def close(self) -> None: ...


class Replay:
    """Calls queue on one stream and share the network's memory; each has its own place on the host."""

    def __init__(self, network: Network, size: Size) -> None:
        self._gpu, self._lock = the_gpu(), threading.Lock()
        self._network, self._size, self._graph, self._closed = network, size, None, False
        with self._gpu, ExitStack() as held:
            held.callback(network.close)
            self._kernel = load_kernel(self._gpu)
            self._offsets, self._end = _lay_out(network.outputs)
            self._memory = Buffer(self._gpu, self._end + size[0] * size[1] * 3)  # job, outputs, input
            held.callback(self._memory.close)
            self._slots = Pool(self._gpu)
            held.callback(self._slots.close)
            self._stream = self._gpu.new_stream(held)
            held.callback(driver.cuStreamSynchronize, self._stream)
            offsets = self._offsets | {"images": self._end}
            network.bind({name: self._memory.device + offset for name, offset in offsets.items()})
            self._capture(held)
            self._held = held.pop_all()

    @property
    def captured(self) -> bool:
        return self._graph is not None

    def _enqueue(self) -> None:
        launch(self._kernel, self._stream, self._memory.device, self._memory.device + self._end, self._size)
        self._network.enqueue(int(self._stream))

    def _capture(self, held: ExitStack) -> None:
        self._memory.host[:JOB_BYTES] = 0  # an empty canvas, which is drawn all grey
        call(driver.cuMemcpyHtoDAsync, self._memory.device, self._memory.pinned, JOB_BYTES, self._stream)
        self._enqueue()  # a first pass allocates, and chooses its kernels
        call(driver.cuStreamSynchronize, self._stream)
        # Relaxed, so that the caller's other threads may go on using CUDA meanwhile.
        call(
            driver.cuStreamBeginCapture,
            self._stream,
            driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED,
        )
        try:
            try:
                self._enqueue()
            finally:
                graph = call(driver.cuStreamEndCapture, self._stream)
                held.callback(driver.cuGraphDestroy, graph)
            self._graph = call(driver.cuGraphInstantiate, graph, 0)
            held.callback(driver.cuGraphExecDestroy, self._graph)
        except BackendError as error:
            _log.warning("The network runs without a CUDA graph, which is slower. %s", str(error))

    def start(self, picture: DevicePicture, canvas: Canvas, origin: Origin) -> Buffer:
        """Gives the slot to `finish`. The picture must be kept until then."""
        memory, stream = self._memory.device, self._stream
        with self._lock, self._gpu:
            if self._closed:  # a reader that was stuck in the caller's iterator can outlast its run
                raise BackendError("The engine is closed.")
            slot = self._slots.lend(self._end)
            pack_job(slot.host, picture.packed, canvas, origin)
            picture.wait_on(stream)
            call(driver.cuEventRecord, slot.started, stream)
            call(driver.cuMemcpyHtoDAsync, memory, slot.pinned, JOB_BYTES, stream)
            call(driver.cuGraphLaunch, self._graph, stream) if self.captured else self._enqueue()
            call(
                driver.cuMemcpyDtoHAsync,
                slot.pinned + JOB_BYTES,
                memory + JOB_BYTES,
                self._end - JOB_BYTES,
                stream,
            )
            call(driver.cuEventRecord, slot.done, stream)
        return slot

    def finish(self, slot: Buffer) -> tuple[dict[str, NDArray[Any]], float]:
        """The outputs, and the seconds that the GPU took."""
        with self._gpu:
            call(driver.cuEventSynchronize, slot.done)
            seconds = call(driver.cuEventElapsedTime, slot.started, slot.done) / 1000
        content = slot.host[: self._end].copy()
        self._slots.take_back(slot)
        outputs: dict[str, NDArray[Any]] = {
            name: np.ndarray(shape, dtype, content, self._offsets[name])
            for name, (shape, dtype) in self._network.outputs.items()
        }
        return outputs, seconds

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._gpu.release(self._held)


def _lay_out(outputs: Shapes) -> tuple[dict[str, int], int]:
    """Each output's offset behind the job, so that one copy brings them all back; and where they end."""
    offsets, end = {}, JOB_BYTES
    for name, (shape, dtype) in outputs.items():
        offsets[name] = end
        end += -(-int(np.prod(shape)) * dtype.itemsize // _ALIGNMENT) * _ALIGNMENT
    return offsets, end
