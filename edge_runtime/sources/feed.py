"""Turns what the user gave (files, folders, URLs or arrays) into one stream of located frames."""

import math
import os
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_runtime.errors import SourceError
from edge_runtime.frame import Frame
from edge_runtime.records import Input, Problem
from edge_runtime.sources.arrays import Arrays, is_one_frame
from edge_runtime.sources.card import Kind, Listing, Location, Part, Recording, list_recordings, printable
from edge_runtime.sources.copies import fingerprint
from edge_runtime.sources.hardware import hardware_decoder
from edge_runtime.sources.photos import decode_photo, photo_bytes
from edge_runtime.telemetry import Locator

if TYPE_CHECKING:
    from edge_runtime.sources.video import Video

Source = Location | Sequence[Location] | Iterable[Any]


class Feed:
    """A bad file among good ones becomes a problem; when nothing at all can be read, that is an error."""

    def __init__(
        self,
        source: Source | Recording,
        kind: Kind,
        duration_s: float | None,
        fps: float,
        hardware: bool,
        locator: Locator | None = None,
    ) -> None:
        """A `Recording` is one of another feed's, which has aligned the `locator`."""
        self.problems: list[Problem] = []
        self.notes: list[Problem] = []
        self.progress = 0.0  # share of the input that has been read
        self.decoders: set[str] = set()  # those that have given a frame
        self.any_read = False
        self.locator = locator or Locator()
        self._duration_s, self._hardware = duration_s or math.inf, hardware
        self._arrays, listing = Arrays((), fps), Listing([], [])
        if isinstance(source, str | os.PathLike):
            source = [source]
        if isinstance(source, Recording):
            listing = Listing([source], [])
        elif isinstance(source, list | tuple) and all(isinstance(item, str | os.PathLike) for item in source):
            listing = list_recordings(source, kind)
            self._check(listing.recordings)
        else:
            self._arrays = Arrays([source] if is_one_frame(source) else source, fps)
        self.recordings, self.left_out = listing.recordings, listing.left_out

    def _check(self, recordings: Sequence[Recording]) -> None:
        """Fails now, not after minutes of building engines."""
        videos = [[part.location for part in it.parts] for it in recordings if not it.is_photo]
        if len(recordings) == 1 and videos and Path(videos[0][0]).is_file():
            _open_video(recordings[0].parts[0]).close()
        self.locator.align(videos, [Path(it.parts[0].location) for it in recordings if it.is_photo])

    @property
    def borrowed(self) -> bool:
        return self._arrays.borrowed

    @property
    def has_photos(self) -> bool:
        return any(recording.is_photo for recording in self.recordings)

    def inputs(self) -> list[Input]:
        return [input_of(part, it.is_photo) for it in self.recordings for part in it.parts]

    def skip(self, sources: Collection[str]) -> None:
        """Leaves out the recordings that an interrupted run has finished."""
        self.recordings = [it for it in self.recordings if it.parts[0].name not in sources]
        self.any_read = bool(sources)

    def frames(self, for_gpu: bool) -> Generator[Frame, None, None]:
        """`for_gpu` says that the models run there."""
        hardware = hardware_decoder(for_gpu) if self._hardware else None
        yield from takewhile(lambda frame: frame.time_s < self._duration_s, self._arrays.frames(for_gpu))
        for done, recording in enumerate(self.recordings):
            read = self._photo(recording.parts[0]) if recording.is_photo else self._video(recording, hardware)
            for frame, share in read:
                self.any_read, self.progress = True, (done + share) / len(self.recordings)
                yield frame
        self.require_any_read()

    def require_any_read(self) -> None:
        if self.problems and not self.any_read:
            others = len(self.problems) - 1
            more = f" The other {others} file(s) cannot be read either." if others else ""
            raise SourceError(self.problems[0].message + more)

    def _photo(self, part: Part) -> Iterator[tuple[Frame, float]]:
        path = Path(part.location)
        try:
            content = photo_bytes(path)
            picture = decode_photo(content, path)
        except SourceError as error:
            self._failed(part, error)
            return
        yield Frame(part.name, 0, 0.0, picture, still=True, position=self.locator.photo(path, content)), 1.0

    def _video(self, recording: Recording, hardware: str | None) -> Iterator[tuple[Frame, float]]:
        start_s = end_s = 0.0
        for done, part in enumerate(recording.parts):
            try:
                with closing(_open_video(part)) as video, closing(video.frames(hardware)) as frames:
                    timeline = self.locator.video(part.location)
                    if timeline.note:
                        self.notes.append(Problem(part.name, printable(timeline.note)))
                    length_s = min(video.seconds or math.inf, self._duration_s)
                    for frame in frames:
                        if (time_s := start_s + frame.time_s) >= self._duration_s - 1e-6:
                            return
                        self.decoders.add(video.decoder)
                        end_s = time_s + video.interval_s
                        yield (
                            replace(
                                frame, time_s=time_s, start_s=start_s, position=timeline.at(frame.time_s)
                            ),
                            (done + min(frame.time_s / length_s, 1.0)) / len(recording.parts),
                        )
            except SourceError as error:
                self._failed(part, error)
            start_s = end_s

    def _failed(self, part: Part, error: SourceError) -> None:
        self.problems.append(Problem(part.name, printable(str(error))))


def input_of(part: Part, is_photo: bool) -> Input:
    if isinstance(part.location, str):
        return Input(part.name, part.name, None, is_photo)
    try:
        content = fingerprint(part.location) if part.location.is_file() else None
    except (OSError, SourceError):  # it becomes a problem when its turn comes
        content = None
    return Input(part.name, printable(str(part.location.absolute())), content, is_photo)


def _open_video(part: Part) -> "Video":
    from edge_runtime.sources.video import Video  # photos and arrays need no PyAV

    return Video(part.location, part.name)
