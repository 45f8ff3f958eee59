"""Subtitle files, and the timeline of any subtitles."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from edge_runtime.errors import TelemetryError
from edge_runtime.position import Position
from edge_runtime.telemetry.clocks import Clock, clock_in
from edge_runtime.telemetry.cues import cue_position, is_telemetry
from edge_runtime.telemetry.timeline import Timeline, ends_of, in_order

_SUFFIXES = (".srt", ".ass")  # the second is Autel's
_TIME = r"(\d{1,3}):(\d\d):(\d\d(?:[.,]\d{1,3})?)"
# Cues are split at their times, as some hold blank lines and bare numbers.
_TIMES = re.compile(rf"\n ?(?:Dialogue:[^,\n]{{0,20}},)?{_TIME}\s{{0,3}}(?:-->|,)\s{{0,3}}{_TIME}")
_MOST_CUES, _MOST_LINES = 1_000_000, 10_000_000
TELLING_CUES = 10  # subtitles that show no telemetry in as many are ordinary ones


class Cue(NamedTuple):
    start_s: float
    length_s: float
    text: str


def subtitles_beside(video: Path) -> Path | None:
    """In any letter case; DJI_0001.MP4.srt counts too. A link's target is looked beside as well."""
    for place in (video, Path(os.path.realpath(video))) if video.is_symlink() else (video,):
        with suppress(OSError):
            listed = _subtitles_in(place.parent.absolute(), place.parent.stat().st_mtime_ns)
            wanted = [stem + suffix for suffix in _SUFFIXES for stem in (place.stem, place.name)]
            for name in [f"{place.stem}.SRT", wanted[0], *(listed.get(name.casefold()) for name in wanted)]:
                if name and place.with_name(name).is_file():
                    return place.with_name(name)
    return None


@lru_cache(maxsize=8)
def _subtitles_in(folder: Path, _modified_ns: int) -> dict[str, str]:
    """By folded name. Remembered, as a folder of an archive may hold thousands of videos."""
    return {path.name.casefold(): path.name for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES}


def split_cues(content: bytes) -> list[Cue]:
    if max(content.count(b"\n"), content.count(b"\r")) > _MOST_LINES:
        raise TelemetryError(f"it has over {_MOST_LINES:,} lines. Give the subtitles of one video.")
    text = content.decode(json.detect_encoding(content), errors="replace")
    before, *pieces = _TIMES.split("\n" + text.replace("\r", "\n"), _MOST_CUES + 1)
    if len(pieces) > 7 * _MOST_CUES:
        raise TelemetryError(f"it has over {_MOST_CUES:,} cues. Give the subtitles of one video.")
    if not pieces and is_telemetry(before):
        raise TelemetryError("its cues have no times, so they fit no frame. Copy it from the card again.")
    cues = []
    for h0, m0, s0, h1, m1, s1, body in zip(*[iter(pieces)] * 7, strict=True):
        start = int(h0) * 3600 + int(m0) * 60 + float(s0.replace(",", "."))
        cues.append(Cue(start, int(h1) * 3600 + int(m1) * 60 + float(s1.replace(",", ".")) - start, body))
    return cues


def subtitle_timeline(cues: Sequence[Cue]) -> Timeline:
    """Raises if there is no position in them. The message leaves the file's name to the caller."""
    if not cues:
        raise TelemetryError(
            "it holds no subtitles. Turn on video subtitles in the aircraft's camera settings."
        )
    if not any(is_telemetry(cue.text) for cue in cues[:TELLING_CUES]):
        raise TelemetryError(
            "it holds ordinary subtitles, with no positions. Use the aircraft's own .SRT file."
        )
    kept = [cues[index] for index in in_order([cue.start_s for cue in cues])]
    starts, positions = [cue.start_s for cue in kept], _Positions([cue.text for cue in kept])
    if not any(reversed(positions)):  # a fix is likelier at the end
        raise TelemetryError(
            "it holds no position: the aircraft had no GPS fix, or writes none in a known form. "
            "Give a flight log with --telemetry."
        )
    return Timeline(starts, ends_of(starts, [cue.length_s for cue in kept]), positions)


def starting_clock(subtitles: Path) -> Clock | None:
    """What the camera's clock read at the video's first frame."""
    try:
        with subtitles.open("rb") as file:
            first = split_cues(file.read(4096))[0]
    except (OSError, TelemetryError, IndexError):
        return None
    clock = clock_in(first.text)
    return clock and Clock(clock.seconds - first.start_s, clock.has_fraction)


class _Positions(Sequence[Position | None]):
    """Reads a cue when it is asked for: there is one for every frame, and a run should start at once."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        self._recent: dict[int, Position | None] = {}

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: Any) -> Any:
        recent = self._recent
        if index not in recent:
            if len(recent) > 8:
                recent = self._recent = {}
            recent[index] = cue_position(self._texts[index])
        return recent[index]
