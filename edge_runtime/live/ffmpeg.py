"""RTSP, UDP and USB cameras. This thread only reads, so that no backlog hides in a socket."""

import logging
import socket
import time
from contextlib import closing, suppress
from functools import partial

import av
import av.logging
from av.container import InputContainer

from edge_runtime.live.address import Address
from edge_runtime.live.decoding import Decoding, TooSlow
from edge_runtime.live.view import WRONG_LOGIN, Lost, Refused, View
from edge_runtime.sources.decoders import HardwareError, Nvdec

_REACH_S, _SILENCE_S = 1.0, 2.0
_ANSWER_S = 8.0  # some servers start their camera only when asked
_STARVED_S = 10.0  # with packets but no picture
_UDP_STARVED_S = 1.0  # no connection closes to say that the codec has changed
_STARVED_PACKETS = 15  # so that neither a pause nor a low frame rate counts
_PROVEN_FRAMES = 30
_SOCKET_BYTES = str(4 << 20)
# The decoder learns the rest from the first key frame. An analyzeduration of 0 would mean 5 s.
_NO_PROBING = {"analyzeduration": "1", "fpsprobesize": "0", "fflags": "-genpts"}
_RTSP = {"probesize": "32", "allowed_media_types": "video", "buffer_size": _SOCKET_BYTES}
_USB_SIZE = {"video_size": "1920x1080"}  # the driver takes its nearest
_log = logging.getLogger(__name__)


class FfmpegCamera:
    def __init__(self, address: Address) -> None:
        self.hardware: str | None = None
        self._address = address
        self._threaded = False

    def watch(self, view: View) -> bool:
        # If the program has switched FFmpeg's log on, this thread's lines would show the address.
        with av.logging.Capture() as unwanted:
            try:
                with self._connect() as container:
                    self._read(container, view, unwanted)
                return False
            except (av.FFmpegError, OSError, UnicodeError) as error:
                loss = self._explained(error)
        raise loss  # outside the handler: FFmpeg's error holds the address

    def _connect(self) -> InputContainer:
        address = self._address
        if address.kind == "udp":
            local = {"localaddr": address.host} if address.host.startswith("127.") else {}
            options = {"buffer_size": _SOCKET_BYTES, "overrun_nonfatal": "1"} | local
            return self._open("mpegts", options, _SILENCE_S)
        if address.kind == "usb":
            with suppress(av.ArgumentError):  # USB 2 carries 1080p at full rate only as JPEG
                return self._open("v4l2", _USB_SIZE | {"input_format": "mjpeg"}, _ANSWER_S)
            return self._open("v4l2", _USB_SIZE, _ANSWER_S)
        # FFmpeg has one timeout for a link that is down and a server that is slow.
        socket.create_connection((address.host, address.port), _REACH_S).close()
        transport = "udp" if address.kind == "rtspu" else "tcp"
        return self._open("rtsp", _RTSP | {"rtsp_transport": transport}, _ANSWER_S)

    def _open(self, demuxer: str, options: dict[str, str], patience_s: float) -> InputContainer:
        open_camera = partial(
            av.open,
            self._address.target,
            "r",
            format=demuxer,
            container_options=_NO_PROBING | options,
            timeout=(patience_s, _SILENCE_S),
            metadata_errors="replace",
        )
        if self.hardware == Nvdec.name:
            from edge_runtime.cuda.device import the_gpu

            with the_gpu():
                try:  # apart, or a failure would pass for the camera's
                    av.CodecContext.create("h264", "r", Nvdec.acceleration())
                except av.FFmpegError:
                    self._use_software("it cannot be started")
                else:
                    return open_camera(hwaccel=Nvdec.acceleration())
        return open_camera()

    def _use_software(self, cause: str) -> None:
        _log.warning("%s is decoded in software, not by %s: %s", self._address.name, self.hardware, cause)
        self.hardware = None

    def _read(self, container: InputContainer, view: View, unwanted: list[tuple[int, str, str]]) -> None:
        stream = next((stream for stream in container.streams.video if stream.codec_context), None)
        if stream is None:
            raise Lost("no video arrives" + " as MPEG-TS" * (self._address.kind == "udp"))
        began, seen_at, fruitless = time.perf_counter(), view.seen_at, 0
        decoding = Decoding(stream, view, self.hardware, self._threaded, lossy=self._address.kind == "rtspu")
        try:
            with closing(decoding):
                for packet in container.demux(stream):
                    unwanted.clear()
                    if view.closed.is_set():
                        return
                    if packet.size:
                        decoding.put(packet)
                    seen_at, fruitless = view.seen_at, fruitless + 1 if view.seen_at == seen_at else 0
                    hasty = self._address.kind == "udp" and seen_at > began
                    starved_until = max(seen_at, began) + (_UDP_STARVED_S if hasty else _STARVED_S)
                    if fruitless > _STARVED_PACKETS and time.perf_counter() > starved_until:
                        raise Lost("data arrives, but no whole key frame")
            raise Lost("the stream has ended")
        except TooSlow:
            self._threaded = True
            _log.warning("%s needs several cores to decode. Each adds a frame of delay.", self._address.name)
        except HardwareError as error:
            view.explain("the decoder is restarting")
            if decoding.shown < _PROVEN_FRAMES:  # later, the stream is more likely at fault
                self._use_software(str(error))

    def _explained(self, error: Exception) -> Lost:
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return Refused(WRONG_LOGIN)
        if isinstance(error, PermissionError) and self._address.kind == "usb":
            return Refused("permission is denied. Add this user to the group video")
        if isinstance(error, av.HTTPNotFoundError):
            return Lost("the server has no stream at that path")
        if isinstance(error, av.ExitError | TimeoutError):
            return Lost("it does not answer")
        return Lost((getattr(error, "strerror", None) or "its host name is not valid").lower())
