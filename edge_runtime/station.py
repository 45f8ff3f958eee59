"""Everything that watches a run as it goes: the autopilot's link, the video stream, the preview, systemd."""

import time
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from edge_runtime.live.feed import LiveFeed
from edge_runtime.position import Position
from edge_runtime.sinks.sink import Sink, Step
from edge_runtime.threads import Behind
from edge_runtime.towers import Towers
from edge_runtime.watchdog import Watchdog

if TYPE_CHECKING:
    from edge_runtime.ground.link import Link

_HUNG_S = 5.0  # without asking the camera for a frame
_LOOK_S = 0.2


class Station:
    """Nothing here waits, so nothing here slows inference."""

    def __init__(
        self,
        camera: LiveFeed | None,
        towers: Towers | None,
        mavlink: str | None,
        stream: str | None,
        show: bool,
    ) -> None:
        self._camera, self._towers, self._was_seeing = camera, towers, True
        self._link: Link | None = None
        self._sinks: list[Sink] = []
        with ExitStack() as opened:
            if mavlink:
                from edge_runtime.ground import link

                self._link = link.Link(mavlink, self._alive, self._tower_of)
                self._sinks.append(opened.enter_context(closing(self._link)))
                if camera:
                    opened.enter_context(closing(Behind("edge-camera-watch", self._watch_camera, _LOOK_S)))
            if stream:
                from edge_runtime.ground.stream import Stream

                self._sinks.append(opened.enter_context(closing(Stream(stream))))
            if show:
                from edge_runtime.ground.preview import Preview

                self._sinks.append(opened.enter_context(closing(Preview())))
            self._opened = opened.pop_all()

    def start(self) -> None:
        """Call once the models are loaded."""
        if self._camera:
            self._opened.enter_context(Watchdog(self._alive))

    def write(self, step: Step) -> None:
        for sink in self._sinks:
            sink.write(step)

    def position(self) -> Position | None:
        return self._link.position() if self._link else None

    def warn(self, text: str) -> None:
        if self._link:
            self._link.warn(text)

    def close(self) -> None:
        self._opened.close()

    def _alive(self) -> bool:
        return self._camera is None or time.monotonic() - self._camera.asked_at < _HUNG_S

    def _tower_of(self, position: Position) -> str | None:
        tower = self._towers.nearest(position).tower if self._towers else None
        return tower.name if tower else None

    def _watch_camera(self) -> None:
        if self._camera and (seeing := self._camera.seeing) != self._was_seeing:
            self._was_seeing = seeing
            self.warn("Inspection camera is back" if seeing else "Inspection camera lost")
