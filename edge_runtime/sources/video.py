"""Video files: every frame that decodes, timed by its timestamp."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from edge_runtime.errors import SourceError
from edge_runtime.frame import Frame
from edge_runtime.sources.decoders import MOST_PIXELS, Decoder, HardwareError, Nvdec, Software
from edge_runtime.sources.gstreamer import Nvv4l2
from edge_runtime.telemetry.container import PROTOCOLS, file_url

# FFmpeg would also "play" text files, photos, and playlists that point anywhere.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,mxf,h264,hevc,m4v,mjpeg,ivf,nut,ogg,yuv4mpegpipe"
_DECLARE_LENGTH = ("mov", "matroska", "flv")
_SLACK_S = 0.5  # healthy headers are a frame or two off
_log = logging.getLogger(__name__)


class Video:
    """Opens at once, so a file that is no video fails before any frame is asked for."""

    def __init__(self, location: Path | str, name: str) -> None:
        self.decoder = Software.name  # the one at work
        self._location, self._name = location, name
        self._shown = str(location) if isinstance(location, Path) else name  # a URL may hold a password
        self._open()

    @property
    def seconds(self) -> float | None:
        """The length that the header claims."""
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def interval_s(self) -> float:
        """Between frames, as the header claims."""
        return 1 / float(self._stream.guessed_rate or 30)

    def _open(self, acceleration: HWAccel | None = None) -> None:
        self._container = _open_container(self._location, self._shown, acceleration)
        streams = [
            s
            for s in self._container.streams.video
            if s.codec_context and not s.disposition & s.disposition.attached_pic
        ]
        if not streams:
            self._container.close()
            raise SourceError(
                f"{self._shown} holds no video that can be decoded. Give the camera's recording."
            )
        self._stream = max(streams, key=lambda s: s.width * s.height)  # not an embedded preview
        width, height = self._stream.width, self._stream.height
        if width * height > MOST_PIXELS:
            self._container.close()
            raise SourceError(f"{self._shown} is {width}x{height}, over 8192x8192 pixels. Scale it down.")
        self._unreadable, self._reached_s = 0, 0.0

    def _reopen(self, acceleration: HWAccel | None = None) -> None:
        self._container.close()
        self._open(acceleration)

    def frames(self, hardware: str | None = None) -> Generator[Frame, None, None]:
        """If the file is cut or damaged, raises after the last frame that it could give."""
        given = 0
        if hardware and isinstance(self._location, Path):  # only a file can be read again, in software
            try:
                with closing(self._frames(self._start(hardware))) as frames:
                    for frame in frames:
                        yield frame
                        given += 1
                return
            except HardwareError as error:
                _log.warning(
                    "%s is decoded in software from frame %d, not by %s: %s",
                    self._name,
                    given,
                    hardware,
                    str(error),
                )
                self._reopen()
        with closing(self._frames(Software(self._stream))) as frames:
            yield from islice(frames, given, None)

    def _start(self, hardware: str) -> Decoder:
        try:
            if hardware == Nvdec.name:
                from edge_runtime.cuda.device import the_gpu

                with the_gpu():
                    self._reopen(Nvdec.acceleration())
                return Nvdec(self._stream)
            self._stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
            first = next(self._container.decode(self._stream))
            self._reopen()
            return Nvv4l2(self._stream, first)
        except (SourceError, av.FFmpegError, StopIteration) as error:
            raise HardwareError("it cannot be started") from error

    def _frames(self, decoder: Decoder) -> Generator[Frame, None, None]:
        clock, index = _Clock(self.interval_s), 0
        self.decoder, tick = decoder.name, float(self._stream.time_base or 0)
        with closing(decoder):
            for packet in chain(self._packets(), [None]):
                for decoded in decoder.decode(packet):
                    time_s = clock.tick(None if decoded.pts is None else decoded.pts * tick)
                    yield Frame(self._name, index, time_s, decoded.picture)
                    index += 1
        if index == 0:
            raise SourceError(f"{self._shown} has no frame that can be decoded. Copy it from the card again.")
        if self._cut_short():
            raise SourceError(
                f"{self._shown} is cut short: it ends after {index} frames ({clock.now:.1f} s)."
            )
        if damaged := self._unreadable + decoder.damaged:
            raise SourceError(f"{self._shown} is damaged in {damaged} place(s); {index} frames were read.")

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    self._reached_s = max(
                        self._reached_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
                if packet.size and packet.stream is self._stream:
                    yield packet
        except av.FFmpegError:
            self._unreadable += 1
        except IndexError:  # PyAV, on flushing a stream that appeared after the header
            pass

    def _cut_short(self) -> bool:
        kind = self._container.format.name.partition(",")[0]
        entries = self._stream.index_entries
        if kind == "mov" and len(entries) and entries[-1].pos + entries[-1].size > self._container.size > 0:
            return True
        if kind == "avi":  # its header counts frame periods
            return self._reached_s < float(self._stream.frames * (self._stream.time_base or 0)) - _SLACK_S
        return kind in _DECLARE_LENGTH and self._reached_s < (self.seconds or 0) - _SLACK_S

    def close(self) -> None:
        self._container.close()


class _Clock:
    """Seconds from the first frame. Where timestamps are missing or restart, time goes on by one frame."""

    def __init__(self, interval_s: float) -> None:
        self.now = 0.0
        self._interval_s = interval_s
        self._origin: float | None = None
        self._started = False

    def tick(self, stamp: float | None) -> float:
        if stamp is not None and self._origin is not None and stamp - self._origin > self.now:
            self._interval_s = min(stamp - self._origin - self.now, 2 * self._interval_s)
            self.now = stamp - self._origin
        else:
            self.now += self._interval_s * self._started
            self._origin = self._origin if stamp is None else stamp - self.now
        self._started = True
        return self.now


def _open_container(location: Path | str, shown: str, acceleration: HWAccel | None) -> InputContainer:
    options = (
        {"protocol_whitelist": PROTOCOLS, "format_whitelist": _FORMATS} if isinstance(location, Path) else {}
    )
    try:
        if isinstance(location, Path) and location.stat().st_size == 0:
            kind = "empty" if location.is_file() else "a pipe or a device, not a file"
            raise SourceError(f"{location} is {kind}. Copy it from the card again.")
        return av.open(
            file_url(location) if isinstance(location, Path) else location,
            container_options=options,
            timeout=None if options else 10,
            metadata_errors="replace",
            hwaccel=acceleration,
        )
    except OSError as error:
        raise SourceError(
            f"{shown} cannot be opened ({error.strerror}). Check that it is readable."
        ) from None
    except av.FFmpegError:
        if isinstance(location, Path) and _lacks_index(location):
            raise SourceError(
                f"{location} has no index (moov atom), as when power is lost while recording. "
                "Repair it in the aircraft or with a tool such as untrunc."
            ) from None
        raise SourceError(
            f"{shown} is not a video. Give an MP4, MOV, MKV or TS file; photos go with --images."
        ) from None


def _lacks_index(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(12)
    return start[4:8] in (b"ftyp", b"mdat", b"wide") and start[8:] not in (b"heic", b"heix", b"mif1", b"avif")
