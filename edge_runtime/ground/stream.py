"""--stream: the annotated video as RTP H.264, which QGroundControl and Mission Planner show."""

import logging
import socket
import threading
import time
from contextlib import closing
from typing import Any

import av

from edge_runtime.board import is_jetson
from edge_runtime.errors import OutputError
from edge_runtime.ground.address import Address, parse_address, udp_socket
from edge_runtime.ground.encoders import RATE, Encoder, Nvv4l2, Software, try_hardware
from edge_runtime.ground.newest import Newest, Shot
from edge_runtime.sinks.drawing import fitted
from edge_runtime.sinks.painter import TICK, Painter
from edge_runtime.sinks.sink import Step
from edge_runtime.sources.decoders import HardwareError

_BOUNDS = (1280, 720)
_GRAIN = 8  # GStreamer pads each row of chroma to four bytes
_CORE_SHARE = 0.2  # of one core; beyond it the stream skips frames
_PACKET_BYTES = 1200  # leaves room for a VPN's headers
_MUXING = {"payload_type": "96", "rtpflags": "skip_rtcp", "packetsize": str(_PACKET_BYTES)}
_RETRY_S, _PATIENCE_S = 1.0, 3.0
_log = logging.getLogger(__name__)


class Stream:
    def __init__(self, url: str) -> None:
        scheme, _, rest = url.strip().partition("://")
        address = parse_address(rest)
        if scheme.lower() not in ("udp", "rtp") or address is None:
            raise OutputError(
                f"Video cannot be streamed to {url!r}. Give the ground station's address and port, "
                "as in udp://192.168.1.10:5600."
            )
        self._address = address
        self._kind: type[Software | Nvv4l2] = Software
        if is_jetson():
            try:
                try_hardware()
                self._kind = Nvv4l2
            except HardwareError as error:
                self._use_software(error)
        _log.info("Streaming to %s, port %d. Encoder: %s.", *address, self.encoder)
        self._coder: tuple[Painter, Encoder] | None = None
        self._newest = Newest(_BOUNDS)
        self._thread = threading.Thread(target=self._run, name="edge-stream", daemon=True)
        self._thread.start()

    @property
    def encoder(self) -> str:
        return self._kind.name

    def write(self, step: Step) -> None:
        self._newest.offer(step)

    def close(self) -> None:
        self._newest.close()
        self._thread.join(_PATIENCE_S)

    def _run(self) -> None:
        start = due = time.monotonic()
        number = 0
        try:
            with closing(_Rtp(self._address)) as rtp:
                while shot := self._newest.take(after=number):
                    number, began, spent = shot.number, time.monotonic(), time.thread_time()
                    for tick, picture in self._encode(shot, round((began - start) / TICK)):
                        rtp.send(tick, picture)
                    # A late frame leaves the next one its turn, so a camera's jitter costs no frames.
                    rest = max(1 / RATE, (time.thread_time() - spent) / _CORE_SHARE)
                    due = max(due, began - 1 / RATE) + rest
                    time.sleep(max(due - time.monotonic(), 0))
        finally:
            self._drop_coder()

    def _encode(self, shot: Shot, tick: int) -> list[tuple[int, bytes]]:
        size = fitted(shot.frame_size, _BOUNDS, _GRAIN)
        try:
            if self._coder is None or self._coder[0].size != size:
                self._drop_coder()
                painter = Painter(size, shot.picture)
                self._coder = painter, self._kind(painter)
            painter, encoder = self._coder
            painter.paint(shot.picture, shot.result.objects, shot.frame_size)
            return encoder.encode(tick)
        except HardwareError as error:
            self._drop_coder()
            self._use_software(error)
            return self._encode(shot, tick)

    def _drop_coder(self) -> None:
        if self._coder:
            self._coder[1].close()
        self._coder = None

    def _use_software(self, error: HardwareError) -> None:
        _log.warning("Not using %s, so the stream is encoded in software: %s", Nvv4l2.name, str(error))
        self._kind = Software


class _Rtp:
    """One session, whatever becomes of the encoder or the network. FFmpeg cuts the packets."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._route: tuple[socket.socket, Any] | None = None
        self._retry_at = 0.0
        self._warned = False
        self._muxer = av.open(self, "w", "rtp", container_options=_MUXING)
        self._track = self._muxer.add_mux_stream("h264", width=_BOUNDS[0], height=_BOUNDS[1], time_base=TICK)

    def send(self, tick: int, picture: bytes) -> None:
        packet = av.Packet(picture)
        packet.stream, packet.time_base = self._track, TICK
        packet.pts = packet.dts = tick
        self._muxer.mux(packet)

    def write(self, packet: bytes) -> int:
        """For the muxer. What cannot go now is dropped, as late video is of no use."""
        if time.monotonic() >= self._retry_at:
            try:
                sender, receiver = self._route = self._route or udp_socket(self._address)
                sender.sendto(packet, receiver)
            except BlockingIOError:
                pass
            except OSError as error:
                self._retry_at = time.monotonic() + _RETRY_S
                if not self._warned:
                    _log.warning(
                        "The stream cannot reach %s (%s). Trying on.", self._address[0], error.strerror
                    )
                self._warned = True
        return len(packet)

    def close(self) -> None:
        self._muxer.close()
        if self._route:
            self._route[0].close()
