"""Engines whose input is drawn on the GPU. TensorRT and PyTorch differ only in their `Network`."""

from edge_runtime.canvas import Canvas, Origin
from edge_runtime.cuda.device import the_gpu
from edge_runtime.cuda.picture import Bus, DevicePicture
from edge_runtime.cuda.replay import Network, Replay
from edge_runtime.engines.check import require_right
from edge_runtime.engines.engine import Answer, Call, Choice, Engine
from edge_runtime.frame import Pixels

_IN_FLIGHT = 4


class _Call:
    def __init__(self, replay: Replay, picture: DevicePicture, canvas: Canvas, origin: Origin) -> None:
        self._replay, self._picture = replay, picture  # the GPU reads the picture until the call has ended
        self._slot = replay.start(picture, canvas, origin)
        self._answer: Answer | None = None

    def result(self) -> Answer:
        if self._answer is None:
            self._answer = Answer(*self._replay.finish(self._slot))
        return self._answer

    def done(self) -> bool:
        return self._answer is not None


class GpuEngine(Engine):
    """It owns its network, and exists only if that gives the bundle's reference outputs."""

    on_gpu = True

    def __init__(self, choice: Choice, network: Network) -> None:
        super().__init__(choice, the_gpu().name, _IN_FLIGHT)
        self.replay = Replay(network, self.input_size)
        try:
            self._bus = Bus()
            require_right(self, choice.bundle)
        except BaseException:
            self.close()
            raise

    def take(self, picture: Pixels) -> DevicePicture:
        return picture if isinstance(picture, DevicePicture) else self._bus.upload(picture.on_host())

    def submit(self, canvas: Canvas, origin: Origin = (0, 0)) -> Call:
        return _Call(self.replay, self.take(canvas.picture), canvas, origin)

    def close(self) -> None:
        self.replay.close()
