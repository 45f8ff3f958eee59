"""python -m edge_bench: edge-run against the peer and bare decoding, in turn on each test flight."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import harmonic_mean
from typing import Annotated

from rich.table import Table
from typer import Option

from edge_bench.clips import FPS, SECONDS_PER_PHOTO, plan_flight
from edge_bench.scoring import against_truth, agreement, read_results
from edge_bench.timing import Timed, time_decoding, time_peer, time_run
from edge_runtime.cli.shell import console, launch, say

_MODES = {
    "default": [],
    "--every-frame": ["--every-frame"],
    f"--detect-rate {FPS}": ["--detect-rate", str(FPS)],
    "--save-video": ["--save-video"],
}
_SCORED = list(_MODES)[:-1]  # saving the video changes no result
_PEER_FORMATS = ("openvino", "onnx", "torch")
_DECODING = "bare decoding"


def bench(
    data: Annotated[Path, Option(help="The labelled sets whose validation photos make the flights.")],
    peer: Annotated[Path | None, Option(help="The python of an environment that has Ultralytics.")] = None,
    work: Annotated[Path, Option(help="Where flights and the peer's exports are kept.")] = Path("runs/bench"),
    flights: Annotated[int, Option(min=1, help="How many flights.")] = 4,
    seed: Annotated[int, Option(min=0, help="The first flight's seed.")] = 100,
) -> None:
    """Measure speed, memory and tracking on 1080p test flights."""
    plans = {work / f"flight-{n}.mp4": plan_flight(data, n) for n in range(seed, seed + flights)}
    for video, flight in plans.items():
        flight.kept_at(video)
    fastest = _fastest_peer(peer, work, next(iter(plans))) if peer else ""

    rates: dict[str, list[float]] = defaultdict(list)
    runs: dict[str, list[Timed]] = defaultdict(list)
    truths: dict[str, Counter[str]] = defaultdict(Counter)
    twins: dict[str, Counter[str]] = defaultdict(Counter)
    peer_name = ""
    for video, flight in plans.items():
        say(f"Timing {video}")
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            for mode, options in _MODES.items():
                runs[mode].append(time_run(video, Path(scratch, mode), options))
                rates[mode].append(runs[mode][-1].summary.fps)
            results = {mode: read_results(Path(scratch, mode)) for mode in _SCORED}
        for mode in _SCORED:
            truths[mode].update(against_truth(results[mode], flight))
            twins[mode].update(agreement(results["default"], results[mode]))
        if peer:
            fps, version = time_peer(peer, work / "peer", fastest, video)
            peer_name = f"YOLO26n, Ultralytics {version}, {fastest}"
            rates[peer_name].append(fps)
        rates[_DECODING].append(time_decoding(video))

    summary = runs["default"][0].summary
    console.print(
        f"{summary.device}, {summary.backend} {summary.precision}; {flights} x {summary.frames} frames"
    )
    console.print(_speed_table(rates, runs, peer_name), "", _tracking_table(truths, twins))
    stages = {
        s: sum(run.summary.stages_ms[s] for run in runs["default"]) / flights for s in summary.stages_ms
    }
    console.print("\nDefault run, ms per frame: " + ", ".join(f"{s} {ms:.1f}" for s, ms in stages.items()))


def _fastest_peer(python: Path, work: Path, video: Path) -> str:
    rates = {
        kind: time_peer(python, work / "peer", kind, video, FPS * SECONDS_PER_PHOTO)[0]
        for kind in _PEER_FORMATS
    }
    console.print(
        "The peer's back ends, FPS: " + ", ".join(f"{kind} {fps:.1f}" for kind, fps in rates.items())
    )
    return max(rates, key=rates.__getitem__)


def _speed_table(rates: dict[str, list[float]], runs: dict[str, list[Timed]], peer: str) -> Table:
    table = Table("", "FPS", "range", "x peer", "first result, s", "peak MB", box=None, pad_edge=False)
    for name, each in rates.items():
        cells = [name, f"{harmonic_mean(each):.1f}", f"{min(each):.0f}-{max(each):.0f}"]
        cells.append(f"{harmonic_mean(each) / harmonic_mean(rates[peer]):.2f}" if peer else "")
        if name in runs:
            cells += [
                f"{max(r.first_result_s for r in runs[name]):.2f}",
                f"{max(r.peak_mb for r in runs[name]):.0f}",
            ]
        table.add_row(*cells)
    return table


def _tracking_table(truths: dict[str, Counter[str]], twins: dict[str, Counter[str]]) -> Table:
    table = Table("", *_SCORED, box=None, pad_edge=False)
    rows = {
        "its assets that the default run finds": (twins, "found", "assets"),
        "... with the same state": (twins, "same", "assets"),
        "labelled strings found": (truths, "found", "strings"),
        "... given more than one number": (truths, "split", "found"),
        "missing caps reported": (truths, "reported", "faulty"),
        "intact strings given a fault": (truths, "alarms", "sound"),
    }
    for title, (counts, part, whole) in rows.items():
        table.add_row(title, *(f"{counts[mode][part]}/{counts[mode][whole]}" for mode in _SCORED))
    table.add_row("insulators that match no label", *(str(truths[mode]["stray"]) for mode in _SCORED))
    return table


launch(bench)
