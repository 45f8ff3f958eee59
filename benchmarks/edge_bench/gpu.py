"""python -m edge_bench.gpu: the GPU path against the same models run the usual way."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import cv2
import numpy as np
import torch
from rich.table import Table
from typer import Option

from edge_export.reference import named_outputs, reference_image
from edge_export.torch_engine import cuda_module
from edge_runtime.bundles.bundle import SHIPPED_NAMES, Bundle, open_bundle
from edge_runtime.bundles.manifest import DetectorManifest, Manifest, StateManifest
from edge_runtime.canvas import WholeCanvas
from edge_runtime.cli.options import BackendOption
from edge_runtime.cli.shell import console, launch
from edge_runtime.engines.engine import Arrays, Choice, Engine
from edge_runtime.engines.host import HostEngine
from edge_runtime.engines.selection import choose, open_engine
from edge_runtime.frame import BGR_TO_RGB, Image, Picture
from edge_runtime.inspection import DETECT_RATE
from edge_runtime.pipeline import Pipeline
from edge_runtime.processor import cores, cpu_name
from edge_runtime.sources.feed import Feed
from edge_runtime.sources.photos import read_photo
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector
from edge_runtime.work import FRAMES_AHEAD

_SIZE, _ROOM = (1920, 1080), 240
_DISTINCT, _ROUNDS = 60, 3
_Models = tuple[Detector, Classifier]


class _Eager:
    """The usual way: OpenCV has made the input, and PyTorch runs the FP16 module layer by layer."""

    lanes = 1

    def __init__(self, choice: Choice) -> None:
        self._module, self.device = cuda_module(choice), torch.cuda.get_device_name()

    def run(self, inputs: Arrays) -> Arrays:
        outputs = named_outputs(self._module, torch.from_numpy(inputs["images"]).cuda())
        return {name: value.cpu().numpy() for name, value in outputs.items()}

    def close(self) -> None:
        del self._module


def eager_engine(bundle: Bundle[Manifest]) -> Engine:
    choice = choose(bundle, "torch", "fp16")[1]
    return HostEngine(choice, _Eager(choice))


def bench(
    photo: Annotated[Path | None, Option(help="Drift over this.", show_default="three drawn strings")] = None,
    backend: BackendOption = "torch",
    frames: Annotated[int, Option(min=30, help="Frames in each round.")] = 300,
) -> None:
    """Time every-frame runs on decoded 1080p frames in host memory."""
    flight = _flight(photo, frames)
    with ExitStack() as engines:
        usual = _models(eager_engine, engines)
        ours = _models(lambda bundle: open_engine(bundle, backend), engines)
        table = Table("FPS, median of 3", "usual way", "GPU path", "times", box=None, pad_edge=False)
        for name, job in {"Whole job": _whole_job, "Detect, and judge every string": _models_alone}.items():
            rounds = [[_rate(job, models, flight) for models in (usual, ours)] for _ in range(_ROUNDS + 1)][
                1:
            ]
            slow, fast = (median(column) for column in zip(*rounds, strict=True))
            table.add_row(name, f"{slow:.0f}", f"{fast:.0f}", f"{fast / slow:.2f}")
        engine = ours[0].engine
        console.print(
            f"{engine.device}, {engine.backend} {engine.precision}; {cores()} cores of {cpu_name()}", table
        )
        upload_ms, launch_ms, gpu_ms = _one_frame(engine, flight)
        console.print(
            f"ms per frame: upload {upload_ms:.3f}, launch {launch_ms:.3f}, detector on the GPU {gpu_ms:.3f}"
        )
        first, second = (_whole_job(models, flight) for models in (usual, ours))
        console.print(
            f"Assets: {len(first)} and {len(second)}, {'the same' if first == second else 'other'} states"
        )


def _flight(photo: Path | None, frames: int) -> list[Image]:
    size = (_SIZE[0] + _ROOM, _SIZE[1] + _ROOM * _SIZE[1] // _SIZE[0])
    scene = cv2.cvtColor(
        read_photo(photo).scaled(size) if photo else reference_image(size), cv2.COLOR_RGB2BGR
    )
    views = [
        np.array(scene[x // 2 : x // 2 + _SIZE[1], x : x + _SIZE[0]], np.uint8)
        for x in range(0, _ROOM, _ROOM // _DISTINCT)
    ]
    return [(views + views[::-1])[index % (2 * _DISTINCT)] for index in range(frames)]


def _models(engine_for: Callable[[Bundle[Manifest]], Engine], engines: ExitStack) -> _Models:
    finder, judge = map(open_bundle, SHIPPED_NAMES)
    first, second = (engines.enter_context(closing(engine_for(bundle))) for bundle in (finder, judge))
    return (
        Detector(finder.expect(DetectorManifest).manifest, first),
        Classifier(judge.expect(StateManifest).manifest, second),
    )


def _rate(job: Callable[[_Models, Sequence[Image]], Any], models: _Models, flight: Sequence[Image]) -> float:
    start = time.perf_counter()
    job(models, flight)
    return len(flight) / (time.perf_counter() - start)


def _whole_job(models: _Models, flight: Sequence[Image]) -> list[str]:
    """What `inspect(flight, every_frame=True)` does. Gives each asset's state or label."""
    pipeline = Pipeline(*models, models[0].manifest.confidence, DETECT_RATE, True, Stopwatch(), Latencies())
    frames = Feed(flight, "auto", None, 30, hardware=False).frames(models[0].engine.on_gpu)
    assets = {f.asset.asset: f.asset for step in pipeline.run(frames, FRAMES_AHEAD) for f in step.findings}
    return sorted(asset.state or asset.label for asset in assets.values())


def _models_alone(models: _Models, flight: Sequence[Image]) -> None:
    """One frame at a time, with no tracker to spare the state model."""
    detector, classifier = models
    for image in flight:
        picture = detector.engine.take(Picture([image], BGR_TO_RGB))
        found = detector.collect(detector.submit(picture, tiled=False), detector.manifest.confidence)
        classifier(picture, list(found.axes[found.labels == detector.manifest.classes.index("insulator")]))


def _one_frame(engine: Engine, flight: Sequence[Image]) -> Iterator[float]:
    """Median milliseconds: the host's to upload a frame and to launch a pass, and the GPU's for that pass."""
    times = []
    for image in flight:
        start = time.perf_counter()
        picture = engine.take(Picture([image], BGR_TO_RGB))
        uploaded = time.perf_counter()
        call = engine.submit(WholeCanvas(picture, engine.input_size))
        times.append((uploaded - start, time.perf_counter() - uploaded, call.result().seconds))
    return (1000 * median(column) for column in zip(*times, strict=True))


if __name__ == "__main__":
    launch(bench)
