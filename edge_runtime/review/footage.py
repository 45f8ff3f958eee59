"""The photos and videos that a run was made from, wherever they are now."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from edge_runtime.errors import SourceError
from edge_runtime.frame import Picture
from edge_runtime.records import FrameResult, Input
from edge_runtime.sources.copies import fingerprint
from edge_runtime.sources.photos import PHOTO_SUFFIXES, read_photo

if TYPE_CHECKING:
    from edge_runtime.review.seeking import Reel

_REMEDY = "Start edge-review with --source and the file, or a folder that holds it."


@cache
def _fingerprint(path: Path, _size: int, _changed_ns: int) -> str:
    """Read again if it has changed: the next card in the reader has other files under the same names."""
    return fingerprint(path)


class Footage:
    """`places` are files and folders to look in. One picture is decoded at a time."""

    def __init__(self, inputs: Sequence[Input], places: Sequence[Path]) -> None:
        for place in places:
            if not place.exists():
                raise SourceError(f"{place} does not exist. Check the path given to --source.")
        self._inputs, self._places = {item.source: item for item in inputs}, places
        self._photo = lru_cache(2)(read_photo)
        self._reel: tuple[Path, Reel] | None = None
        self._lock = threading.Lock()

    def picture(self, result: FrameResult) -> Picture:
        with self._lock:
            path = self._find(result.source)
            item = self._inputs.get(result.source)
            is_photo = item.photo if item else path.suffix.lower() in PHOTO_SUFFIXES
            picture = self._photo(path) if is_photo else self._reel_of(path).picture(result.time_s)
        if picture.size != (result.width, result.height):
            raise SourceError(f"{path} is not of the size that this run saw. {_REMEDY}")
        return picture

    def _reel_of(self, path: Path) -> "Reel":
        from edge_runtime.review.seeking import Reel  # photos work without PyAV

        if not self._reel or self._reel[0] != path:
            self.close()
            self._reel = path, Reel(path)
        return self._reel[1]

    def _find(self, source: str) -> Path:
        item = self._inputs.get(source)
        if item and item.fingerprint:
            for path in self._candidates(Path(item.path)):
                with suppress(OSError, SourceError):
                    if (
                        path.is_file()
                        and _fingerprint(path, path.stat().st_size, path.stat().st_mtime_ns)
                        == item.fingerprint
                    ):
                        return path
            raise SourceError(f"{source} is no longer at {item.path}, or has been changed. {_REMEDY}")
        # An older run knows only the name.
        parts = PurePosixPath(source).parts
        named = {path.resolve() for path in self._files if path.parts[-len(parts) :] == parts}
        if len(named) == 1:
            return named.pop()
        if named:
            raise SourceError(f"Several files are named {source}. Give --source only the right one.")
        raise SourceError(f"This run does not say where {source} is. If it was a file: {_REMEDY}")

    def _candidates(self, recorded: Path) -> Iterator[Path]:
        """Likeliest first, as each must be read."""
        yield recorded
        yield from (path for path in self._files if path.name == recorded.name)
        yield from (path for path in self._files if path.suffix.lower() == recorded.suffix.lower())

    @cached_property
    def _files(self) -> list[Path]:
        return [path for place in self._places for path in (place.rglob("*") if place.is_dir() else [place])]

    def close(self) -> None:
        if self._reel:
            self._reel[1].close()
            self._reel = None
