"""What an MP4, MOV or MKV file says about itself, without decoding it."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edge_runtime.telemetry.clocks import clock_in
from edge_runtime.telemetry.cues import LONGEST_CUE, is_telemetry
from edge_runtime.telemetry.subtitles import TELLING_CUES, Cue

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.stream import Stream

PROTOCOLS = "file,subfile"
_BLANK, _STRIDE, _LEAST_BLANK_BYTES = bytes(4096), 4 << 20, 64 << 20
# Without a decoder, FFmpeg does not spend a 4K frame or two on learning what the header already says.
_OPTIONS = {"protocol_whitelist": PROTOCOLS, "format_whitelist": "mov,matroska", "codec_whitelist": "none"}
_TEXT_CODECS = ("mov_text", "srt", "subrip", "text", "ass", "ssa", "webvtt")
_MOST_TRACKS = 4
Samples = Generator[tuple[int, int, bytes], None, None]  # start and length in ticks, and text


@dataclass(frozen=True)
class Header:
    seconds: float
    clock_s: float | None  # when it was made, on the camera's clock, in whole seconds
    size: tuple[int, int]


def file_url(path: Path) -> str:
    """For FFmpeg, without the zeros that a recorder had reserved when power failed: it would search them."""
    end = size = path.stat().st_size
    with path.open("rb", buffering=0) as file:
        while end > _STRIDE:
            file.seek(end - len(_BLANK))
            if file.read(len(_BLANK)) != _BLANK:
                break
            end -= _STRIDE
    url = f"file:{path}"
    return f"subfile,,end,{end + _STRIDE},,:{url}" if size - end > _LEAST_BLANK_BYTES else url


def read_header(path: Path) -> Header | None:
    """None if it is damaged, or of another format."""
    with _opened(path) as container:
        if container is None or not container.streams.video:
            return None
        video = container.streams.video[0]
        if video.duration and video.time_base:
            seconds = float(video.duration * video.time_base)
        else:
            seconds = (container.duration or 0) / 1e6
        clock = clock_in(container.metadata.get("creation_time", ""))
        size = (video.width, video.height) if video.codec_context else (0, 0)
        return Header(seconds, clock.seconds if clock else None, size)


def track_cues(path: Path) -> list[Cue]:
    """Of the first track that holds telemetry, timed from the first frame."""
    import av

    with _opened(path) as container:
        if container is None or not container.streams.video:
            return []
        video = container.streams.video[0]
        origin_s = float((video.start_time or 0) * (video.time_base or 0))
        for track in container.streams.subtitles[:_MOST_TRACKS]:
            codec, tick = track.codec_context and track.codec_context.name, float(track.time_base or 0)
            if codec not in _TEXT_CODECS:
                continue
            samples = _indexed(path, track) if codec == "mov_text" else _demuxed(path, track.index)
            cues: list[Cue] = []
            is_wanted = False
            with closing(samples), suppress(OSError, av.FFmpegError):  # reading the video reports a cut
                for start, length, text in samples:
                    cues.append(Cue(start * tick - origin_s, length * tick, text.decode(errors="replace")))
                    is_wanted = is_wanted or is_telemetry(cues[-1].text)
                    if not is_wanted and len(cues) >= TELLING_CUES:
                        break
            if is_wanted:
                return cues
    return []


def _indexed(path: Path, track: "Stream") -> Samples:
    """An MP4's index says where each cue lies, so none of the video between them is read."""
    entries = [(entry.timestamp, entry.pos, entry.size) for entry in track.index_entries]
    ends = [start for start, _, _ in entries[1:]] + [(track.start_time or 0) + (track.duration or 0)]
    with path.open("rb", buffering=0) as file:
        for (start, position, size), end in zip(entries, ends, strict=False):
            file.seek(position)
            if text := file.read(min(size, LONGEST_CUE))[2:]:  # after its length
                yield start, end - start, text


def _demuxed(path: Path, track: int) -> Samples:
    """An MKV has no such index. It is opened again, as this leaves it at its end."""
    with _opened(path) as container:
        for packet in container.demux(container.streams[track]) if container else ():
            if packet.pts is not None and packet.size:
                yield packet.pts, packet.duration or 0, bytes(packet)[:LONGEST_CUE]


@contextmanager
def _opened(path: Path) -> Iterator["InputContainer | None"]:
    import av  # photos need no PyAV

    container = None
    try:
        if path.is_file():  # what is read from a pipe is gone
            container = av.open(file_url(path), container_options=_OPTIONS, metadata_errors="replace")
    except (OSError, av.FFmpegError):
        pass
    try:
        yield container
    finally:
        if container:
            container.close()
