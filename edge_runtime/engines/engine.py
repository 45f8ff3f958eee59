"""The one interface to every back end. It knows nothing about detection."""

import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import platformdirs
from numpy.typing import NDArray

from edge_runtime.bundles.manifest import Graph
from edge_runtime.processor import cores

Arrays = Mapping[str, NDArray[Any]]
GRAPH_OF: dict[str, Graph] = {"fp32": "fp16", "fp16": "fp16", "int8": "int8"}  # CPUs widen the FP16 graph


class Runner(Protocol):
    """A loaded graph. `run` is called from up to `lanes` threads at once."""

    device: str
    lanes: int

    def run(self, inputs: Arrays) -> Arrays:
        """Block until finished. The caller owns the returned arrays."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Backend:
    name: str
    precisions: tuple[str, ...]  # all that it can run
    preferred: Callable[[], tuple[str, ...]]  # those worth choosing on this machine, fastest first
    load: Callable[[bytes, str], Runner]  # from an ONNX graph and a precision


@dataclass(frozen=True)
class Answer:
    outputs: Arrays
    seconds: float


class Engine:
    """Named arrays in, named arrays out, with more than one call in flight."""

    def __init__(self, runner: Runner, backend: str, precision: str) -> None:
        self.backend, self.precision, self.device, self.lanes = (
            backend,
            precision,
            runner.device,
            runner.lanes,
        )
        self._runner = runner
        self._threads = ThreadPoolExecutor(runner.lanes, f"edge-{backend}")

    def submit(self, inputs: Arrays) -> Future[Answer]:
        return self._threads.submit(self._answer, inputs)

    def _answer(self, inputs: Arrays) -> Answer:
        start = time.perf_counter()
        return Answer(self._runner.run(inputs), time.perf_counter() - start)

    def rate(self, inputs: Arrays, seconds: float) -> float:
        """Calls per second with every lane busy, timed for about `seconds`."""
        start, calls = time.perf_counter(), 0
        while calls == 0 or time.perf_counter() - start < seconds:
            calls += len([call.result() for call in [self.submit(inputs) for _ in range(2 * self.lanes)]])
        return calls / (time.perf_counter() - start)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._runner.close()


def cpu_lanes() -> int:
    """Small networks use cores best side by side; past four, more lanes only add memory."""
    return min(cores(), 4)


def cache_folder() -> Path:
    return Path(os.environ.get("EDGE_RUNTIME_CACHE") or platformdirs.user_cache_path("edge-runtime"))
