"""Tells systemd that a run has started and still works, so that one that hangs is restarted."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

_LONGEST_PAUSE_S = 1.0


class Watchdog:
    """Ready on entry, stopping on exit, and between them pings while `alive()`. Idle outside systemd."""

    def __init__(self, alive: Callable[[], bool]) -> None:
        self._alive = alive
        name = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{name[1:]}" if name.startswith("@") else name
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._ping, name="edge-watchdog", daemon=True)

    def __enter__(self) -> "Watchdog":
        if self._address:
            self._notify(b"READY=1")
            self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._address:
            self._leaving.set()
            self._thread.join()
            self._notify(b"STOPPING=1")

    def _ping(self) -> None:
        limit_s = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
        while limit_s and not self._leaving.wait(min(limit_s / 4, _LONGEST_PAUSE_S)):
            if self._alive():
                self._notify(b"WATCHDOG=1")

    def _notify(self, message: bytes) -> None:
        # A manager that is busy or being re-executed is no reason to end a flight's inspection.
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(_LONGEST_PAUSE_S)
            sender.sendto(message, self._address)
