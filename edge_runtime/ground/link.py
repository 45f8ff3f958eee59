"""--mavlink: hears where the aircraft is, and tells the pilot about defects. It never commands anything."""

import errno
import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any

from edge_runtime.errors import TelemetryError
from edge_runtime.ground.outbox import Outbox, alert_text
from edge_runtime.ground.wires import Wire, opener
from edge_runtime.position import Position
from edge_runtime.records import Asset
from edge_runtime.sinks.sink import Step
from edge_runtime.telemetry.autopilot import Autopilot

COMPONENT = 191  # MAV_COMP_ID_ONBOARD_COMPUTER
_FIRST_SYSTEM = 1  # until the vehicle is heard; QGroundControl shows only texts that carry the vehicle's id
_TURN_S = 0.025  # reading in batches wakes Python far less often than a serial port would
_MOST_READS = 200  # in a turn, so that a flood cannot hold up the heartbeat
_BEAT_S, _RETRY_S = 1.0, 0.5
_STALE_S = 2.5  # a position may come once a second, and one may be lost
_SILENT_S = 3.0  # every MAVLink node has a 1 Hz heartbeat
_IN_FLIGHT_S = 0.25  # what was sent this shortly before an error may have caused it
_PATIENCE_S = 3.0
_REMEDIES = {
    errno.EACCES: "For a serial port, run: sudo usermod -aG dialout $USER, and log in again. "
    "For UDP, give one host's address, and a port above 1023.",
    errno.EADDRINUSE: "Stop the program that listens there, or choose another port.",
    errno.EAGAIN: "Another program holds the port. Stop it, or share the port through mavlink-router.",
}
_log = logging.getLogger(__name__)


