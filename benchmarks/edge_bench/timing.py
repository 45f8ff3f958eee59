"""Times commands from outside, as their users would. Needs Linux."""

import json
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edge_runtime.errors import EdgeError
from edge_runtime.records import Summary
from edge_runtime.sources.video import Video


@dataclass(frozen=True)
class Timed:
    summary: Summary
    first_result_s: float  # from starting the process
    peak_mb: float


def time_run(video: Path, out: Path, options: list[str]) -> Timed:
    command = [sys.executable, "-m", "edge_runtime", "--video", str(video), "--out", str(out), *options]
    lines = out / "detections.jsonl"
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (lines.exists() and lines.stat().st_size):
            time.sleep(0.01)
        first_result_s, peak_mb = time.perf_counter() - start, 0.0
        while process.poll() is None:
            peak_mb = max(peak_mb, _peak_mb(process.pid))
            time.sleep(0.1)
        if process.returncode:
            raise EdgeError(f"edge-run failed: {process.communicate()[1].strip()}")
    return Timed(
        msgspec.json.decode((out / "summary.json").read_bytes(), type=Summary), first_result_s, peak_mb
    )


def _peak_mb(pid: int) -> float:
    """getrusage would count this process's memory too, as the child's before its exec."""
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 / 1e6 for line in status if line.startswith("VmHWM"))


def time_decoding(video: Path) -> float:
    with closing(Video(video, video.name)) as source:
        start = time.perf_counter()
        return sum(1 for _ in source.frames()) / (time.perf_counter() - start)


def time_peer(python: Path, folder: Path, kind: str, video: Path, frames: int = 0) -> tuple[float, str]:
    """The peer's FPS over the video, or its first `frames`; and its version."""
    folder.mkdir(exist_ok=True)
    script = Path(__file__).with_name("peer.py")
    # -I keeps this package's own module names off the peer's path.
    command = [python.absolute(), "-I", script, folder.absolute(), kind, video.absolute(), frames]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise EdgeError(f"The peer failed on {kind} ({cause}). See docs/performance.md for its set-up.")
    result = json.loads(done.stdout.splitlines()[-1])
    return result["fps"], result["version"]
