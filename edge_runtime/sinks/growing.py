"""A file that only grows, so a crash can only shorten it."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec

_ENCODER = msgspec.json.Encoder()


class GrowingFile:
    def __init__(self, path: Path, new: bool) -> None:
        # A new one is made only if absent, which keeps two runs from sharing a folder.
        self._file = path.open("xb" if new else "ab", buffering=0)
        self.length = self._synced = self._file.tell()

    def add(self, records: Iterable[object]) -> None:
        """As JSON lines."""
        self.append(_ENCODER.encode_lines(records))

    def append(self, content: bytes) -> None:
        """All or nothing, even on a full disk."""
        written = 0
        try:
            while written < len(content):
                written += self._file.write(content[written:])
        except OSError:
            self.cut(self.length)
            raise
        self.length += written

    def cut(self, length: int) -> None:
        self._file.truncate(length)
        self.length, self._synced = self._file.seek(length), -1

    def sync(self) -> None:
        """Another thread may be appending."""
        if self._synced != (length := self.length):
            os.fsync(self._file.fileno())
            self._synced = length

    def lock(self) -> None:
        """Until it is closed or the process dies. Raises BlockingIOError if another has it."""
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def close(self) -> None:
        self._file.close()
