"""What the live benchmark's camera plays: a recording, coded again as a drone's downlink is."""

import subprocess
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from edge_bench.encoding import FPS
from edge_runtime import inspect
from edge_runtime.errors import EdgeError

LEAD_S, SCENE_S = 3, 2  # of empty view before each defect, and of the defect
_MOST_SCENES = 5


def downlink(video: Path, work: Path, megabits: int) -> Path:
    path = work / f"{video.stem}-{megabits}M.mp4"
    if not path.exists():
        _code(["-i", video, "-vf", f"fps={FPS},scale=-2:1080"], "libx264", megabits, path)
    return path


def smaller(clip: Path, codec: str) -> Path:
    path = clip.with_stem(f"{clip.stem}-720p-{codec}")
    if not path.exists():
        _code(["-t", SCENE_S, "-i", clip, "-vf", "scale=-2:720"], codec, 4, path)
    return path


def surprises(clip: Path, megabits: int) -> Path:
    """Cuts from an empty view to each defect's best view, so that its first clear view is one known frame."""
    path = clip.with_stem(f"{clip.stem}-defects")
    if path.exists():
        return path
    with inspect(clip) as run:
        length_s = max(result.time_s for result in run)
        times = sorted({min(asset.time_s, length_s - SCENE_S) for asset in run.assets if asset.faults})
    if not times:
        raise EdgeError(f"No defect is found in {clip}, so no alert can be timed. Give another --video.")
    # A view that overlaps the last would show assets that are known, and rightly give no alert.
    times = [times[0], *(after for before, after in pairwise(times) if after - before > SCENE_S)]
    times = times[:_MOST_SCENES]
    inputs = [word for time_s in times for word in ("-ss", max(time_s, 0), "-i", clip)]
    scene = f"trim=end_frame={SCENE_S * FPS},setpts=N/{FPS}/TB,tpad=start={LEAD_S * FPS}:color=gray"
    scenes = "".join(f"[{n}:v]{scene}[{n}s];" for n in range(len(times)))
    joined = "".join(f"[{n}s]" for n in range(len(times))) + f"concat={len(times)}"
    # Without a sensor's noise, the empty view would count as frozen.
    _code([*inputs, "-filter_complex", f"{scenes}{joined},noise=c0s=4:c0f=t"], "libx264", megabits, path)
    return path


def _code(source: Sequence[object], codec: str, megabits: int, path: Path) -> None:
    """A fixed bit rate, a key frame each second, and no B-frames."""
    rate = [word for name in ("-b:v", "-maxrate", "-bufsize") for word in (name, f"{megabits}M")]
    frames = ["-r", FPS, "-g", FPS, "-sc_threshold", 0, "-bf", 0, "-x265-params", "log-level=none:open-gop=0"]
    coding = ["-an", "-c:v", codec, "-preset", "superfast", "-pix_fmt", "yuv420p", *rate, *frames]
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        command = ["ffmpeg", "-nostdin", "-v", "error", *source, *coding, partial]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode:
            raise EdgeError(f"ffmpeg cannot make {path}: {done.stderr.strip()}")
        partial.rename(path)
