"""edge-bench"""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from edge_bench import accuracy, published, workloads
from edge_bench.clips import plan_flight
from edge_bench.contest import Contest
from edge_bench.inputs import LAP_S, given_video
from edge_bench.models import ModelTimer
from edge_bench.peer import Peer
from edge_bench.report import new_report, write_report
from edge_bench.results import NETWORK, Report, Timing
from edge_bench.rounds import in_turn, reason
from edge_bench.settings import Settings
from edge_bench.targets import targets
from edge_runtime.bundles.bundle import SHIPPED_NAMES, open_bundle
from edge_runtime.claims import PUBLISHED
from edge_runtime.cli.options import BackendOption, PrecisionOption
from edge_runtime.cli.shell import FAILED, console, launch
from edge_runtime.errors import EdgeError
from edge_runtime.files import new_run_folder, require_unused

_RUNS = Path("runs/benchmarks")
_ROUNDS = 3


def bench(
    models: Annotated[
        list[str] | None,
        Argument(help=f"Further models: bundles' folders, or {', '.join(PUBLISHED)}.", show_default=False),
    ] = None,
    video: Annotated[
        Path | None,
        Option(
            exists=True, dir_okay=False, help="Time models and peers on this.", show_default="a drawn flight"
        ),
    ] = None,
    papers: Annotated[bool, Option("--papers", help="Add all the published models, untrained.")] = False,
    peers: Annotated[
        Path | None,
        Option(
            "--peers",
            "--peer",
            metavar="PYTHON",
            help="Compare with Ultralytics, in this python's environment.",
        ),
    ] = None,
    peer_weights: Annotated[
        list[Path] | None,
        Option(exists=True, dir_okay=False, help="An Ultralytics .pt file.", show_default="random weights"),
    ] = None,
    names: Annotated[
        str | None,
        Option("--workloads", metavar="NAMES", help=f"all, or some of: {', '.join(workloads.WORKLOADS)}."),
    ] = None,
    data: Annotated[Path | None, Option(help="Score tracking on flights over these labelled sets.")] = None,
    flights: Annotated[int, Option(min=1, max=100, help="How many flights for --data.")] = 4,
    seed: Annotated[int, Option(min=0, help="The first of those flights' seed.")] = 100,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    seconds: Annotated[
        int, Option(min=1, max=60, help="Of video in a round. All else scales with it.")
    ] = LAP_S,
    rounds: Annotated[
        int | None,
        Option(min=1, max=100, help="Of each figure.", show_default=f"{_ROUNDS}, or 1 for workloads"),
    ] = None,
    work: Annotated[Path, Option(help="Where inputs and exports are kept for the next time.")] = Path(
        "runs/bench"
    ),
    out: Annotated[
        Path | None, Option(help="The results' folder.", show_default=f"a new one under {_RUNS}/")
    ] = None,
) -> None:
    """Time the models on every back end and precision that is present, unless one is named.

    --workloads and --data leave the models out, unless further models, --papers or --peers are given.
    """
    if peer_weights and not (peers and all(path.suffix == ".pt" for path in peer_weights)):
        raise BadParameter("--peer-weights takes .pt files, and needs --peers.")
    times_models = bool(models or papers or peers) or (names is None and data is None)
    if video and not times_models:
        raise BadParameter("--workloads and --data make their own videos. Leave out --video.")
    # Whatever can be refused is refused now, and not after minutes.
    if out:
        require_unused(out)
    logging.getLogger("edge_runtime.bundles").setLevel(logging.ERROR)  # a note says "untrained", once
    models = list(dict.fromkeys([*SHIPPED_NAMES, *(models or []), *(PUBLISHED if papers else [])]))
    for model in models:
        if model not in PUBLISHED:
            open_bundle(model)
    loads = [] if names is None else workloads.chosen(names.split(","))
    plans = [plan_flight(data, number) for number in range(seed, seed + flights)] if data else []
    footage = given_video(video, seconds) if video else None
    settings, report = Settings(work, seconds, rounds or _ROUNDS, backend, precision, footage), new_report()

    with ExitStack() as ending:
        peer = ending.enter_context(closing(Peer(peers, work / "peers"))) if peers else None
        folder = out or new_run_folder(_RUNS)
        folder.mkdir(parents=True, exist_ok=True)
        ending.callback(_finish, report, settings, folder)  # so that a stopped benchmark keeps what it has
        if times_models:
            _time_models(report, settings, models)
        if peer:
            _time_peers(report, settings, peer, peer_weights or [])
        if loads:
            _time_workloads(report, replace(settings, rounds=rounds or 1), loads)
        if plans:
            report.flights, report.tracking = accuracy.score(settings, plans)
        report.complete = True
    if not any(timing.fps for timing in report.timings):
        raise Exit(FAILED)


def _time_models(report: Report, settings: Settings, names: Sequence[str]) -> None:
    width, height = settings.flight.size
    report.notes += [
        "Network alone: from the input's pixels to the outputs, with calls side by side as in a run; "
        "ms are one call's. End to end: decoding, detecting, tracking, judging and writing, on "
        f"{settings.video.path if settings.video else 'a drawn flight'} at {width}x{height}; ms are from a "
        "frame's decoding to its result, with its time in queues. "
        "Loading models and making the report are left out."
    ]
    if not PUBLISHED.keys() & names:
        report.notes += ['--papers times the published models. It needs: pip install ".[train]"']
    timer = ModelTimer(settings)
    for name in names:
        try:
            bundle = open_bundle(
                published.untrained_bundle(name, settings.work) if name in PUBLISHED else name
            )
        except EdgeError as error:
            report.models.append(Timing(name, NETWORK, "", "", failure=reason(error)))
            continue
        if not bundle.manifest.trained_on:
            report.notes += [f"{name} is untrained, so it finds nothing real."]
        report.models += timer.timings(name, bundle)


def _time_peers(report: Report, settings: Settings, peer: Peer, weights: Sequence[Path]) -> None:
    report.notes += [
        "The peers read the same frames, after a warm-up, and write nothing; our time includes writing "
        "records and evidence, but not the report. Their whole job is ByteTrack and YOLO26n-cls, with "
        "random weights, at 160x160, which looks at a string on our schedule. "
        + (
            "Their detectors have the weights given; torchvision's are random."
            if weights
            else "Their detectors have random weights, so NMS is idle and the tracker is given our boxes."
        )
    ]
    contest, report.peer_versions = Contest(settings, peer, weights), peer.versions
    report.peer_trials = contest.trials()
    report.peers = contest.timings(report.peer_trials)


def _time_workloads(report: Report, settings: Settings, names: Sequence[str]) -> None:
    report.notes += [
        "Each workload is a process of its own, on drawn input. FPS leaves out its start and its report; "
        "'first s' is the time from its start to the first result, and 'all s' to its end. "
        "Stages overlap, so their sum exceeds a frame's time."
    ]
    for name in names:
        report.workloads += in_turn(list(workloads.cases(settings, name)), settings.rounds)


def _finish(report: Report, settings: Settings, folder: Path) -> None:
    if report.models:
        report.claims = published.claims(report.models, report.machine.cores)
        report.amssd_to_ssd = published.amssd_to_ssd(report.models)
    if report.peers or report.workloads:
        report.targets = targets(report.peers, report.workloads, settings.flight_name)
    console.print(write_report(report, folder), soft_wrap=True)
    console.print(f"Results{'' if report.complete else ' (incomplete)'}: {folder}", soft_wrap=True)


def main() -> None:
    launch(bench, needs_arguments=False)
