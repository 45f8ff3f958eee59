"""Running one end of an iterator on a thread of its own."""

import queue
import threading
from collections.abc import Generator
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
