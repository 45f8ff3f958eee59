"""Turns what the user gave (files, folders, URLs or arrays) into one stream of frames."""

import math
import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from edge_runtime.errors import SourceError
from edge_runtime.frame import Frame
from edge_runtime.records import Problem
from edge_runtime.sources.arrays import Arrays, is_one_frame
from edge_runtime.sources.hardware import hardware_decoder
from edge_runtime.sources.photos import PHOTO_SUFFIXES, read_photo

if TYPE_CHECKING:
    from edge_runtime.sources.video import Video

Location = str | os.PathLike[str]
Source = Location | Sequence[Location] | Iterable[Any]
Kind = Literal["auto", "video", "images"]
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".flv", ".wmv"}
    | {".h264", ".264", ".h265", ".265", ".hevc"}
)
_SUFFIXES = {"video": VIDEO_SUFFIXES, "images": PHOTO_SUFFIXES, "auto": VIDEO_SUFFIXES | PHOTO_SUFFIXES}


@dataclass(frozen=True)
class _Input:
    location: Path | str  # a string is a URL
    name: str
    is_photo: bool


class Feed:
    """A bad file among good ones becomes a problem; when nothing at all can be read, that is an error."""

    def __init__(
        self, source: Source, kind: Kind, duration_s: float | None, fps: float, hardware: bool
    ) -> None:
        self.problems: list[Problem] = []
        self.progress = 0.0  # share of the input that has been read
        self.decoders: set[str] = set()  # those that have given a frame
        self._duration_s, self._hardware = duration_s or math.inf, hardware
        self._inputs: list[_Input] = []
        self._arrays = Arrays((), fps)
        if isinstance(source, str | os.PathLike):
            source = [source]
        if isinstance(source, list | tuple) and all(isinstance(item, str | os.PathLike) for item in source):
            self._inputs = _list_inputs(source, kind)
            first, *others = self._inputs
            if not others and not first.is_photo and Path(first.location).is_file():
                _open_video(first).close()  # fail now, not after minutes of building engines
        else:
            self._arrays = Arrays([source] if is_one_frame(source) else source, fps)

    @property
    def borrowed(self) -> bool:
        return self._arrays.borrowed

    @property
    def has_photos(self) -> bool:
        return any(item.is_photo for item in self._inputs)

    def frames(self, for_gpu: bool) -> Generator[Frame, None, None]:
        """`for_gpu` says that the models run there."""
        hardware = hardware_decoder(for_gpu) if self._hardware else None
        yield from takewhile(lambda frame: frame.time_s < self._duration_s, self._arrays.frames(for_gpu))
        any_read = not self._inputs
        for done, item in enumerate(self._inputs):
            try:
                for frame, share in self._read(item, hardware):
                    any_read, self.progress = True, (done + share) / len(self._inputs)
                    yield frame
            except SourceError as error:
                self.problems.append(Problem(item.name, _printable(str(error))))
        if not any_read:
            others = f" The other {len(self.problems) - 1} file(s) cannot be read either." * (
                len(self.problems) > 1
            )
            raise SourceError(self.problems[0].message + others)

    def _read(self, item: _Input, hardware: str | None) -> Iterator[tuple[Frame, float]]:
        if item.is_photo:
            yield Frame(item.name, 0, 0.0, read_photo(Path(item.location)), still=True), 1.0
            return
        with closing(_open_video(item)) as video, closing(video.frames(hardware)) as frames:
            length_s = min(video.seconds or math.inf, self._duration_s)
            for frame in frames:
                if frame.time_s >= self._duration_s - 1e-6:
                    return
                self.decoders.add(video.decoder)
                yield frame, min(frame.time_s / length_s, 1.0)


def _open_video(item: _Input) -> "Video":
    from edge_runtime.sources.video import Video  # photos and arrays need no PyAV

    return Video(item.location, item.name)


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
