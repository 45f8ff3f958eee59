"""Engines whose input is drawn by OpenCV, in host memory."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from edge_runtime.canvas import Canvas, Origin
from edge_runtime.engines.engine import Answer, Arrays, Call, Choice, Engine
from edge_runtime.frame import Pixels
from edge_runtime.processor import cores


class Runner(Protocol):
    """A loaded graph. `run` is called from up to `lanes` threads at once."""

    device: str
    lanes: int

    def run(self, inputs: Arrays) -> Arrays:
        """Block until finished. The caller owns the returned arrays."""

    def close(self) -> None: ...


class HostEngine(Engine):
    on_gpu = False

    def __init__(self, choice: Choice, runner: Runner) -> None:
        super().__init__(choice, runner.device, 2 * runner.lanes)
        self._runner = runner
        self._threads = ThreadPoolExecutor(runner.lanes, f"edge-{choice.backend}")

    def take(self, picture: Pixels) -> Pixels:
        return picture.on_host()

    def submit(self, canvas: Canvas, origin: Origin = (0, 0)) -> Call:
        return self._threads.submit(self._answer, {"images": canvas.window(origin, self.input_size)[None]})

    def _answer(self, inputs: Arrays) -> Answer:
        start = time.perf_counter()
        return Answer(self._runner.run(inputs), time.perf_counter() - start)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._runner.close()


def cpu_lanes() -> int:
    """Small networks use cores best side by side; past four, more lanes only add memory."""
    return min(cores(), 4)
