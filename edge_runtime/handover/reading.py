"""The files of a folder that a power cut may have torn, or that somebody else may have made."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from edge_runtime.errors import RunError

_T = TypeVar("_T")
_LONGEST_LINE = 16 << 20
_LARGEST_FILE = 256 << 20  # of those that are read whole
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


def inside(folder: Path, name: str) -> Path | None:
    """A plain file of the run. A link could put any of the reader's files into a report that is sent on."""
    path = folder
    for part in name.split("/"):
        path = path / part
        if part == ".." or path.is_symlink():
            return None
    return path if path.is_relative_to(folder) and path.is_file() else None


def record_file(folder: Path, name: str) -> Path | None:
    """None if it is absent. To pass over one that is there would leave a report silently short."""
    path = folder / name
    if inside(folder, name):
        return path
    if path.is_symlink() or path.exists():
        raise RunError(f"{path} is a link or not a plain file, and is not read. Put the file itself there.")
    return None


def read_whole(folder: Path, name: str) -> bytes | None:
    if not (path := record_file(folder, name)):
        return None
    if path.stat().st_size > _LARGEST_FILE:
        raise RunError(f"{path} is over {_LARGEST_FILE >> 20} MiB, so no run wrote it. Copy the run again.")
    return path.read_bytes()


class Versioned(msgspec.Struct):
    format: int


def read_json(folder: Path, name: str, kind: type[_T], newest_format: int | None = None) -> _T | None:
    if (content := read_whole(folder, name)) is None:
        return None
    try:
        if newest_format and (found := msgspec.json.decode(content, type=Versioned).format) > newest_format:
            raise RunError(
                f"{folder / name} has format {found}, and this release reads up to {newest_format}. "
                "Upgrade edge-runtime."
            )
        return msgspec.json.decode(content, type=kind)
    except _UNREADABLE as error:
        raise RunError(f"{folder / name} is damaged ({error}). Copy the run again.") from error


def read_lines(path: Path, kind: type[_T], damaged: list[str] | None = None) -> Iterator[_T]:
    """The sound lines of a JSON Lines file, if there is one. Its name joins `damaged` for each other line."""
    if not record_file(path.parent, path.name):
        return
    decoder = msgspec.json.Decoder(kind)
    with path.open("rb") as file:
        for line in iter(partial(file.readline, _LONGEST_LINE), b""):
            # What a power cut kept from the disk reads as zeros, and a resumed run writes on after it.
            _, zero, text = line.rpartition(b"\0")
            try:
                record = decoder.decode(text)
            except _UNREADABLE:
                record = None
            if damaged is not None and (zero or (record is None and text.strip())):
                damaged.append(path.name)
            if record is not None:
                yield record
