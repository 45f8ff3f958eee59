"""The peers' process. It stays, idle, between measurements, so its models are loaded once."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from edge_bench.results import Round
from edge_runtime.errors import EdgeError
from edge_runtime.frame import Size
from edge_runtime.vision.tiling import Level

_LIBRARIES = (
    "ultralytics",
    "torch",
    "torchvision",
    "openvino",
    "nncf",
    "onnxruntime",
    "onnxruntime-gpu",
    "tensorrt",
)
_SET_UP = "pip install ultralytics lap openvino nncf onnx onnxslim onnxruntime"


class Request(Struct, frozen=True):
    job: Literal["detect", "track", "tiles", "reference"]
    model: str
    backend: str
    size: Size
    source: str
    frames: int
    patience_s: float | None = None  # stop after the frame that passes this
    fps: float | None = None  # the video's
    stride: int = 1
    boxes: list[list[list[float]]] | None = None  # for each frame: xyxy, score, and 0 for a string
    levels: list[Level] = []


class Peer:
    def __init__(self, python: Path, folder: Path) -> None:
        if not (program := shutil.which(python.absolute()) or shutil.which(python)):
            raise EdgeError(
                f"{python} is not a program. Give the python of an environment made with: {_SET_UP}"
            )
        folder.mkdir(parents=True, exist_ok=True)
        self._log = folder / "peer.log"
        # -I keeps this package's own module names off the peer's path.
        command = [program, "-I", str(Path(__file__).with_name("peer_worker.py")), str(folder.absolute())]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        try:
            about = self._ask({"job": "about"})
        except BaseException:
            self.close()
            raise
        self.versions = {name: about["versions"][name] for name in _LIBRARIES if name in about["versions"]}
        self._gpu: str | None = about["gpu"]

    @property
    def backends(self) -> list[str]:
        return ["openvino", "openvino int8", "onnx", "torch", *(["engine"] if self._gpu else [])]

    def time(self, request: Request) -> Round:
        answer = self._ask(request)
        return Round(
            answer["frames"],
            answer["seconds"],
            f"{request.backend.split()[0]} {answer['precision']}",
            input_size=request.size,
            objects=round(answer["objects"], 1),
        )

    def _ask(self, request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode(request) + b"\n")
            self._process.stdin.flush()
        if not (line := self._process.stdout.readline()).startswith(b"{"):
            cause = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise EdgeError(f"The peers' python ended ({cause}). Its environment needs: {_SET_UP}")
        answer = msgspec.json.decode(line)
        if "error" in answer:
            raise EdgeError(answer["error"])
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