class Link:
    """A link that is down is waited for. `alive` and `tower_of` are called on the link's own thread."""

    def __init__(
        self, url: str, alive: Callable[[], bool], tower_of: Callable[[Position], str | None] | None = None
    ) -> None:
        self._url, self._alive, self._tower_of = url.strip(), alive, tower_of
        self._open = opener(self._url)
        try:
            # This dialect reads MAVLink 1 too, and is the common one with ArduPilot's gimbal message.
            self._dialect: Any = import_module("pymavlink.dialects.v20.ardupilotmega")
            import_module("serial")
        except ImportError as error:
            raise TelemetryError(f'--mavlink needs {error.name}. Run: pip install ".[mavlink]"') from error
        self._autopilot, self._outbox = Autopilot(), Outbox()
        self._told: set[tuple[int, str]] = set()
        self._news: deque[str | tuple[str, Asset]] = deque()  # from other threads: warnings and faults
        self._fix: tuple[Position | None, float] = (None, 0.0)
        self._version_1 = False
        self._heard_at = time.monotonic()
        self._beat_due = self._retry_due = -math.inf
        self.trouble: str | None = None  # why the link is down
        self._wire: Wire | None = None
        try:
            self._connect()
        except OSError as error:
            if remedy := _REMEDIES.get(error.errno or 0):
                raise TelemetryError(f"{self._url} cannot be opened ({_reason(error)}). {remedy}") from error
            self._drop(error)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="edge-link", daemon=True)
        self._thread.start()

    @property
    def vehicle(self) -> int | None:
        """Its system id, once it has been heard."""
        return self._autopilot.system

    @property
    def unsent(self) -> int:
        """How many texts wait for the link."""
        return len(self._outbox)

    def position(self) -> Position | None:
        position, heard_at = self._fix
        return position if time.monotonic() - heard_at < _STALE_S else None

    def write(self, step: Step) -> None:
        for finding in step.findings:
            for fault in finding.asset.faults:
                if (finding.asset.asset, fault) not in self._told:
                    self._told.add((finding.asset.asset, fault))
                    self._news.append((fault, finding.asset))

    def warn(self, text: str) -> None:
        self._news.append(text)

    def close(self) -> None:
        """Sends what still waits."""
        self._closing.set()
        self._thread.join(_PATIENCE_S)

    def _run(self) -> None:
        while not self._closing.wait(_TURN_S):
            self._turn()
        self._retry_due = -math.inf
        # The last turn sends nothing, and learns whether the one before was refused.
        while self._turn(hurry=True):
            time.sleep(_TURN_S)
        if self.unsent:
            _log.warning("%d message(s) for the pilot could not be sent to %s.", self.unsent, self._url)
        if self._wire:
            self._wire.close()

    def _turn(self, hurry: bool = False) -> bool:
        """Whether it sent a text."""
        self._post()
        try:
            if self._wire is None and time.monotonic() >= self._retry_due:
                self._connect()
            if self._wire:
                self._listen(self._wire)
                return self._wire.has_peer and self._speak(self._wire, hurry)
        except OSError as error:
            self._drop(error)
        return False

    def _post(self) -> None:
        while self._news:
            news = self._news.popleft()
            if isinstance(news, str):
                self._outbox.warn(news, time.monotonic())
            else:
                fault, asset = news
                place = asset.position or self.position()
                tower = self._tower_of(place) if self._tower_of and place else None
                self._outbox.alert(alert_text(fault, asset.asset, tower))

    def _connect(self) -> None:
        self._wire = self._open()
        self._codec = self._dialect.MAVLink(self._wire, _FIRST_SYSTEM, COMPONENT)
        self._codec.robust_parsing = True

    def _drop(self, error: OSError) -> None:
        if self.trouble is None:
            _log.warning("The MAVLink link %s is down (%s). Waiting for it.", self._url, _reason(error))
        self.trouble = _reason(error)
        self._outbox.recall(time.monotonic() - _IN_FLIGHT_S)
        wire, self._wire, self._retry_due = self._wire, None, time.monotonic() + _RETRY_S
        if wire:
            wire.close()

    def _listen(self, wire: Wire) -> None:
        for _ in range(_MOST_READS):
            if not (content := wire.read()):
                return
            for message in self._codec.parse_buffer(content) or ():
                if message.get_msgId() >= 0:  # noise and unknown messages have negative ids
                    self._hear(message)

    def _hear(self, message: Any) -> None:
        now, system = time.monotonic(), self.vehicle or _FIRST_SYSTEM
        if self._autopilot.hear(message):
            self._fix = self._autopilot.position, now
        if message.get_srcSystem() == self.vehicle and message.get_srcComponent() == 1:
            self._version_1 = message.get_msgbuf()[0] == self._dialect.PROTOCOL_MARKER_V1
        # A cable or a radio that is out raises no error: only the silence shows it, afterwards.
        if now - self._heard_at > _SILENT_S or system != (self.vehicle or _FIRST_SYSTEM):
            self._outbox.recall(-math.inf)
        elif self.vehicle:
            self._outbox.settle()
        if self.trouble:
            _log.info("The MAVLink link %s is up.", self._url)
        self._heard_at, self.trouble = now, None

    def _speak(self, wire: Wire, hurry: bool) -> bool:
        """The only place where anything is sent."""
        now, names = time.monotonic(), self._dialect
        codec = self._codec_1 if self._version_1 else self._codec
        codec.file, codec.srcSystem = wire, self.vehicle or _FIRST_SYSTEM
        if now >= self._beat_due and self._alive():
            self._beat_due = max(self._beat_due, now - _TURN_S) + _BEAT_S
            kind = names.MAV_TYPE_ONBOARD_CONTROLLER, names.MAV_AUTOPILOT_INVALID
            codec.heartbeat_send(*kind, 0, 0, names.MAV_STATE_ACTIVE)
        if text := self._outbox.take(now, hurry):
            codec.statustext_send(names.MAV_SEVERITY_WARNING, text.encode())
        return text is not None

    @cached_property
    def _codec_1(self) -> Any:
        """With `force_mavlink1`, a text would keep MAVLink 2's extra fields, and so have the wrong length."""
        return import_module("pymavlink.dialects.v10.common").MAVLink(None, _FIRST_SYSTEM, COMPONENT)


def _reason(error: OSError) -> str:
    """pyserial repeats the port's name and the number around the system's words."""
    return os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
