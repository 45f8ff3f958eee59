"""The one builder, for TensorRT 10.3 to 11 and TensorRT-RTX. It needs no torch."""

import logging
import time
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from edge_runtime.errors import BackendError

WORKSPACE_BYTES = 1 << 30  # a Jetson's GPU shares its memory with everything else
_REPORT_EVERY_S = 10.0
_log = logging.getLogger(__name__)


def import_tensorrt() -> Any:
    trt: Any = import_module("tensorrt" if find_spec("tensorrt") else "tensorrt_rtx")
    version = tuple(int(part) for part in trt.__version__.split(".")[:2])
    if trt.__name__ == "tensorrt" and version < (10, 3):
        raise BackendError(
            f"TensorRT {trt.__version__} is too old. Install 10.3 or later (JetPack 6.1 or later)."
        )
    return trt


@cache
def logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


def build_plan(trt: Any, graph: bytes, timings: bytes = b"") -> tuple[bytes, bytes]:
    """The plan, and the timing cache that shortens the next build.

    The network is strongly typed, so the graph's own types decide what runs in FP16 or INT8.
    """
    builder = trt.Builder(logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(graph):
        causes = "; ".join(problem.desc() for problem in map(parser.get_error, range(parser.num_errors)))
        raise BackendError(f"TensorRT cannot parse the graph ({causes}). Export the model again.")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    config.progress_monitor = monitor = _monitor(trt)
    # TensorRT-RTX times nothing while it builds.
    measured = None if trt.__name__ == "tensorrt_rtx" else config.create_timing_cache(timings)
    if measured is not None:
        config.set_timing_cache(measured, False)
    plan = builder.build_serialized_network(network, config)
    if monitor.interrupted:
        raise KeyboardInterrupt
    if plan is None:
        raise BackendError("TensorRT could not build the engine. Its log above has the cause.")
    return bytes(plan), b"" if measured is None else bytes(measured.serialize())


def _monitor(trt: Any) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        """Reports now and then, as lines that a service's log can hold, and lets Ctrl-C end the build."""

        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self.interrupted, self._steps, self._reported = False, dict[str, int](), time.monotonic()

        def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
            self._steps[phase] = steps

        def step_complete(self, phase: str, step: int) -> bool:
            try:
                if time.monotonic() - self._reported >= _REPORT_EVERY_S:
                    self._reported = time.monotonic()
                    _log.info("%s: step %d of %d", phase, step + 1, self._steps[phase])
            except KeyboardInterrupt:
                self.interrupted = True
            return not self.interrupted

        def phase_finish(self, phase: str) -> None:
            self._steps.pop(phase, None)

    return Monitor()
