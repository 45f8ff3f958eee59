"""`inspect`: one run, from opening the models to closing its folder."""

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR, open_bundle
from edge_runtime.bundles.manifest import DetectorManifest, StateManifest
from edge_runtime.engines.selection import AUTO, open_engine
from edge_runtime.pipeline import Pipeline
from edge_runtime.records import Asset, FrameResult, Summary
from edge_runtime.sinks.folder import RunFolder, new_run_folder, require_unused
from edge_runtime.sources.feed import Feed, Kind, Location, Source
from edge_runtime.tally import Tally
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector

DETECT_RATE = 10.0
FRAMES_AHEAD, _PHOTOS_AHEAD = 9, 1  # a photo can be fifty times the size of a frame
_FRAMES_BEHIND = 5  # that wait to be written
_RATE_TEST_S = 0.15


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
    kind: Kind = "auto",
    fps: float = 30.0,
    decoder: Literal["auto", "software"] = "auto",
) -> "Inspection":
    """Yields a result per frame of a path, a list of paths, a URL, or an iterable of BGR arrays at `fps`.

    Arrays with `__cuda_array_interface__` are read on the GPU, without a copy.
    Files are written only if `out` names the run's folder, or `runs` a folder to make a new one in.
    The other options are those of edge-run.
    """
    began = time.perf_counter()
    if confidence is not None and not 0 < confidence <= 1:
        raise ValueError(f"confidence is {confidence}; it must be above 0 and at most 1.")
    for name, value in (("duration", duration), ("detect_rate", detect_rate), ("fps", fps)):
        if value is not None and not 0 < value < float("inf"):
            raise ValueError(f"{name} is {value}; it must be a number above 0.")
    if decoder not in ("auto", "software"):
        raise ValueError(f"decoder is {decoder!r}; it must be auto or software.")
    if save_video and out is None and runs is None:
        raise ValueError("save_video needs a folder to write to. Give out as well.")
    if out is not None:
        require_unused(Path(out))
    feed = Feed(source, kind, duration, fps, hardware=decoder == "auto")
    finder, judge = (
        open_bundle(detector).expect(DetectorManifest),
        open_bundle(classifier).expect(StateManifest),
    )
    with ExitStack() as engines:
        first = engines.enter_context(closing(open_engine(finder, backend, precision)))
        second = engines.enter_context(closing(open_engine(judge, first.backend, precision)))
        pipeline = Pipeline(
            Detector(finder.manifest, first),
            Classifier(judge.manifest, second),
            confidence or finder.manifest.confidence,
            detect_rate,
            every_frame,
            Stopwatch(),
            Latencies(),
        )
        return Inspection(
            feed, pipeline, engines.pop_all(), _Output(out, runs, save_video), time.perf_counter() - began
        )


@dataclass(frozen=True)
class _Output:
    out: Location | None
    runs: Location | None
    save_video: bool

    def open(self, backlog: int, watch: Stopwatch) -> RunFolder | None:
        if self.out is not None:
            return RunFolder(Path(self.out), self.save_video, backlog, watch)
        return (
            None
            if self.runs is None
            else RunFolder(new_run_folder(Path(self.runs)), self.save_video, backlog, watch)
        )


class Inspection(Iterator[FrameResult]):
    """The results of a run as they come. Use it in a `with` block if you may leave the loop early."""

    def __init__(
        self, feed: Feed, pipeline: Pipeline, engines: ExitStack, output: _Output, startup_s: float
    ) -> None:
        self._tally = Tally(feed, pipeline, startup_s)
        self._engines = engines
        # The loop refers to the tally and not to this object, so dropping this object closes the run.
        self._results = _run(self._tally, output, engines)

    def __next__(self) -> FrameResult:
        return next(self._results)

    def __enter__(self) -> "Inspection":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the run and completes its files."""
        self._results.close()
        self._engines.close()

    @property
    def assets(self) -> list[Asset]:
        return [asset for _, asset in sorted(self._tally.assets.items())]

    @property
    def summary(self) -> Summary:
        return self._tally.summary()

    @property
    def folder(self) -> Path | None:
        """It is made with the first result, so input that cannot be read leaves none behind."""
        return self._tally.folder

    @property
    def progress(self) -> float:
        return self._tally.feed.progress


def _run(tally: Tally, output: _Output, engines: ExitStack) -> Generator[FrameResult, None, None]:
    feed, pipeline = tally.feed, tally.pipeline
    folder = None
    start = time.perf_counter()
    with engines:
        try:
            ahead = 0 if feed.borrowed else _PHOTOS_AHEAD if feed.has_photos else FRAMES_AHEAD
            with ExitStack() as running:
                running.enter_context(closing(tally.meter)).start()
                for step in running.enter_context(
                    closing(pipeline.run(feed.frames(pipeline.detector.engine.on_gpu), ahead))
                ):
                    if tally.frames == 0 and (
                        folder := output.open(
                            _PHOTOS_AHEAD if feed.has_photos else _FRAMES_BEHIND, pipeline.watch
                        )
                    ):
                        tally.folder = running.enter_context(closing(folder)).path
                        folder.write_summary(tally.summary())  # so that a killed run says it is incomplete
                    if folder:
                        folder.write(step)
                    tally.count(step, time.perf_counter() - start)
                    yield step.result
            tally.finished = True
        except (GeneratorExit, KeyboardInterrupt):
            tally.stopped("The run was stopped before the end of its input.")
            raise
        except Exception as error:
            tally.stopped(str(error))
            raise
        finally:
            tally.seconds = time.perf_counter() - start
            if tally.finished and folder:
                tally.detector_fps = round(pipeline.detector.engine.rate(_RATE_TEST_S), 1)
            if folder:
                folder.write_summary(tally.summary())
