"""--ray: a cluster's workers inspect the recordings, and their results are stored here, in order."""

import logging
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from edge_runtime.errors import BackendError, EdgeError, SourceError
from edge_runtime.options import Options
from edge_runtime.pipeline import Pipeline
from edge_runtime.privacy import disable_telemetry
from edge_runtime.records import Asset, FrameResult, Input, Problem
from edge_runtime.sinks.sink import Change, Entry, Proof
from edge_runtime.sources.card import Recording
from edge_runtime.sources.feed import Feed, input_of
from edge_runtime.telemetry import Locator
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.work import Entries, LocalWork, Setup

_MOST_CORES = 4  # that one recording keeps busy
_AHEAD = 4  # recordings per worker that may be done before their turn
_RETRIES = 3
_SHARED = "Every node needs the same release, and the files and models under the same paths."


@dataclass
class _Piece:
    """One recording's results. Its assets are numbered from 1."""

    results: list[FrameResult] = field(default_factory=list)
    assets: dict[int, Asset] = field(default_factory=dict)
    proofs: dict[int, Proof] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    decoders: set[str] = field(default_factory=set)
    stages_s: dict[str, float] = field(default_factory=dict)
    latencies: Latencies = field(default_factory=Latencies)


class Cluster:
    def __init__(self, address: str, options: Options, feed: Feed, stop: threading.Event) -> None:
        self.watch, self.latencies = Stopwatch(), Latencies()
        self._feed, self._stop = feed, stop
        self._ray, self._joined = _join(address)
        try:
            self._needs, self._workers = _share_of(
                [it["Resources"] for it in self._ray.nodes() if it["Alive"]]
            )
            self._options = options.absolute()
            self._expected = version("edge-runtime"), options.digests()
            self.setup: Setup = self._result(self._task(_setup).remote(self._options, self._expected))
        except BaseException:
            self.close()
            raise

    def entries(self, first_asset: int) -> Entries:
        feed, last = self._feed, first_asset - 1
        for done, piece in enumerate(self._pieces(), 1):
            feed.problems += piece.problems
            feed.notes += piece.notes
            feed.decoders |= piece.decoders
            feed.any_read |= bool(piece.results)
            feed.progress = done / len(feed.recordings)
            self.latencies.include(piece.latencies)
            for stage, seconds in piece.stages_s.items():
                self.watch.add(stage, seconds)
            yield from ((entry, None) for entry in _numbered_after(last, piece))
            last += max(piece.assets, default=0)
        feed.require_any_read()

    def detector_fps(self) -> None:
        """No one rate describes a cluster."""

    def close(self) -> None:
        if self._joined:
            self._ray.shutdown()

    def _pieces(self) -> Iterator[_Piece]:
        task, locator = self._task(_inspect), self._ray.put(self._feed.locator)
        waiting: deque[tuple[Recording, Any]] = deque()
        try:
            for recording in self._feed.recordings:
                inputs = [input_of(part, recording.is_photo) for part in recording.parts]
                call = task.remote(self._options, self._expected, locator, recording, inputs, Path.cwd())
                waiting.append((recording, call))
                if len(waiting) > _AHEAD * self._workers:
                    yield self._piece(*waiting.popleft())
            while waiting:
                yield self._piece(*waiting.popleft())
        finally:
            for _, call in waiting:
                self._ray.cancel(call)

    def _piece(self, recording: Recording, call: Any) -> _Piece:
        try:
            piece: _Piece = self._result(call)
        except self._ray.exceptions.WorkerCrashedError:
            name = recording.parts[0].name
            message = f"{_RETRIES + 1} workers died on {name}. See the cluster's logs, then run this again."
            return _Piece(problems=[Problem(name, message)])
        return piece

    def _task(self, function: Callable[..., object]) -> Any:
        return self._ray.remote(max_retries=_RETRIES, **self._needs)(function)

    def _result(self, call: Any) -> Any:
        errors = self._ray.exceptions
        try:
            while not self._stop.is_set():
                with suppress(errors.GetTimeoutError):
                    return self._ray.get(call, timeout=0.2)
        except errors.WorkerCrashedError:
            raise
        except errors.RayError as error:
            cause = getattr(error, "cause", error)
            last_line = (str(cause).strip() or repr(cause)).splitlines()[-1]  # a MemoryError has no text
            said = str(cause) if isinstance(cause, EdgeError) else f"{last_line}."
            raise BackendError(f"On the Ray cluster: {said} {_SHARED}") from None
        raise InterruptedError


