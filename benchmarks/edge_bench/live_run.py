"""A live edge-run, watched from outside: its results, its alerts, and what it holds. Needs Linux."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from edge_bench.rig import HOST, wait_for
from edge_runtime.cli.shell import INCOMPLETE
from edge_runtime.errors import EdgeError
from edge_runtime.records import FrameResult, Summary

_POLL_S = 0.01


@dataclass(frozen=True)
class Held:
    megabytes: float
    threads: int
    files: int


class LiveRun:
    """Times are of perf_counter(), when the line or the message was seen."""

    def __init__(self, camera: str, out: Path, options: Sequence[str]) -> None:
        self.results: list[tuple[float, float]] = []  # and the frame's time_s
        self.alerts: list[float] = []
        try:
            self._mavlink: Any = import_module("pymavlink.dialects.v20.common").MAVLink(None)
        except ImportError as error:
            raise EdgeError('This benchmark needs pymavlink. Run: pip install ".[mavlink]"') from error
        self._station = socket.socket(type=socket.SOCK_DGRAM)
        self._station.bind((HOST, 0))
        self._station.settimeout(_POLL_S)
        self._out, self._log = out, out.with_suffix(".log")
        link = f"udpout:{HOST}:{self._station.getsockname()[1]}"
        command = [sys.executable, "-m", "edge_runtime", "--camera", camera, "--mavlink", link]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen([*command, "--out", out, *options], stdout=log, stderr=log)
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()

    def __enter__(self) -> "LiveRun":
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._thread.join()
        self._station.close()

    def next_result(self) -> float:
        """Seconds until it comes."""
        began, known = time.perf_counter(), len(self.results)
        wait_for(lambda: len(self.results) > known or self._process.poll() is not None, "a result", 600)
        self._require_running()
        return self.results[known][0] - began

    def held(self) -> Held:
        self._require_running()
        process = Path(f"/proc/{self._process.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        megabytes = int(status["VmRSS"].split()[0]) * 1024 / 1e6
        return Held(megabytes, int(status["Threads"]), len(list((process / "fd").iterdir())))

    def finish(self) -> Summary:
        self._process.terminate()
        if self._process.wait() not in (0, INCOMPLETE):
            self._require_running()
        return msgspec.json.decode((self._out / "summary.json").read_bytes(), type=Summary)

    def _require_running(self) -> None:
        if (status := self._process.poll()) is not None:
            raise EdgeError(f"edge-run ended with status {status}: {self._log.read_text()[-500:].strip()}")

    def _watch(self) -> None:
        path, read = self._out / "detections.jsonl", 0
        while self._process.poll() is None:
            self._listen()
            if path.exists() and path.stat().st_size > read:
                with path.open("rb") as file:
                    file.seek(read)
                    lines = [line for line in file if line.endswith(b"\n")]
                now, read = time.perf_counter(), read + sum(map(len, lines))
                self.results += [(now, msgspec.json.decode(line, type=FrameResult).time_s) for line in lines]

    def _listen(self) -> None:
        try:
            content = self._station.recv(4096)
        except TimeoutError:
            return
        for message in self._mavlink.parse_buffer(content) or ():
            if message.get_type() == "STATUSTEXT" and ": asset " in message.text:
                self.alerts.append(time.perf_counter())
