"""Video files: every frame that decodes, timed by its timestamp."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from edge_runtime.errors import SourceError
from edge_runtime.frame import Frame
from edge_runtime.processor import cores
from edge_runtime.sources.planes import Orientation, to_picture

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".flv", ".wmv"}
    | {".h264", ".264", ".h265", ".265", ".hevc"}
)
# FFmpeg would also "play" text files, photos, and playlists that point anywhere.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,mxf,h264,hevc,m4v,mjpeg,ivf,nut,ogg,yuv4mpegpipe"
_DECLARE_LENGTH = ("mov", "matroska", "flv")
_MOST_PIXELS = 8192 * 8192
_SLACK_S = 0.5  # healthy headers are a frame or two off


class Video:
    """Opens at once, so a file that is no video fails before any frame is asked for."""

    def __init__(self, location: Path | str, name: str) -> None:
        self._name = name
        self._shown = str(location) if isinstance(location, Path) else name  # a URL may hold a password
        self._container = self._open(location)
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
        self._stream.thread_type = "AUTO"
        self._stream.thread_count = min(cores() + 1, 8)
        self._stream.codec_context.options = {"max_pixels": str(_MOST_PIXELS)}
        self._damaged = 0
        self._reached_s = 0.0

    @property
    def seconds(self) -> float | None:
        """The length that the header claims."""
        return self._container.duration / av.time_base if self._container.duration else None

    def _open(self, location: Path | str) -> InputContainer:
        options = (
            {"protocol_whitelist": "file", "format_whitelist": _FORMATS} if isinstance(location, Path) else {}
        )
        target = f"file:{location}" if isinstance(location, Path) else location
        try:
            if isinstance(location, Path) and location.stat().st_size == 0:
                raise SourceError(f"{location} is empty. Copy it from the card again.")
            return av.open(
                target, container_options=options, timeout=None if options else 10, metadata_errors="replace"
            )
        except OSError as error:
            raise SourceError(
                f"{self._shown} cannot be opened ({error.strerror}). Check that it is readable."
            ) from None
        except av.FFmpegError:
            if isinstance(location, Path) and _lacks_index(location):
                raise SourceError(
                    f"{location} has no index (moov atom), as when power is lost while recording. "
                    "Repair it in the aircraft or with a tool such as untrunc."
                ) from None
            raise SourceError(
                f"{self._shown} is not a video. Give an MP4, MOV, MKV or TS file; photos go with --images."
            ) from None

    def frames(self) -> Generator[Frame, None, None]:
        """If the file is cut or damaged, raises after the last frame that it could give."""
        clock = _Clock(1 / float(self._stream.guessed_rate or 30))
        index, size, orientation = 0, None, Orientation()
        for decoded in self._decoded():
            if size != (decoded.width, decoded.height):
                size, orientation = (decoded.width, decoded.height), Orientation.of(decoded)
            self._damaged += decoded.is_corrupt
            yield Frame(self._name, index, clock.tick(decoded.time), to_picture(decoded, orientation))
            index += 1
        if index == 0:
            raise SourceError(f"{self._shown} has no frame that can be decoded. Copy it from the card again.")
        if self._cut_short():
            raise SourceError(
                f"{self._shown} is cut short: it ends after {index} frames ({clock.now:.1f} s)."
            )
        if self._damaged:
            raise SourceError(
                f"{self._shown} is damaged in {self._damaged} place(s); {index} frames were read."
            )

    def _decoded(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    self._reached_s = max(
                        self._reached_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
                if packet.size and packet.stream is self._stream:
                    yield from self._decode(packet)
        except av.FFmpegError:
            self._damaged += 1
        except IndexError:  # PyAV, on flushing a stream that appeared after the header
            pass
        yield from self._decode(None)

    def _decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._damaged += 1
            return []
        for frame in frames:
            frame.time_base = self._stream.time_base  # flushed frames have none
        return frames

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


def _lacks_index(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(12)
    return start[4:8] in (b"ftyp", b"mdat", b"wide") and start[8:] not in (b"heic", b"heix", b"mif1", b"avif")
