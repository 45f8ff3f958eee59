"""Keeps the run's exports in step with the decisions, on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable

from edge_runtime.errors import EdgeError

_PAUSE_S = 2.0
_IDLE_SHARE = 5  # a large run is exported less often, so that the page keeps the processor
_log = logging.getLogger(__name__)


class Publisher:
    """A context manager. Leaving it writes what is still due, and raises if that fails."""

    def __init__(self, publish: Callable[[], object]) -> None:
        self.trouble = ""  # why the exports are out of date
        self._publish = publish
        self._due, self._leaving = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="edge-publish", daemon=True)

    def __enter__(self) -> "Publisher":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._thread.join()
        if self._due.is_set():
            self._publish()

    def request(self) -> None:
        self._due.set()

    def _work(self) -> None:
        pause_s = _PAUSE_S
        while not self._leaving.wait(pause_s):
            if not self._due.is_set():
                pause_s = _PAUSE_S
                continue
            self._due.clear()
            began = time.monotonic()
            try:
                self._publish()
                self.trouble = ""
            except (EdgeError, OSError) as error:  # as while Excel holds assets.csv
                if str(error) != self.trouble:
                    _log.warning("The exports could not be refreshed: %s", error)
                self.trouble = str(error)
                self._due.set()
            pause_s = max(_PAUSE_S, _IDLE_SHARE * (time.monotonic() - began))
