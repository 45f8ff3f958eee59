"""The one interface to every back end. It knows nothing about detection."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import File, Graph, Manifest
from edge_runtime.canvas import Canvas, Origin, WholeCanvas
from edge_runtime.frame import GREY, UNCHANGED, Image, Picture, Pixels, Size

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Answer:
    outputs: Arrays  # the caller's own
    seconds: float


class Call(Protocol):
    def result(self) -> Answer:
        """Blocks until the call has finished."""

    def done(self) -> bool:
        """Whether `result` is known not to block."""


@dataclass(frozen=True)
class Choice:
    """What an engine runs."""

    bundle: Bundle[Manifest]
    backend: str
    precision: str
    graph: File

    def read(self) -> bytes:
        return self.bundle.read(self.graph)


class Engine(ABC):
    """A window of a canvas in, named arrays out, with more than one call in flight."""

    on_gpu: ClassVar[bool]

    def __init__(self, choice: Choice, device: str, in_flight: int) -> None:
        self.backend, self.precision, self.graph = choice.backend, choice.precision, choice.graph
        self.device, self._in_flight = device, in_flight  # that many calls keep it busy
        self.input_size: Size = choice.bundle.manifest.input_size

    @abstractmethod
    def take(self, picture: Pixels) -> Pixels:
        """The picture, where this engine reads it. Canvases made of the result share that one copy."""

    @abstractmethod
    def submit(self, canvas: Canvas, origin: Origin = (0, 0)) -> Call: ...

    @abstractmethod
    def close(self) -> None: ...

    def run(self, image: Image) -> Arrays:
        return self.submit(self._canvas(image)).result().outputs

    def rate(self, seconds: float) -> float:
        """Calls per second when it is kept busy, timed for about `seconds`."""
        canvas = self._canvas(np.full((*self.input_size[::-1], 3), GREY, np.uint8))
        start, calls = time.perf_counter(), 0
        while calls == 0 or time.perf_counter() - start < seconds:
            calls += len([call.result() for call in [self.submit(canvas) for _ in range(self._in_flight)]])
        return calls / (time.perf_counter() - start)

    def _canvas(self, image: Image) -> Canvas:
        picture = self.take(Picture([image], UNCHANGED))
        return WholeCanvas(picture, picture.size)


@dataclass(frozen=True)
class Backend:
    graphs: Mapping[str, Graph]  # the precisions that it can run, and the graph for each
    preferred: Callable[[], tuple[str, ...]]  # the precisions worth choosing on this machine, fastest first
    load: Callable[[Choice], Engine]
