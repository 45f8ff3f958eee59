"""Hands the newest frame from the inference thread to viewers that may be slow or absent."""

import threading
from dataclasses import dataclass

from edge_runtime.frame import UNCHANGED, Picture, Size
from edge_runtime.records import FrameResult
from edge_runtime.sinks.drawing import fitted
from edge_runtime.sinks.sink import Step


@dataclass(frozen=True, eq=False)
class Shot:
    number: int  # from 1
    picture: Picture  # the frame, or a smaller copy
    result: FrameResult

    @property
    def frame_size(self) -> Size:
        return self.result.width, self.result.height


class Newest:
    """Keeps one frame. A frame on the GPU is fetched, within `bounds`, only for a viewer that is waiting."""

    def __init__(self, bounds: Size) -> None:
        self._bounds = bounds
        self._changed = threading.Condition()
        self._shot: Shot | None = None
        self._waiting = 0
        self.closed = False

    def offer(self, step: Step) -> None:
        picture = step.frame.picture
        if not isinstance(picture, Picture):
            if not self._waiting:
                return
            picture = Picture([picture.scaled(fitted(picture.size, self._bounds))], UNCHANGED)
        with self._changed:
            self._shot = Shot(self._shot.number + 1 if self._shot else 1, picture, step.result)
            self._changed.notify_all()

    def take(self, after: int, timeout_s: float | None = None) -> Shot | None:
        """The newest, once it is later than that number. None if none came in time, or none will."""

        def fresh() -> bool:
            return self._shot is not None and self._shot.number > after

        with self._changed:
            self._waiting += 1
            self._changed.wait_for(lambda: fresh() or self.closed, timeout_s)
            self._waiting -= 1
            return self._shot if fresh() else None

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()
