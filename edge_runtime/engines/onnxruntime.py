"""ONNX Runtime on the CPU."""

import onnxruntime

from edge_runtime.engines.engine import Arrays, Backend
from edge_runtime.engines.host import HostEngine, cpu_lanes
from edge_runtime.errors import BackendError
from edge_runtime.processor import cores, cpu_name


class _Runner:
    def __init__(self, graph: bytes) -> None:
        self.lanes, self.device = cpu_lanes(), cpu_name()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = cores() - self.lanes + 1  # each lane's own thread works too
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise BackendError(f"ONNX Runtime cannot load the graph: {error}") from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._outputs, self._session.run(self._outputs, dict(inputs)), strict=True))

    def close(self) -> None:
        self._session = None


BACKEND = Backend({"fp32": "fp16"}, lambda: ("fp32",), lambda it: HostEngine(it, _Runner(it.read())))
