"""A run's folder, written on a thread of its own."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from edge_runtime.errors import OutputError
from edge_runtime.files import write_atomically
from edge_runtime.records import Summary
from edge_runtime.sinks.evidence import Evidence
from edge_runtime.sinks.lines import DetectionLines
from edge_runtime.sinks.sink import Sink, Step
from edge_runtime.sinks.table import AssetTable
from edge_runtime.timing import Stopwatch


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder} already exists, and is never overwritten. Choose another --out.")


def new_run_folder(parent: Path) -> Path:
    """Makes a folder named by the time, that no other run has."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    parent.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


class RunFolder:
    def __init__(self, path: Path, save_video: bool, backlog: int, watch: Stopwatch) -> None:
        self.path = path
        self._backlog, self._watch, self._save_video = backlog, watch, save_video
        self._pending: deque[Future[None]] = deque()
        require_unused(path)
        path.mkdir(parents=True, exist_ok=True)
        kinds: list[Callable[[Path], Sink]] = [DetectionLines, Evidence, AssetTable]
        if save_video:
            from edge_runtime.sinks.video import AnnotatedVideo  # all else works without PyAV

            kinds.append(lambda folder: AnnotatedVideo(folder / "annotated.mp4"))
        with ExitStack() as opened:
            self._sinks: list[Sink] = [opened.enter_context(closing(kind(path))) for kind in kinds]
            self._thread = opened.enter_context(ThreadPoolExecutor(1, "edge-write"))
            self._opened = opened.pop_all()

    def write(self, step: Step) -> None:
        if self._save_video:
            step = replace(step, frame=replace(step.frame, picture=step.frame.picture.on_host()))
        self._pending.append(self._thread.submit(self._write, step))
        while self._pending and (self._pending[0].done() or len(self._pending) > self._backlog):
            self._pending.popleft().result()

    def _write(self, step: Step) -> None:
        try:
            with self._watch.stage("write"):
                for sink in self._sinks:
                    sink.write(step)
        except OSError as error:
            raise OutputError(
                f"Writing to {self.path} failed ({error.strerror}). Free some space, or choose another --out."
            ) from error

    def write_summary(self, summary: Summary) -> None:
        write_atomically(
            self.path / "summary.json", msgspec.json.format(msgspec.json.encode(summary)) + b"\n"
        )

    def close(self) -> None:
        """Waits for what is still queued."""
        with self._opened:
            while self._pending:
                self._pending.popleft().result()
