"""Turns what the user gave (files, folders, URLs or arrays) into one stream of frames."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from edge_runtime.errors import SourceError
from edge_runtime.frame import BGR_TO_RGB, Frame, Picture
from edge_runtime.records import Problem
from edge_runtime.sources.photos import PHOTO_SUFFIXES, read_photo
from edge_runtime.sources.video import VIDEO_SUFFIXES, Video

Location = str | os.PathLike[str]
Source = Location | Sequence[Location] | Iterable[NDArray[Any]]
Kind = Literal["auto", "video", "images"]
_SUFFIXES = {"video": VIDEO_SUFFIXES, "images": PHOTO_SUFFIXES, "auto": VIDEO_SUFFIXES | PHOTO_SUFFIXES}


@dataclass(frozen=True)
class _Input:
    location: Path | str  # a string is a URL
    name: str
    is_photo: bool


class Feed:
    """A bad file among good ones becomes a problem; when nothing at all can be read, that is an error."""

    def __init__(self, source: Source, kind: Kind, duration_s: float | None, fps: float) -> None:
        self.problems: list[Problem] = []
        self.progress = 0.0  # share of the input that has been read
        self._duration_s, self._fps = duration_s or np.inf, fps
        self._inputs: list[_Input] = []
        self._arrays: Iterable[NDArray[Any]] = ()
        if isinstance(source, str | os.PathLike):
            source = [source]
        if isinstance(source, list | tuple) and all(isinstance(item, str | os.PathLike) for item in source):
            self._inputs = _list_inputs(source, kind)
            first, *others = self._inputs
            if not others and not first.is_photo and Path(first.location).is_file():
                Video(first.location, first.name).close()  # fail now, not after minutes of building engines
        elif isinstance(source, np.ndarray) and source.ndim == 3:
            self._arrays = [source]
        else:
            self._arrays = cast(Iterable[NDArray[Any]], source)

    @property
    def has_photos(self) -> bool:
        return any(item.is_photo for item in self._inputs)

    def frames(self) -> Generator[Frame, None, None]:
        yield from self._array_frames()
        any_read = not self._inputs
        for done, item in enumerate(self._inputs):
            try:
                for frame, share in self._read(item):
                    any_read, self.progress = True, (done + share) / len(self._inputs)
                    yield frame
            except SourceError as error:
                self.problems.append(Problem(item.name, _printable(str(error))))
        if not any_read:
            others = f" The other {len(self.problems) - 1} file(s) cannot be read either." * (
                len(self.problems) > 1
            )
            raise SourceError(self.problems[0].message + others)

    def _read(self, item: _Input) -> Iterator[tuple[Frame, float]]:
        if item.is_photo:
            yield Frame(item.name, 0, 0.0, read_photo(Path(item.location)), still=True), 1.0
            return
        with closing(Video(item.location, item.name)) as video, closing(video.frames()) as frames:
            length_s = min(video.seconds or np.inf, self._duration_s)
            for frame in frames:
                if frame.time_s >= self._duration_s - 1e-6:
                    return
                yield frame, min(frame.time_s / length_s, 1.0)

    def _array_frames(self) -> Iterator[Frame]:
        for index, array in enumerate(self._arrays):
            if index / self._fps >= self._duration_s:
                return
            # A copy, because a camera's driver refills its buffer while we are still reading it.
            pixels = np.array(array, order="C")
            if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
                raise SourceError(
                    f"Frame {index} is {pixels.dtype} with shape {pixels.shape}. "
                    "Give uint8 BGR arrays of shape (height, width, 3), or a list of paths."
                )
            yield Frame("arrays", index, index / self._fps, Picture([pixels], BGR_TO_RGB))


def _list_inputs(locations: Sequence[Location], kind: Kind) -> list[_Input]:
    if not locations:
        raise SourceError("The list of inputs is empty. Give at least one file, folder or array.")
    found: dict[Path | str, tuple[Path | str, str]] = {}  # each file once, however it was reached
    for location in locations:
        if isinstance(location, str) and "://" in location and kind != "images":
            url = urlsplit(location)
            found[location] = location, f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
            continue
        path = Path(location)
        if not path.exists():
            raise SourceError(f"{path} does not exist. Check the path.")
        for file in _files_in(path, kind) if path.is_dir() else [path]:
            found.setdefault(
                file.resolve(), (file, file.relative_to(path).as_posix() if path.is_dir() else file.name)
            )
    uses = Counter(name for _, name in found.values())
    return [
        _Input(
            location,
            _printable(name if uses[name] == 1 or isinstance(location, str) else str(location)),
            isinstance(location, Path)
            and (kind == "images" or (kind == "auto" and location.suffix.lower() in PHOTO_SUFFIXES)),
        )
        for location, name in found.values()
    ]


def _files_in(folder: Path, kind: Kind) -> list[Path]:
    """Without hidden files, such as macOS's `._` twins, and without the output of earlier runs."""
    files = []
    for parent, folders, names in os.walk(folder, onerror=_raise):
        is_run = "detections.jsonl" in names and "summary.json" in names
        folders[:] = sorted(name for name in folders if not name.startswith(".") and not is_run)
        wanted = [name for name in names if Path(name).suffix.lower() in _SUFFIXES[kind] and not is_run]
        files += [Path(parent, name) for name in sorted(wanted) if not name.startswith(".")]
    if not files:
        raise SourceError(
            f"{folder} holds no file that ends in {', '.join(sorted(_SUFFIXES[kind]))}. Check the path."
        )
    return files


def _raise(error: OSError) -> None:
    if not Path(error.filename).name.startswith(("lost+found", "System Volume")):
        raise SourceError(f"{error.filename} cannot be listed ({error.strerror}). Check its permissions.")


def _printable(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")
