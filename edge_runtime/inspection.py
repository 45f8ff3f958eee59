"""`inspect`: checks what was asked for, opens the models, and gives the run."""

import threading
import time
import weakref
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal

from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR
from edge_runtime.engines.selection import AUTO
from edge_runtime.files import require_unused
from edge_runtime.handover import Settings
from edge_runtime.handover.stored import read_summary
from edge_runtime.live.feed import LiveFeed
from edge_runtime.options import Options, require_positive
from edge_runtime.records import Asset, FrameResult, Summary
from edge_runtime.run import Output, Run
from edge_runtime.sinks.progress import Begun, Plan
from edge_runtime.sources.card import Kind, Location
from edge_runtime.sources.feed import Feed, Source
from edge_runtime.station import Station
from edge_runtime.telemetry import Locator
from edge_runtime.work import LocalWork, Work

DETECT_RATE = 10.0


def inspect(
    source: Source,
    *,
    out: Location | None = None,
    runs: Location | None = None,
    detector: str | Path = DEFAULT_DETECTOR,
    classifier: str | Path = DEFAULT_CLASSIFIER,
    backend: str = AUTO,
    precision: str = AUTO,
    confidence: float | None = None,
    every_frame: bool = False,
    detect_rate: float = DETECT_RATE,
    save_video: bool = False,
    duration: float | None = None,
    kind: Kind | Literal["camera"] = "auto",
    fps: float = 30.0,
    decoder: Literal["auto", "software"] = "auto",
    telemetry: Location | None = None,
    telemetry_offset: float | None = None,
    towers: Location | None = None,
    tower_distance: float | None = None,
    severity: Location | None = None,
    reviews: Sequence[Location] = (),
    mavlink: str | None = None,
    stream: str | None = None,
    show: bool = False,
    ray: str | None = None,
) -> "Inspection":
    """Yields a result per frame of a path, a list of paths, a URL, or an iterable of BGR arrays at `fps`.

    With kind="camera", the source is a live camera's address.
    Arrays with `__cuda_array_interface__` are read on the GPU, without a copy.
    Files are written only if `out` names the run's folder, or `runs` a folder to make a new one in.
    The other options are those of edge-run.
    """
    began, stop = time.perf_counter(), threading.Event()
    options = Options(
        *(detector, classifier, backend, precision, confidence, every_frame, detect_rate, duration, decoder),
        *(_path(telemetry), telemetry_offset),
    )
    require_positive(fps=fps, tower_distance=tower_distance)
    folder = _path(runs if out is None else out)
    if folder is None and (save_video or reviews or severity):
        raise ValueError("save_video, reviews and severity need a folder to write to. Give out as well.")
    feed = _open_feed(source, kind, fps, options)
    files = feed if isinstance(feed, Feed) and feed.recordings else None
    if ray and (not files or save_video or mavlink or stream or show):
        raise ValueError("ray is for files, and not with save_video, show, stream or mavlink.")
    if (telemetry or telemetry_offset is not None) and not files:
        raise ValueError("telemetry is for files. A camera's position comes from mavlink.")

    plan = Plan(files.inputs(), Begun(options.recipe())) if files and folder else None
    resume = out is not None and _resumes(Path(out), plan)
    settings = Settings.read(_path(towers), _path(severity), tower_distance, folder if resume else None)
    earlier = [Path(run) for run in reviews]
    for run in earlier:
        read_summary(run)
    output = Output(folder, out is None, resume, plan, settings, earlier, save_video) if folder else None

    with ExitStack() as opened:
        camera = feed if isinstance(feed, LiveFeed) else None
        station = opened.enter_context(closing(Station(camera, settings.towers, mavlink, stream, show)))
        work: Work
        if ray and files:
            from edge_runtime.cluster import Cluster

            work = opened.enter_context(closing(Cluster(ray, options, files, stop)))
        else:
            work = LocalWork(feed, options.open_pipeline(opened), station.position)
        startup_s = time.perf_counter() - began
        return Inspection(Run(feed, work, station, output, stop, startup_s), feed, stop, opened.pop_all())


def _path(location: Location | None) -> Path | None:
    return None if location is None else Path(location)


def _open_feed(
    source: Source, kind: Kind | Literal["camera"], fps: float, options: Options
) -> Feed | LiveFeed:
    hardware = options.decoder == "auto"
    if kind == "camera":
        return LiveFeed(str(source), options.duration, hardware)
    locator = Locator(options.telemetry, options.telemetry_offset)
    return Feed(source, kind, options.duration, fps, hardware, locator)


def _resumes(out: Path, plan: Plan | None) -> bool:
    if plan:
        return plan.finished_in(out) is not None
    require_unused(out)
    return False


class Inspection(Iterator[FrameResult]):
    """The results of a run as they come. Use it in a `with` block if you may leave the loop early."""

    def __init__(self, run: Run, feed: Feed | LiveFeed, stop: threading.Event, opened: ExitStack) -> None:
        self._run, self._feed, self._stop = run, feed, stop
        self._results = _results(run, opened)
        # Also when this object is dropped, or the program exits.
        self._close = weakref.finalize(self, _close, self._results, opened)

    def __next__(self) -> FrameResult:
        return next(self._results)

    def __enter__(self) -> "Inspection":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def stop(self) -> None:
        """Ends the loop soon, even while it waits for a camera. For other threads and signal handlers."""
        self._stop.set()
        if isinstance(self._feed, LiveFeed):
            self._feed.stop()

    def close(self) -> None:
        """Stops the run and completes its files."""
        self._close()

    @property
    def assets(self) -> list[Asset]:
        return [asset for _, asset in sorted(self._run.tally.assets.items())]

    @property
    def summary(self) -> Summary:
        return self._run.tally.summary()

    @property
    def folder(self) -> Path | None:
        """It is made with the first result, so input that cannot be read leaves none behind."""
        return self._run.journal.folder if self._run.journal else None

    @property
    def progress(self) -> float:
        return self._feed.progress


def _results(run: Run, opened: ExitStack) -> Generator[FrameResult, None, None]:
    with opened:
        yield from run.results()


def _close(results: Generator[FrameResult, None, None], opened: ExitStack) -> None:
    results.close()
    opened.close()
