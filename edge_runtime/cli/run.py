"""edge-run"""

import math
import signal
import threading
from pathlib import Path
from typing import Annotated, Literal

from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from typer import Argument, BadParameter, Exit, Option

from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR
from edge_runtime.cli.closing import closing_tables
from edge_runtime.cli.options import BackendOption, ModelOption, PrecisionOption
from edge_runtime.cli.shell import INCOMPLETE, console, launch, notices, say
from edge_runtime.inspection import DETECT_RATE, Inspection, inspect


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise BadParameter("give a number above 0.")
    return value


def run(
    more: Annotated[list[str] | None, Argument(metavar="[MORE]...", help="Further files or folders.")] = None,
    video: Annotated[
        list[str] | None, Option(metavar="PATH", help="Video files, or folders of them.")
    ] = None,
    images: Annotated[list[str] | None, Option(metavar="PATH", help="Photos, or folders of them.")] = None,
    out: Annotated[
        Path | None, Option(help="The run's folder.", show_default="a new one under runs/")
    ] = None,
    detector: ModelOption = DEFAULT_DETECTOR,
    classifier: ModelOption = DEFAULT_CLASSIFIER,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    confidence: Annotated[
        float | None,
        Option(
            max=1, callback=_positive, help="Lowest detection score kept.", show_default="the model's own"
        ),
    ] = None,
    every_frame: Annotated[bool, Option("--every-frame", help="Detect between key frames too.")] = False,
    detect_rate: Annotated[
        float, Option(callback=_positive, help="Key frames per second of video.")
    ] = DETECT_RATE,
    save_video: Annotated[bool, Option("--save-video", help="Write annotated.mp4.")] = False,
    duration: Annotated[
        float | None, Option(callback=_positive, help="Read only this many seconds of each video.")
    ] = None,
    decoder: Annotated[
        Literal["auto", "software"], Option(help="auto decodes in hardware where that works.")
    ] = "auto",
) -> None:
    """Find the insulators and fittings in a flight's video or photos, and list the defects."""
    if bool(video) == bool(images):
        raise BadParameter("give either --video or --images.")
    with inspect(
        (video or images or []) + (more or []),
        kind="video" if video else "images",
        out=out,
        runs="runs",
        detector=detector,
        classifier=classifier,
        backend=backend,
        precision=precision,
        confidence=confidence,
        every_frame=every_frame,
        detect_rate=detect_rate,
        save_video=save_video,
        duration=duration,
        decoder=decoder,
    ) as inspection:
        _follow(inspection)
    summary = inspection.summary
    console.print(closing_tables(summary))
    for problem in summary.problems:
        say(problem.message, "yellow")
    console.print(
        f"Results{'' if summary.complete else ' (incomplete)'}: {inspection.folder}", soft_wrap=True
    )
    raise Exit(0 if summary.complete else INCOMPLETE)


def _follow(inspection: Inspection) -> None:
    """Runs to the end, or to the first Ctrl-C or SIGTERM, which takes effect between two frames."""
    stop = threading.Event()

    def ask_to_stop(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one ends a run that hangs

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    columns = (BarColumn(), TaskProgressColumn(), "{task.fields[frames]} frames", TimeRemainingColumn())
    with Progress(
        *columns, console=notices, transient=True, refresh_per_second=4, disable=not notices.is_terminal
    ) as progress:
        bar = progress.add_task("", total=1.0, frames=0)
        for frames, _ in enumerate(inspection, 1):
            if frames == 1:
                chosen = inspection.summary
                decoding = f" Decoder: {chosen.decoder}." if chosen.decoder else ""
                say(f"Running on {chosen.backend} {chosen.precision}, {chosen.device}.{decoding}")
            progress.update(bar, completed=inspection.progress, frames=frames)
            if stop.is_set():
                break


def main() -> None:
    launch(run)
