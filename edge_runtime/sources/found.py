"""A file that may be a recording."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edge_runtime.sources.photos import PHOTO_SUFFIXES
from edge_runtime.telemetry.clocks import clock_in
from edge_runtime.telemetry.container import Header, read_header

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".flv", ".wmv"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".mxf"}
)
PROXY_SUFFIXES = frozenset({".lrf", ".lrv"})
UNREAD_PHOTO_SUFFIXES = frozenset(
    {".dng", ".arw", ".cr2", ".cr3", ".nef", ".orf", ".raf", ".rw2", ".gpr", ".iiq", ".heic", ".heif", ".hif"}
)
MEDIA_SUFFIXES = VIDEO_SUFFIXES | PROXY_SUFFIXES | PHOTO_SUFFIXES | UNREAD_PHOTO_SUFFIXES | {".thm", ".scr"}
# DJI_0001, DJI_0001_002 (a part), DJI_20240227223045_0001_Z_waypoint1
_DJI = re.compile(
    r"DJI_(?:(?P<stamp>\d{14})_)?(?P<number>\d{4})(?:_(?P<part>\d{3}))?"
    r"(?:_(?P<lens>[WZTSVDR]|WIDE|ZOOM|THRM|SCRN|MS_(?:G|R|RE|NIR))(?![^\W_]))?(?P<rest>\D.*|)"
)


@dataclass(frozen=True, eq=False)
class Found:
    path: Path
    name: str  # from the folder that was given
    size: int
    is_photo: bool
    is_named: bool = False  # by the user, not found in a folder

    @classmethod
    def at(cls, path: Path, name: str) -> "Found":
        try:
            size = path.stat().st_size
        except OSError:  # reading it will say why
            size = 0
        suffix = path.suffix.lower()
        return cls(path, name, size, suffix in PHOTO_SUFFIXES or suffix in UNREAD_PHOTO_SUFFIXES)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def folder(self) -> str:
        return str(self.path).removesuffix(self.path.name)

    @property
    def stem(self) -> str:
        return self.path.stem.upper()

    @cached_property
    def dji(self) -> re.Match[str] | None:
        return _DJI.fullmatch(self.stem)

    @cached_property
    def header(self) -> Header | None:
        return read_header(self.path)

    @property
    def stamp_s(self) -> float | None:
        """The time in its name, on the camera's clock."""
        stamp = self.dji["stamp"] if self.dji else None
        clock = stamp and clock_in(re.sub("(....)(..)(..)(..)(..)(..)", r"\1-\2-\3 \4:\5:\6", stamp))
        return clock.seconds if clock else None
