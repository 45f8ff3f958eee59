"""Work on a thread of its own: reading ahead of the frame loop, and writing behind it."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import TypeVar

_T = TypeVar("_T")
_PATIENCE_S = 2.0


def run_ahead(items: Generator[_T, None, None], depth: int) -> Generator[_T, None, None]:
    """Makes up to `depth` items before they are asked for. Errors surface in order, in the caller."""
    if depth == 0:
        yield from items
        return
    ready: queue.Queue[tuple[_T] | BaseException | None] = queue.Queue(depth)
    abandoned = threading.Event()

    def produce() -> None:
        end: BaseException | None = None
        try:
            with closing(items):
                for item in items:
                    if abandoned.is_set():
                        return
                    ready.put((item,))
                    if abandoned.is_set():
                        return
        except BaseException as error:
            end = error
        if not abandoned.is_set():
            ready.put(end)

    # A daemon, because the caller's own iterator may block for ever.
    thread = threading.Thread(target=produce, name="edge-read", daemon=True)
    thread.start()
    try:
        while (entry := ready.get()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
    finally:
        abandoned.set()
        with suppress(queue.Empty):
            while True:
                ready.get_nowait()
        thread.join(_PATIENCE_S)


class Behind:
    """Runs jobs in order, and `chore` every `every_s` even without any. The first error ends both."""

    def __init__(self, name: str, chore: Callable[[], None] = lambda: None, every_s: float = 1.0) -> None:
        self._jobs: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._work, args=(chore, every_s), name=name, daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        """The jobs that are not done."""
        return len(self._jobs)

    def put(self, job: Callable[[], None], backlog: int | None = None) -> None:
        """Waits until no more than `backlog` are left, if that is given. Raises an earlier job's error."""
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()
            if backlog is not None:
                self._changed.wait_for(lambda: len(self._jobs) <= backlog or self._error)
        self._raise()

    def close(self) -> None:
        """Waits for every job."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        self._raise()

    def _raise(self) -> None:
        if self._error:
            raise self._error

    def _work(self, chore: Callable[[], None], every_s: float) -> None:
        due = time.monotonic() + every_s
        try:
            while not self._closed or self._jobs:
                with self._changed:
                    self._changed.wait_for(lambda: self._jobs or self._closed, due - time.monotonic())
                if self._jobs:
                    self._jobs[0]()
                    with self._changed:
                        self._jobs.popleft()
                        self._changed.notify_all()
                if time.monotonic() >= due:
                    due = time.monotonic() + every_s
                    chore()
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()
