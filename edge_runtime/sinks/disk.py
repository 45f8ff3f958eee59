"""What a disk that is full or failing does to a run: it stops a batch, but never a flight."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_runtime.errors import OutputError
from edge_runtime.records import Problem

VIDEO, EVIDENCE, RECORDS, REPORT = "video", "evidence", "records", "report"
# The free space that each leaves to the next: bytes, or this share of a small disk.
_NEARLY_FULL = 1_000_000_000, 0.2
_FLOORS = {VIDEO: (500_000_000, 0.1), EVIDENCE: (100_000_000, 0.03)}
_log = logging.getLogger(__name__)


class Disk:
    """For files, which can be resumed."""

    waits = True  # the run waits for the disk

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def look(self, folder: Path) -> None:
        """Called about once a second."""

    def takes(self, what: str) -> bool:
        return True

    @contextmanager
    def writing(self, what: str, folder: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(
                f"Writing to {folder} failed ({error.strerror}). Free some space, or choose another --out."
            ) from error

    def lost(self, what: str, cause: str) -> None:
        raise OutputError(f"The run's {what} cannot be saved: {cause}.")


class FlightDisk(Disk):
    """For a camera. Video stops first, then evidence; `warn` tells the pilot."""

    waits = False

    def __init__(self, source: str, warn: Callable[[str], None]) -> None:
        super().__init__()
        self._source, self._warn = source, warn
        self._said: set[str] = set()
        self._stopped: set[str] = set()

    def look(self, folder: Path) -> None:
        with suppress(OSError):
            total, _, free = shutil.disk_usage(folder)
            if free < min(_NEARLY_FULL[0], _NEARLY_FULL[1] * total) and self._is_news("nearly full"):
                _log.warning("The disk is nearly full: %d MB are left.", free // 1_000_000)
                self._warn(f"Disk nearly full: {free // 1_000_000} MB left")
            for what, (size, share) in _FLOORS.items():
                if free < min(size, share * total):
                    self._stopped.add(what)
                elif what != VIDEO:
                    self._stopped.discard(what)

    def takes(self, what: str) -> bool:
        if what in self._stopped:
            self.lost(what, "disk full")
        return what not in self._stopped

    @contextmanager
    def writing(self, what: str, folder: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._stopped.add(VIDEO)
            self.lost(what, error.strerror or str(error))
        except OutputError as error:
            self.lost(
                what, "run edge-report when there is room" if what == REPORT else str(error).rstrip(".")
            )

    def lost(self, what: str, cause: str) -> None:
        if self._is_news(what):
            message = f"Not saving {what}: {cause}"
            self.problems.append(Problem(self._source, f"{message}. Inspection and alerts went on."))
            _log.warning("%s. Inspection and alerts go on.", message)
            self._warn(message)

    def _is_news(self, subject: str) -> bool:
        news = subject not in self._said
        self._said.add(subject)
        return news
