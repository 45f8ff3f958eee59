"""What is installed, what a run will use and why, and whether that works."""

import logging
import os
import platform
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import import_module, metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import cv2
import numpy as np
from msgspec import Struct

from edge_runtime.board import jetson
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.engines.check import require_right
from edge_runtime.engines.plans import cache_folder
from edge_runtime.engines.selection import AUTO, CANDIDATES, has_gpu, open_engine
from edge_runtime.errors import EdgeError
from edge_runtime.processor import cores, cpu_name
from edge_runtime.sources.hardware import SOFTWARE, hardware_decoder

Status = Literal["ok", "note", "fault"]
_PACKAGES = (
    "edge-runtime",
    "av",
    "cuda-bindings",
    "tensorrt",
    "tensorrt-rtx",
    "torch",
    "openvino",
    "onnxruntime",
)
_RATE_TEST_S = 0.3
_LISTEN_S = 4.0
_TEST_ALERT = "edge-doctor: test alert"
_CLIP = (640, 368, 8)  # width, height, frames


class Check(Struct, frozen=True):
    subject: str
    status: Status  # a note is something absent that this machine can do without
    detail: str


def examine(models: Sequence[str], backend: str, precision: str, self_test: bool) -> Iterator[Check]:
    board, gpu = jetson(), has_gpu()
    yield Check("System", "ok", f"{platform.platform()}; {cores()} cores of {cpu_name()}")
    if board:
        mode = board.power_mode or "unknown"
        yield Check(
            "Board", "ok", f"{board.model}; JetPack {board.jetpack}, L4T {board.l4t}; power mode {mode}"
        )
    yield Check("Software", "ok", _versions())
    wants_gpu = gpu or board is not None or shutil.which("nvidia-smi") is not None
    yield _gpu("fault" if wants_gpu else "note")
    for name, candidate in CANDIDATES.items():
        if not candidate.installed:
            needed = board is not None and name == "tensorrt"
            remedy = (
                "sudo apt install nvidia-jetpack, then jetson/install.sh" if needed else candidate.install
            )
            yield Check(name, "fault" if needed else "note", f"not installed. Run: {remedy}")
        elif candidate.on_gpu and not gpu:
            yield Check(name, "note", "installed, but it needs the GPU")
        else:
            yield Check(name, "ok", "installed")
    usable = [name for name, it in CANDIDATES.items() if it.installed and (gpu or not it.on_gpu)]
    if backend != AUTO:
        yield Check("Back end", "ok" if backend in usable else "fault", f"{backend}, as asked")
    elif usable:
        yield Check("Back end", "ok", f"{usable[0]}, the fastest that this machine has")
    else:
        yield Check("Back end", "fault", "none is usable. Run: pip install onnxruntime")
    chosen = next(iter(usable), AUTO) if backend == AUTO else backend
    on_gpu = chosen in usable and CANDIDATES[chosen].on_gpu
    if chosen == "tensorrt":
        yield _cache()
    yield _decoder(hardware_decoder(on_gpu))
    if self_test:
        yield from (_model(name, chosen, precision) for name in models)


def examine_link(url: str) -> Iterator[Check]:
    """Listens first, as a ground station drops an alert that lacks the vehicle's id."""
    from edge_runtime.ground.link import Link

    try:
        link = Link(url, lambda: True)
    except EdgeError as error:
        yield Check("MAVLink", "fault", str(error))
        return
    with closing(link):
        deadline = time.monotonic() + _LISTEN_S
        while not (position := link.position()) and time.monotonic() < deadline:
            time.sleep(0.05)
        link.warn(_TEST_ALERT)
    if link.unsent:
        why = link.trouble or "nothing has sent to that port"
        yield Check("MAVLink", "fault", f"no test alert could be sent to {url}: {why}")
    else:
        yield Check("MAVLink", "ok", f'sent "{_TEST_ALERT}" to {url}; look for it on the ground station')
    if link.vehicle is None:
        remedy = "Check the address or baud rate, and that the autopilot speaks MAVLink on that port."
        yield Check("Vehicle", "note", f"none was heard in {_LISTEN_S:.0f} s. {remedy}")
        return
    yield Check("Vehicle", "ok", f"system {link.vehicle} was heard")
    if position:
        gimbal = "no gimbal" if position.gimbal_pitch_deg is None else "the gimbal too"
        yield Check("Position", "ok", f"{position.lat:.6f}, {position.lon:.6f} was heard, and {gimbal}")
    else:
        remedy = "Wait for a GPS fix, and have the port send GLOBAL_POSITION_INT: see docs/ground.md."
        yield Check("Position", "note", f"none was heard. {remedy}")


