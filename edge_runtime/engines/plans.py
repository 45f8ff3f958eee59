"""Built TensorRT engines on disk. One fits only its model, precision, TensorRT and GPU."""

import hashlib
import logging
import os
from pathlib import Path

from edge_runtime.engines.engine import Choice
from edge_runtime.files import write_atomically

_DIGEST_BYTES = 32
_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    return Path(os.environ.get("EDGE_RUNTIME_CACHE") or Path(caches, "edge-runtime"))


class Plans:
    """Each file starts with a digest of its key and content, so a foreign or damaged one is never loaded."""

    def __init__(self, target: str) -> None:
        self._target = target

    def find(self, choice: Choice) -> bytes:
        return self._read(_key(choice), "plan")

    def keep(self, choice: Choice, plan: bytes) -> None:
        self._write(_key(choice), "plan", plan)

    def timings(self) -> bytes:
        return self._read("", "timings")

    def keep_timings(self, timings: bytes) -> None:
        if timings:
            self._write("", "timings", timings)

    def _digest(self, key: str, content: bytes = b"") -> bytes:
        return hashlib.sha256(f"{self._target}\n{key}\n".encode() + content).digest()

    def _path(self, key: str, kind: str) -> Path:
        return cache_folder() / "tensorrt" / f"{self._digest(key).hex()[:32]}.{kind}"

    def _read(self, key: str, kind: str) -> bytes:
        try:
            stored = self._path(key, kind).read_bytes()
        except OSError:
            return b""
        content = stored[_DIGEST_BYTES:]
        return content if stored[:_DIGEST_BYTES] == self._digest(key, content) else b""

    def _write(self, key: str, kind: str, content: bytes) -> None:
        try:
            write_atomically(self._path(key, kind), self._digest(key, content) + content)
        except OSError as error:
            _log.warning(
                "The engine cannot be kept (%s). Set EDGE_RUNTIME_CACHE to a writable folder.", error
            )


def _key(choice: Choice) -> str:
    return f"{choice.graph.sha256} {choice.precision}"
