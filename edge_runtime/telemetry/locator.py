"""Finds the telemetry of each video and photo."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge_runtime.errors import TelemetryError
from edge_runtime.position import Position
from edge_runtime.telemetry.container import read_header, track_cues
from edge_runtime.telemetry.exif import photo_clock_s, photo_position
from edge_runtime.telemetry.subtitles import split_cues, subtitle_timeline, subtitles_beside
from edge_runtime.telemetry.timeline import Timeline
from edge_runtime.telemetry.tlog import log_timeline, starts_as_log

_LARGEST_BYTES = 256 << 20
_ENOUGH = 0.9  # of a video with a position; less is worth a note
Video = Path | str  # a string is a URL


class Locator:
    """`offset_s` is the time of the run's first frame on the telemetry's clock, which starts at 0."""

    def __init__(self, telemetry: Path | None = None, offset_s: float | None = None) -> None:
        if offset_s is not None and not math.isfinite(offset_s):
            raise TelemetryError(f"--telemetry-offset cannot be {offset_s}. Give a number of seconds.")
        self._path, self._offset_s = telemetry, offset_s or 0.0
        self._given: Timeline | None
        self._given, self._is_log = _read(telemetry) if telemetry else (None, False)
        self._later_s: dict[Video, float] = {}  # by how much a video starts after the run's first
        self._first_photo_s: float | None = None  # on the camera's clock
        if self._given and self._is_log and offset_s is None:
            raise TelemetryError(
                f"{telemetry} runs on the ground station's clock, not the camera's. Say with "
                f"--telemetry-offset how many seconds into the log (0 to {self._given.ends_s[-1]:.0f}) "
                "the first frame or photo was taken."
            )

    def align(self, videos: Sequence[Sequence[Video]], photos: Sequence[Path]) -> None:
        """Places the run's recordings, each as its parts, in a given file. Raises if that cannot be done."""
        if self._given is None:
            return
        if not self._is_log and (len(videos) > 1 or (photos and not videos)):
            raise TelemetryError(
                f"{self._path} holds the subtitles of one video, but the input is "
                f"{f'{len(videos)} recordings' if videos else 'photos'}. Leave out --telemetry: "
                "subtitles beside a video and positions inside a photo are found without it."
            )
        clocks = [_video_clock_s(parts[0]) for parts in videos] if len(videos) > 1 else [0.0] * len(videos)
        for parts, clock_s in zip(videos, clocks, strict=True):
            later_s = clock_s - clocks[0]
            for part in parts:
                self._later_s[part] = later_s
                later_s += _seconds(part)
        if photos and not videos:  # a camera may time its videos in another zone than its photos
            self._first_photo_s = _first_clock_s(photos[0])

    def video(self, path: Video) -> Timeline:
        """Never raises: the timeline's note says what was wrong with subtitles that were found."""
        timeline, origin = (self._given, str(self._path)) if self._given else _found(path)
        timeline = replace(timeline, offset_s=self._offset_s + self._later_s.get(path, 0.0))
        if timeline.starts_s and (seconds := _seconds(path)):
            known = timeline.share_known(seconds)
            if (known < _ENOUGH and (1 - known) * seconds > 1.5) or not known:
                note = (
                    f"{origin} gives a position for {known:.0%} of this video. It runs from "
                    f"{timeline.starts_s[0]:.0f} to {timeline.ends_s[-1]:.0f} s, and the video from "
                    f"{timeline.offset_s:.0f} to {timeline.offset_s + seconds:.0f} s."
                )
                return replace(timeline, note=note)
        return timeline

    def photo(self, path: Path, content: bytes) -> Position | None:
        """Its own position, which needs no clocks to agree, comes before the log's."""
        if (own := photo_position(content)) or self._given is None or self._first_photo_s is None:
            return own
        clock_s = photo_clock_s(content)
        return None if clock_s is None else self._given.at(self._offset_s + clock_s - self._first_photo_s)


def _read(path: Path) -> tuple[Timeline, bool]:
    """And whether it is a log."""
    try:
        if path.stat().st_size > _LARGEST_BYTES or not path.is_file():
            raise TelemetryError(
                f"it is not a file of under {_LARGEST_BYTES >> 20} MB. Give an .SRT or .tlog file."
            )
        content = path.read_bytes()
        if path.suffix.lower() == ".tlog" or starts_as_log(content):
            return log_timeline(content), True
        return subtitle_timeline(split_cues(content)), False
    except OSError as error:
        raise TelemetryError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except TelemetryError as error:
        raise TelemetryError(f"{path}: {error}") from None


def _found(video: Video) -> tuple[Timeline, str]:
    """From the subtitles beside it, or else from those inside it; and what to call them."""
    if isinstance(video, str):
        return Timeline(), ""
    note = None
    if beside := subtitles_beside(video):
        try:
            return _read(beside)[0], beside.name
        except TelemetryError as error:
            note = str(error).replace(str(beside), beside.name)
    if cues := track_cues(video):
        try:
            return subtitle_timeline(cues), "The subtitle track"
        except TelemetryError as error:
            note = note or f"The subtitle track: {error}"
    return Timeline(note=note), ""


def _seconds(video: Video) -> float:
    header = read_header(video) if isinstance(video, Path) else None
    return header.seconds if header else 0.0


def _video_clock_s(video: Video) -> float:
    header = read_header(video) if isinstance(video, Path) else None
    if header is None or header.clock_s is None:
        raise TelemetryError(
            f"{video if isinstance(video, Path) else 'A URL'} does not say when it was recorded, so it "
            "cannot share a log with other videos. Run each video with its own --telemetry-offset."
        )
    return header.clock_s


def _first_clock_s(photo: Path) -> float:
    try:
        with photo.open("rb") as file:
            clock_s = photo_clock_s(file.read(_LARGEST_BYTES))
    except OSError:
        clock_s = None
    if clock_s is None:
        raise TelemetryError(
            f"{photo} does not say when it was taken, so the photos cannot be placed in the log. "
            "Give the camera's original files."
        )
    return clock_s
