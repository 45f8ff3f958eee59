"""Times edge-run from outside, as its users would, and the decoding that it cannot go without."""

import math
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryFile

from msgspec.structs import replace

from edge_bench.inputs import Footage
from edge_bench.results import Round
from edge_bench.scoring import read_results
from edge_bench.settings import Settings
from edge_runtime.errors import EdgeError
from edge_runtime.handover.stored import read_summary
from edge_runtime.processor import cores
from edge_runtime.records import FrameResult, Summary
from edge_runtime.sources.hardware import SOFTWARE, hardware_decoder
from edge_runtime.sources.photos import read_photo
from edge_runtime.sources.video import Video

EDGE_RUN = "edge_runtime"


def time_run(
    settings: Settings, footage: Footage, options: Sequence[str] = (), program: str = EDGE_RUN
) -> tuple[Round, list[FrameResult]]:
    """`program` is a module that takes edge-run's options."""
    with settings.scratch() as out:
        line = [
            *("--images" if footage.path.is_dir() else "--video", footage.path, "--out", out),
            *(("--duration", footage.seconds) if footage.seconds else ()),
            *("--backend", settings.backend, "--precision", settings.precision, *options),
        ]
        start = time.perf_counter()
        first_result_s, peak_mb = _watch([sys.executable, "-m", program, *map(str, line)], out)
        process_s, results = round(time.perf_counter() - start, 2), read_results(out)
        taken = as_round(read_summary(out), results)
    return replace(taken, first_result_s=first_result_s, process_s=process_s, peak_mb=peak_mb), results


def as_round(summary: Summary, results: Sequence[FrameResult]) -> Round:
    return Round(
        summary.frames,
        summary.seconds,
        f"{summary.backend} {summary.precision}",
        summary.device,
        summary.input_size,
        summary.latency_ms.p50,
        summary.latency_ms.p95,
        summary.power.watts if summary.power else None,
        round(sum(len(result.objects) for result in results) / len(results), 1),
        stages_ms=summary.stages_ms,
    )


def _watch(command: Sequence[str], out: Path) -> tuple[float, float | None]:
    """Seconds to the first result, and peak megabytes."""
    lines, start, peak_mb = out / "detections.jsonl", time.perf_counter(), 0.0
    with (
        TemporaryFile() as said,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=said) as process,
    ):
        while process.poll() is None and not (lines.exists() and lines.stat().st_size):
            time.sleep(0.01)
        first_result_s = time.perf_counter() - start
        while process.poll() is None:
            peak_mb = max(peak_mb, _peak_mb(process.pid))
            time.sleep(0.05)
        if process.returncode:
            said.seek(0)
            cause = said.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise EdgeError(f"The run ended with status {process.returncode}. {cause}")
    return round(first_result_s, 2), round(peak_mb) or None


def _peak_mb(pid: int) -> float:
    """Only on Linux. getrusage would count this process's memory too, as the child's before its exec."""
    status = Path(f"/proc/{pid}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return sum(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM"))


def time_decoding(settings: Settings, footage: Footage) -> Round:
    """On all cores, with the decoder that a run would use."""
    hardware, start = hardware_decoder(settings.on_gpu), time.perf_counter()
    if footage.path.is_dir():
        with ThreadPoolExecutor(cores()) as threads:
            sizes = list(threads.map(lambda path: read_photo(path).size, footage.path.iterdir()))
        return Round(len(sizes), time.perf_counter() - start, SOFTWARE)
    with closing(Video(footage.path, footage.path.name)) as video:
        count = len(frame_times(video, footage.seconds or math.inf, hardware))
        return Round(count, time.perf_counter() - start, video.decoder)


def frame_times(video: Video, seconds: float, hardware: str | None = None) -> list[float]:
    """Of the frames that a run with this --duration reads."""
    with closing(video.frames(hardware)) as frames:
        return list(takewhile(lambda time_s: time_s < seconds - 1e-6, (frame.time_s for frame in frames)))
