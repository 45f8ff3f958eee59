"""OpenVINO on the CPU."""

import queue

import numpy as np
import openvino as ov

from edge_runtime.engines.engine import Arrays, Backend
from edge_runtime.engines.host import HostEngine, cpu_lanes
from edge_runtime.errors import BackendError
from edge_runtime.processor import has_int8_dot_product


class _Runner:
    def __init__(self, graph: bytes) -> None:
        self.lanes = cpu_lanes()
        # pybind11 sets numpy up on first use, and deadlocks if two lanes do so at once.
        _ = ov.Tensor(np.zeros(1, np.uint8), shared_memory=True).data
        core = ov.Core()
        self.device = str(core.get_property("CPU", "FULL_DEVICE_NAME")).strip()
        settings = {
            # Left alone, OpenVINO picks bf16 where it can, whose 8 bits cannot hold a box.
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "THROUGHPUT",
            "NUM_STREAMS": str(self.lanes),
            "ENABLE_CPU_PINNING": "NO",  # the decoder shares these cores
        }
        try:
            compiled = core.compile_model(core.read_model(graph), "CPU", settings)
        except RuntimeError as error:
            raise BackendError(f"OpenVINO cannot load the graph: {' '.join(str(error).split())}") from error
        self._outputs = {name: i for i, output in enumerate(compiled.outputs) for name in output.names}
        self._idle: queue.SimpleQueue[ov.InferRequest] = queue.SimpleQueue()
        for _ in range(self.lanes):
            self._idle.put(compiled.create_infer_request())

    def run(self, inputs: Arrays) -> Arrays:
        request = self._idle.get()
        try:
            # A blocking infer() would make the lanes take turns on one stream.
            request.start_async(dict(inputs), share_inputs=True)
            request.wait()
            return {name: request.get_output_tensor(i).data.copy() for name, i in self._outputs.items()}
        finally:
            self._idle.put(request)

    def close(self) -> None:
        self._idle = queue.SimpleQueue()


def _preferred() -> tuple[str, ...]:
    return ("int8", "fp32") if has_int8_dot_product() else ("fp32",)


BACKEND = Backend({"fp32": "fp16", "int8": "int8"}, _preferred, lambda it: HostEngine(it, _Runner(it.read())))
