"""A camera on loopback that can fail: MediaMTX as its RTSP server, and ffmpeg playing a clip. Needs Linux."""

import json
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from edge_runtime.errors import EdgeError

HOST = "127.0.0.1"
_OTHER_SERVICES = ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")


def missing_programs() -> list[str]:
    return [name for name in ("mediamtx", "ffmpeg") if not shutil.which(name)]


def free_port(kind: socket.SocketKind = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def wait_for(condition: Callable[[], object], what: str, patience_s: float = 60) -> None:
    deadline = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > deadline:
            raise EdgeError(f"Waited {patience_s:.0f} s in vain for {what}.")
        time.sleep(0.01)


class Program:
    """A process that can be killed, frozen and started again."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, command: Sequence[object]) -> None:
        self.kill()
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.log.parent
            )

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)


class Rig:
    """`serve()`, then `publish(clip)`, and read `url`. With a `password`, the reader is the user `pilot`."""

    def __init__(self, folder: Path, password: str | None = None) -> None:
        if missing := missing_programs():
            raise EdgeError(f"{' and '.join(missing)} must be on PATH. Both are on conda-forge.")
        self.port = free_port()
        self.url = f"rtsp://{HOST}:{self.port}/camera"
        self.server, self.publisher = Program(folder / "server.log"), Program(folder / "publisher.log")
        self.playing: Path | None = None
        self._settings, self._password = folder / "mediamtx.yml", password

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *error: object) -> None:
        self.publisher.kill()
        self.server.kill()

    def serve(self) -> None:
        rtp = free_port(socket.SOCK_DGRAM) // 2 * 2  # must be even
        reader = {"user": "pilot", "pass": self._password} if self._password else {"user": "any"}
        settings = dict.fromkeys(_OTHER_SERVICES, False) | {
            "writeQueueSize": 8192,  # packets; the default loses a part of each large key frame
            "rtspTransports": ["tcp", "udp"],
            "rtspAddress": f"{HOST}:{self.port}",
            "rtpAddress": f"{HOST}:{rtp}",
            "rtcpAddress": f"{HOST}:{rtp + 1}",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        self._settings.write_text(json.dumps(settings))
        self.server.start(["mediamtx", self._settings.absolute()])
        wait_for(lambda: "listener opened" in self.server.log.read_text(), f"MediaMTX ({self.server.log})")

    def publish(self, clip: Path, loop: bool = True) -> None:
        """Replaces what was playing, and returns once the server has the stream."""
        before = self._publications()
        self._play(clip, loop, ["-f", "rtsp", "-rtsp_transport", "tcp", self.url])
        wait_for(lambda: self._publications() > before, f"ffmpeg ({self.publisher.log})")

    def send(self, clip: Path, port: int, loop: bool = True) -> None:
        """As MPEG-TS over UDP, which needs no server."""
        target = f"udp://{HOST}:{port}?pkt_size=1316&localaddr={HOST}"
        self._play(clip, loop, ["-f", "mpegts", "-flush_packets", 1, target])

    def _play(self, clip: Path, loop: bool, output: Sequence[object]) -> None:
        self.playing = clip
        source = ["-re", "-stream_loop", -loop, "-i", clip.absolute(), "-map", "0:v:0"]
        self.publisher.start(["ffmpeg", "-v", "error", *source, "-c", "copy", *output])

    def _publications(self) -> int:
        return self.server.log.read_text().count("is publishing to path")
