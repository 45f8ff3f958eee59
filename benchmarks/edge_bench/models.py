"""Each model on each back end and precision: the network alone, and end to end on the flight."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from edge_bench.results import DEFAULT, EVERY_FRAME, NETWORK, Round, Timing
from edge_bench.rounds import Case, in_turn, metered, reason
from edge_bench.settings import Settings
from edge_bench.timing import as_round, frame_times
from edge_runtime import inspect
from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR, Bundle
from edge_runtime.bundles.manifest import DetectorManifest, Manifest
from edge_runtime.canvas import Canvas, WholeCanvas
from edge_runtime.engines.engine import Engine
from edge_runtime.engines.host import cpu_lanes
from edge_runtime.engines.selection import AUTO, CANDIDATES, choose, has_gpu, open_engine
from edge_runtime.errors import BackendError
from edge_runtime.frame import UNCHANGED, Picture
from edge_runtime.sources.video import Video

# Shares of --seconds: a round of a network, and a further model's part of an end-to-end round.
_NETWORK_SHARE, _RUN_SHARE = 1 / 16, 1 / 6
_FEWEST_FRAMES = 2


@dataclass(frozen=True)
class _Variant:
    name: str
    bundle: Bundle[Manifest]
    backend: str
    precision: str

    @property
    def engine(self) -> str:
        return f"{self.backend} {self.precision}"


class ModelTimer:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._flight = settings, settings.flight
        with closing(Video(self._flight.path, settings.flight_name)) as video:
            self._times = frame_times(video, settings.seconds)
        with (
            closing(Video(self._flight.path, settings.flight_name)) as video,
            closing(video.frames()) as frames,
        ):
            self._picture = next(frames).picture

    def timings(self, name: str, bundle: Bundle[Manifest]) -> Iterator[Timing]:
        for backend in self._settings.backends:
            try:
                precisions = _precisions(bundle, backend, self._settings.precision)
            except (BackendError, ImportError) as error:
                yield Timing(name, NETWORK, "", backend, failure=reason(error))
                continue
            for precision in precisions:
                variant = _Variant(name, bundle, backend, precision)
                yield (network := self._network(variant))
                if network.fps:
                    yield from self._end_to_end(variant, network.fps)

    def _network(self, variant: _Variant) -> Timing:
        settings = self._settings
        seconds = settings.seconds * _NETWORK_SHARE
        try:
            with closing(open_engine(variant.bundle, variant.backend, variant.precision)) as engine:
                picture = engine.take(Picture([self._picture.scaled(engine.input_size)], UNCHANGED))
                canvas = WholeCanvas(picture, picture.size)
                warm = _keep_busy(engine, canvas, cpu_lanes(), seconds / 4)
                # A call queued behind each lane hides our own delays, but would double a slow model's round.
                depth = cpu_lanes() * (2 if warm.seconds < seconds else 1)
                measure = partial(metered, partial(_keep_busy, engine, canvas, depth, seconds))
                case = Case(variant.name, NETWORK, "", measure, variant.engine)
                return in_turn([case], settings.rounds, settings.seconds)[0]
        except Exception as error:  # as in a round
            return Timing(variant.name, NETWORK, "", variant.engine, failure=reason(error))

    def _end_to_end(self, variant: _Variant, network_fps: float) -> list[Timing]:
        if variant.name == DEFAULT_CLASSIFIER:  # it is a part of every detector's run
            return []
        settings = self._settings
        frames = max(round(network_fps * settings.seconds * _RUN_SHARE), _FEWEST_FRAMES)
        jobs = {EVERY_FRAME: frames}
        if variant.name == DEFAULT_DETECTOR:
            jobs = {DEFAULT: len(self._times), EVERY_FRAME: -(-len(self._times) // 2)}
        cases = [
            Case(
                variant.name,
                job,
                settings.flight_name,
                partial(self._run, variant, job == EVERY_FRAME, self._times[:count]),
                variant.engine,
            )
            for job, count in jobs.items()
        ]
        return in_turn(cases, settings.rounds, 1.5 * settings.seconds)

    def _run(self, variant: _Variant, every_frame: bool, times: Sequence[float]) -> Round:
        folder, detects = variant.bundle.folder, isinstance(variant.bundle.manifest, DetectorManifest)
        with (
            self._settings.scratch() as out,
            inspect(
                self._flight.path,
                kind="video",
                out=out,
                detector=folder if detects else DEFAULT_DETECTOR,
                classifier=DEFAULT_CLASSIFIER if detects else folder,
                backend=variant.backend,
                precision=variant.precision,
                every_frame=every_frame,
                duration=times[-1] + 1e-3,
            ) as run,
        ):
            # Leaving at the last frame spares the detector's rate test, with which a finished run ends.
            results = list(islice(run, len(times)))
        return as_round(run.summary, results)


def _precisions(bundle: Bundle[Manifest], backend: str, wish: str) -> list[str]:
    if CANDIDATES[backend].on_gpu and not has_gpu():
        raise BackendError("No GPU can be used; edge-doctor says why.")
    if wish != AUTO:
        return [wish]
    graphs = choose(bundle, backend, AUTO)[0].graphs
    return [precision for precision, graph in graphs.items() if graph in bundle.manifest.graphs]


def _keep_busy(engine: Engine, canvas: Canvas, depth: int, seconds: float) -> Round:
    start, times_ms = time.perf_counter(), []
    calls = deque(engine.submit(canvas) for _ in range(depth))
    while calls:
        times_ms.append(1000 * calls.popleft().result().seconds)
        if time.perf_counter() - start < seconds:
            calls.append(engine.submit(canvas))
    elapsed, (median_ms, p95_ms) = (
        time.perf_counter() - start,
        np.percentile(times_ms, [50, 95]).round(2).tolist(),
    )
    backend = f"{engine.backend} {engine.precision}"
    return Round(len(times_ms), elapsed, backend, engine.device, engine.input_size, median_ms, p95_ms)
