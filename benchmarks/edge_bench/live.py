"""python -m edge_bench.live: the real edge-run on an RTSP camera, with a ground station listening."""

import csv
import shlex
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Annotated

import av
from rich.table import Table
from typer import Option

from edge_bench.encoding import FPS
from edge_bench.live_clips import LEAD_S, SCENE_S, downlink, smaller, surprises
from edge_bench.live_run import LiveRun
from edge_bench.live_soak import Clips, Sample, Soak
from edge_bench.rig import Rig
from edge_runtime.cli.shell import console, launch, say
from edge_runtime.records import Summary

_TAIL = 32  # bytes that tell one coded frame from another, in any container
_COLUMNS = ("memory, MB", "threads", "open files", "delay, ms")


def bench(
    video: Annotated[Path, Option(exists=True, help="A recording that shows at least one defect.")],
    work: Annotated[Path, Option(help="Where the clips and soak.csv are kept.")] = Path("runs/bench"),
    seconds: Annotated[float, Option(min=1, help="How long the steady stream runs.")] = 60,
    megabits: Annotated[int, Option(min=1, help="The stream's bit rate, in Mb/s.")] = 8,
    soak: Annotated[float, Option(min=0, help="Run only the faults, over this many minutes.")] = 0,
    faults: Annotated[int, Option(min=0, help="How many faults.")] = 6,
    options: Annotated[str, Option(help="Further options for edge-run, in quotes.")] = "",
) -> None:
    """Measure delay, drops, alerts and recovery on a 1080p, 30 fps H.264 stream."""
    work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=work) as scratch, Rig(Path(scratch)) as rig:

        def start(name: str) -> LiveRun:
            return LiveRun(rig.url, Path(scratch, name), shlex.split(options))

        say("Preparing the clips")
        usual = downlink(video, work, megabits)
        clips = Clips(usual, smaller(usual, "libx264"), smaller(usual, "libx265"))
        rig.serve()
        if not soak:
            cuts = surprises(usual, megabits)
            rig.publish(usual)
            with start("steady") as run:
                run.next_result()
                time.sleep(seconds)
                console.print(_described("Steady stream", run.finish()))
            with start("alerts") as run:
                run.next_result()
                console.print(_alerts(rig, run, cuts))
        rig.publish(usual)
        with start("faults") as run:
            run.next_result()
            soaked = Soak(rig, run, clips)
            soaked.through(soak * 60, faults)
            summary = run.finish()
    console.print(_described("With faults", summary))
    for name, returns_s in soaked.returns_s.items():
        console.print(f"Return to first result, {name}: {_spread(returns_s)}")
    console.print(_trend(soaked.samples, summary, work / "soak.csv"))


def _described(title: str, summary: Summary) -> str:
    return (
        f"{title} ({summary.device}, {summary.backend} {summary.precision}, {summary.decoder} decoder): "
        f"{summary.frames} frames, {summary.frames_dropped} dropped, {len(summary.blind)} blind interval(s); "
        f"arrival to result p50 {summary.latency_ms.p50:.1f} ms, p95 {summary.latency_ms.p95:.1f} ms"
    )


def _spread(times_s: Sequence[float]) -> str:
    return f"median {median(times_s):.2f} s, worst {max(times_s):.2f} s of {len(times_s)}"


def _alerts(rig: Rig, run: LiveRun, clip: Path) -> str:
    """A second reader of the stream notes when each cut leaves the server."""
    with av.open(clip) as container:
        frames = [bytes(packet)[-_TAIL:] for packet in container.demux(video=0) if packet.size]
    cuts, cut_at = set(frames[LEAD_S * FPS :: (LEAD_S + SCENE_S) * FPS]), []
    rig.publish(clip, loop=False)
    with av.open(rig.url, options={"rtsp_transport": "tcp", "probesize": "32"}, timeout=10) as container:
        began_at = time.perf_counter()
        for packet in container.demux(video=0):
            if bytes(packet)[-_TAIL:] in cuts:
                cut_at.append(began_at)
            began_at = time.perf_counter()  # FFmpeg hands a frame over when the next one begins
    waits = [[alert - cut for alert in run.alerts if 0 < alert - cut < LEAD_S + SCENE_S] for cut in cut_at]
    firsts = [min(each) for each in waits if each]
    timing = _spread(firsts) if firsts else "none"
    return f"First clear view to alert: {timing}; {len(cuts) - len(firsts)} view(s) gave no alert"


def _trend(samples: Sequence[Sample], summary: Summary, path: Path) -> Table:
    # From outside, the delay is known but for a constant. The run's own median gives that.
    offset_ms = summary.latency_ms.p50 - 1000 * median(sample.lag_s for sample in samples)
    rows = [(s.held.megabytes, s.held.threads, s.held.files, 1000 * s.lag_s + offset_ms) for s in samples]
    with path.open("w", newline="") as file:
        timed = [[round(value, 1) for value in (s.at_s, *row)] for s, row in zip(samples, rows, strict=True)]
        csv.writer(file).writerows([("seconds", *_COLUMNS), *timed])
    table = Table("median", "first fifth", "second", "third", "fourth", "last fifth", "highest", box=None)
    for name, values in zip(_COLUMNS, zip(*rows, strict=True), strict=True):
        starts = [len(values) * part // 5 for part in range(5)]
        fifths = [median(values[start : start + max(len(values) // 5, 1)]) for start in starts]
        table.add_row(name, *(f"{value:.0f}" for value in (*fifths, max(values))))
    return table


if __name__ == "__main__":
    launch(bench)