def _versions() -> str:
    found = {d.name.lower().replace("_", "-"): d.version for d in reversed(list(metadata.distributions()))}
    names = [f"{name} {found[name]}" for name in _PACKAGES if name in found]
    return ", ".join(
        [
            f"Python {platform.python_version()}",
            f"numpy {np.__version__}",
            f"OpenCV {cv2.__version__}",
            *names,
        ]
    )


def _gpu(if_absent: Status) -> Check:
    try:
        gpu = import_module("edge_runtime.cuda.device").the_gpu()
        import_module("edge_runtime.cuda.kernel").load_kernel(gpu)
    except ImportError:
        return Check("GPU", if_absent, 'cuda-bindings is not installed. Run: pip install ".[tensorrt]"')
    except EdgeError as error:
        return Check("GPU", if_absent, str(error))
    release = f"{gpu.driver_version // 1000}.{gpu.driver_version % 1000 // 10}"
    return Check(
        "GPU", "ok", f"{gpu.name}, {gpu.architecture}, driver for CUDA {release}; the kernel compiles"
    )


def _cache() -> Check:
    folder = cache_folder()
    if os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK):
        return Check("Engine cache", "ok", str(folder))
    return Check(
        "Engine cache", "fault", f"{folder} is not writable. Set EDGE_RUNTIME_CACHE to a folder that is."
    )


def _decoder(hardware: str | None) -> Check:
    """Decodes a short H.264 clip as a run would."""
    try:
        from edge_runtime.sources.video import Video
    except ImportError:
        return Check(
            "Decoder", "fault", "PyAV is not installed, so videos cannot be read. Run: pip install av"
        )
    with TemporaryDirectory() as scratch, _warnings() as said:
        clip = _write_clip(Path(scratch, "test.mp4"))
        with closing(Video(clip, "The test clip")) as video:
            frames = sum(1 for _ in video.frames(hardware))
    if frames != _CLIP[2]:
        return Check(
            "Decoder", "fault", f"{video.decoder} gave {frames} of {_CLIP[2]} frames. Use --decoder software."
        )
    if hardware is None:
        return Check("Decoder", "ok", f"{SOFTWARE}, as this is no Jetson and the models do not run on a GPU")
    return (
        Check("Decoder", "note", " ".join(said))
        if said
        else Check("Decoder", "ok", f"{hardware} decodes H.264")
    )


def _write_clip(path: Path) -> Path:
    import av

    width, height, frames = _CLIP
    ramp = (
        np.linspace(0, 255, height * width * 3).astype(np.uint8).reshape(3, height, width).transpose(1, 2, 0)
    )
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=30, width=width, height=height)
        assert isinstance(stream, av.VideoStream)
        for _ in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(ramp.copy(), "rgb24")))
        container.mux(stream.encode(None))
    return path


@contextmanager
def _warnings() -> Iterator[list[str]]:
    said: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        said.append(record.getMessage())
        return False

    log = logging.getLogger("edge_runtime.sources.video")
    log.addFilter(collect)
    try:
        yield said
    finally:
        log.removeFilter(collect)


def _model(name: str, backend: str, precision: str) -> Check:
    try:
        bundle = open_bundle(name)
        with closing(open_engine(bundle, backend, precision)) as engine:
            if not engine.on_gpu:  # one on the GPU is checked as it opens
                require_right(engine, bundle)
            rate = engine.rate(_RATE_TEST_S)
    except EdgeError as error:
        return Check(name, "fault", str(error))
    return Check(name, "ok", f"right on {engine.backend} {engine.precision}; {rate:.0f} passes a second")
