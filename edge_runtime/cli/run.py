"""edge-run"""

import math
import signal
from pathlib import Path
from typing import Annotated, Literal

import cv2
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from typer import Argument, BadParameter, Exit, Option

from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR
from edge_runtime.cli.closing import close_run
from edge_runtime.cli.options import (
    BackendOption,
    ModelOption,
    PrecisionOption,
    SeverityOption,
    TowerDistanceOption,
    TowersOption,
    positive,
)
from edge_runtime.cli.shell import INCOMPLETE, launch, notices, say
from edge_runtime.inspection import DETECT_RATE, Inspection, inspect
from edge_runtime.processor import cores


def run(
    more: Annotated[list[str] | None, Argument(metavar="[MORE]...", help="Further files or folders.")] = None,
    video: Annotated[
        list[str] | None, Option(metavar="PATH", help="Video files, or folders of them.")
    ] = None,
    images: Annotated[list[str] | None, Option(metavar="PATH", help="Photos, or folders of them.")] = None,
    camera: Annotated[
        str | None,
        Option(
            metavar="SOURCE",
            help="rtsp://, rtspu://, udp://, /dev/video0, 0, csi://0, gst:PIPELINE or env:NAME.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="The run's folder. An interrupted run in it is resumed.",
            show_default="a new one under runs/",
        ),
    ] = None,
    towers: TowersOption = None,
    tower_distance: TowerDistanceOption = None,
    severity: SeverityOption = None,
    telemetry: Annotated[
        Path | None,
        Option(help="DJI subtitles or a MAVLink .tlog.", show_default="the video's own subtitles, or EXIF"),
    ] = None,
    telemetry_offset: Annotated[
        float | None, Option(metavar="SECONDS", help="How far into the telemetry the first frame was taken.")
    ] = None,
    reviews: Annotated[
        list[Path] | None,
        Option(metavar="RUN", help="Carry decisions over from this run, as from those beside the new one."),
    ] = None,
    detector: ModelOption = DEFAULT_DETECTOR,
    classifier: ModelOption = DEFAULT_CLASSIFIER,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    confidence: Annotated[
        float | None,
        Option(max=1, callback=positive, help="Lowest detection score kept.", show_default="the model's own"),
    ] = None,
    every_frame: Annotated[bool, Option("--every-frame", help="Detect between key frames too.")] = False,
    detect_rate: Annotated[
        float, Option(callback=positive, help="Key frames per second of video.")
    ] = DETECT_RATE,
    save_video: Annotated[bool, Option("--save-video", help="Write annotated.mp4.")] = False,
    duration: Annotated[
        float | None, Option(callback=positive, help="Seconds of each video, or of a camera by the clock.")
    ] = None,
    decoder: Annotated[
        Literal["auto", "software"], Option(help="auto decodes in hardware where that works.")
    ] = "auto",
    show: Annotated[bool, Option("--show", help="A live preview in the browser.")] = False,
    stream: Annotated[
        str | None, Option(metavar="URL", help="Send the annotated video as RTP H.264: udp://HOST:5600.")
    ] = None,
    mavlink: Annotated[
        str | None, Option(metavar="URL", help="The autopilot, for positions and alerts: udpout:HOST:PORT.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the files over this Ray cluster.")
    ] = None,
) -> None:
    """Find the insulators and fittings in a flight's video or photos, and list the defects."""
    if sum(map(bool, (video, images, camera))) != 1 or (camera and more):
        raise BadParameter("give one of --video, --images and --camera.")
    if ray and (camera or save_video or show or stream or mavlink):
        raise BadParameter("--ray is for files, and not with --save-video, --show, --stream or --mavlink.")
    if camera and (telemetry or telemetry_offset is not None):
        raise BadParameter("--telemetry is for files. A camera's position comes from --mavlink.")
    if telemetry_offset is not None and not math.isfinite(telemetry_offset):
        raise BadParameter("--telemetry-offset must be a number of seconds.")
    with inspect(
        camera or (video or images or []) + (more or []),
        kind="camera" if camera else "video" if video else "images",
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
        telemetry=telemetry,
        telemetry_offset=telemetry_offset,
        towers=towers,
        tower_distance=tower_distance,
        severity=severity,
        reviews=reviews or (),
        mavlink=mavlink,
        stream=stream,
        show=show,
        ray=ray,
    ) as inspection:
        _follow(inspection)
    summary = inspection.summary
    close_run(summary, inspection.folder)
    raise Exit(0 if summary.complete else INCOMPLETE)


def _follow(inspection: Inspection) -> None:
    """Runs to the end, or to the first Ctrl-C or SIGTERM, which takes effect between two frames."""

    def ask_to_stop(number: int, _: object) -> None:
        inspection.stop()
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


def main() -> None:
    cv2.setNumThreads(max(cores() // 2, 1))  # its pool spins between jobs, on cores that the decoder needs
    launch(run)
