"""Knows a file by its content."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path

from edge_runtime.errors import SourceError
from edge_runtime.sources.found import Found
from edge_runtime.telemetry.subtitles import subtitles_beside

# Runs and reviews store fingerprints, so these must never change.
_BLOCKS, _BLOCK_BYTES = 16, 16 << 10
_COMPARED_WHOLE_BYTES = 256 << 20  # larger files are compressed video, where one change moves all the rest
_COPY = "COPY|KOPIE|COPIE|COPIA|CÓPIA|KOPIA|КОПИЯ|副本|コピー|복사본"
_COPY_MARKS = re.compile(rf"^COPY OF |(?: ?\(\d+\)|[ _\u2014-]{{1,3}}\(?(?:{_COPY})(?: \d+)?\)?){{1,3}}$")


def fingerprint(path: Path) -> str:
    """A hash of the size and of blocks spread from the first byte to the last; of all of a small file."""
    try:
        with path.open("rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(size.to_bytes(8, "big"))
            for block in range(_BLOCKS):
                if size > _BLOCKS * _BLOCK_BYTES:
                    file.seek(block * (size - _BLOCK_BYTES) // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK_BYTES if size else 0))  # a pipe has no size
    except OSError as error:
        raise SourceError(
            f"{path} cannot be read ({error.strerror}). Check the card and the file's permissions."
        ) from None
    return digest.hexdigest()[:32]


def copies(files: list[Found]) -> Iterator[tuple[Found, str]]:
    """All but one of equal files with one name. A file that was renamed was meant to be there."""
    groups = [[file for file in files if file.size]]
    for key in (lambda file: (file.size, _plain_name(file)), lambda file: fingerprint(file.path), _whole):
        groups = [alike for group in groups for alike in _alike(group, key)]
    for group in groups:
        kept = min(group, key=_merit)
        yield from ((file, f"A copy of {kept.name}, which is read.") for file in group if file is not kept)


def _plain_name(file: Found) -> str:
    return _COPY_MARKS.sub("", file.stem) + file.suffix


def _alike(files: list[Found], key: Callable[[Found], Hashable]) -> list[list[Found]]:
    groups = defaultdict(list)
    for file in files:
        try:
            groups[key(file)].append(file)
        except (OSError, SourceError):  # it stays in the run, which reports it
            continue
    return [group for group in groups.values() if len(group) > 1]


def _whole(file: Found) -> bytes:
    return hashlib.sha256(file.path.read_bytes()).digest() if file.size <= _COMPARED_WHOLE_BYTES else b""


def _merit(file: Found) -> tuple[bool, bool, int]:
    """Lowest for the one to keep: it has the subtitles, and its name is not "DJI_0001 (1)"."""
    return not file.is_named, file.is_photo or not subtitles_beside(file.path), len(file.path.name)