def _join(address: str) -> tuple[Any, bool]:
    """Ray, and whether this call connected it. No cluster is ever started: it would listen to the network."""
    disable_telemetry()
    try:
        import ray
    except ImportError as error:
        raise BackendError('--ray needs Ray. Run: pip install ".[ray]"') from error
    if ray.is_initialized():
        return ray, False
    try:
        if address != "auto":  # Ray itself would try for a quarter of an hour
            head = urlsplit(address if "://" in address else f"//{address}")
            if not head.hostname or not head.port:
                raise ValueError("give HOST:PORT, or auto")
            socket.create_connection((head.hostname, head.port), 5).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise BackendError(
            f"No Ray cluster answers at {address} ({' '.join(str(error).split())}). Check it with: ray status"
        ) from None
    return ray, True


def _share_of(nodes: list[dict[str, float]]) -> tuple[dict[str, float], int]:
    """What one task reserves, and how many fit. A cluster with GPUs runs the models only there."""
    if gpus := sum(node.get("GPU", 0) for node in nodes):
        return {"num_cpus": 1, "num_gpus": 1}, int(gpus)
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    each = max(min([_MOST_CORES, sum(cores) // 2, *cores]), 1)
    return {"num_cpus": each}, max(sum(count // each for count in cores), 1)


def _numbered_after(last: int, piece: _Piece) -> Iterator[Entry]:
    changes = [
        Change(replace(asset, asset=last + number), _stored(piece.proofs[number]))
        for number, asset in sorted(piece.assets.items())
    ]
    for result in piece.results:
        objects = [replace(item, asset=last + item.asset) for item in result.objects]
        yield Entry(replace(result, objects=objects), changes)
        changes = []


def _stored(proof: Proof) -> Callable[[], Proof]:
    return lambda: proof


# The rest runs on the workers.


@lru_cache(1)
def _pipeline(options: Options, digests: str) -> Pipeline:
    """Its engines stay open for the worker's next task, and go with its process."""
    return options.open_pipeline(ExitStack())


def _work(options: Options, expected: object, feed: Feed) -> LocalWork:
    if (version("edge-runtime"), options.digests()) != expected:
        raise BackendError("a node has another release of edge-runtime, or other models.")
    return LocalWork(feed, _pipeline(options, repr(expected)).restarted())


def _setup(options: Options, expected: object) -> Setup:
    return _work(options, expected, Feed(iter(()), "auto", None, 1, False)).setup


def _inspect(
    options: Options, expected: object, locator: Locator, recording: Recording, inputs: list[Input], cwd: Path
) -> _Piece:
    with suppress(OSError):  # only relative paths need it
        os.chdir(cwd)
    for part, there in zip(recording.parts, inputs, strict=True):
        if input_of(part, recording.is_photo).fingerprint != there.fingerprint:
            raise SourceError(f"{there.path} is missing on a node, or is another file there.")
    feed = Feed(recording, "auto", options.duration, 1, options.decoder == "auto", locator)
    work = _work(options, expected, feed)
    piece = _Piece(problems=feed.problems, notes=feed.notes, decoders=feed.decoders, latencies=work.latencies)
    with suppress(SourceError):  # it is among the problems
        for entry, _ in work.entries(1):
            piece.results.append(entry.result)
            for change in entry.changes:
                piece.assets[change.asset.asset] = change.asset
                if change.proof:
                    piece.proofs[change.asset.asset] = change.proof()
    piece.stages_s = dict(work.watch.seconds)
    return piece
