"""The files of a data set, and which photo a label file means."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path

from edge_runtime.datasets.entries import Flaw
from edge_runtime.errors import DataError
from edge_runtime.sources.photos import PHOTO_SUFFIXES

MOST_FILES = 500_000
NO_PHOTO = "Put the photo in the set, or remove its labels"
_SPLIT = r"(train|val|test)(?:ing|id|idation)?\d*"
_SPLIT_FOLDER = re.compile(rf"(?:obj_)?{_SPLIT}(?:[ _-]?(?:images|labels|set|data))?", re.IGNORECASE)
_SPLIT_FILE = re.compile(rf"(?:.*[_.-])?{_SPLIT}|{_SPLIT}[_.-].*", re.IGNORECASE)


class Folder:
    def __init__(self, root: Path, files: Sequence[Path] | None = None) -> None:
        self.root, self.name, self._files = root, root.resolve().name, files

    @cached_property
    def files(self) -> Sequence[Path]:
        return list(_walk(self.root)) if self._files is None else self._files

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    @cached_property
    def photos(self) -> dict[str, list[Path]]:
        """By `photo_key`."""
        photos = defaultdict(list)
        for photo in self.ending(*PHOTO_SUFFIXES):
            photos[photo_key(photo.name)].append(photo)
        return dict(photos)

    def split_of(self, file: Path) -> str | None:
        """As the folders above it tell, such as `valid/images` or `labels/train2017`."""
        names = (self.name, *file.parent.relative_to(self.root).parts)
        return next(filter(None, map(folder_split, reversed(names))), None)

    def photo_for(self, file: Path, *names: str) -> Path:
        """The photo with the first of these names that there is. Saved paths are often another computer's."""
        split = self.split_of(file)
        for name in names:
            ranks = {
                photo: (_same_ending(photo, name), closeness(photo, file))
                for photo in self.photos.get(photo_key(name), ())
                if split is None or self.split_of(photo) in (None, split)
            }
            best = [photo for photo, rank in ranks.items() if rank == max(ranks.values())]
            if len(best) > 1:
                raise Flaw(file, f"could mean {best[0]} or {best[1]}", "Give the photos different names")
            if best:
                return best[0]
        raise Flaw(file, f"labels the photo {names[-1]}, which does not exist", NO_PHOTO)


def path_parts(name: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", name.strip()) if part]


def photo_key(name: str) -> str:
    """Without folders, case or a photo's suffix, all of which tools change or leave out."""
    last = "".join(path_parts(name.casefold())[-1:])
    stem, dot, suffix = last.rpartition(".")
    return stem if dot + suffix in PHOTO_SUFFIXES else last


def closeness(first: Path, second: Path) -> tuple[bool, int]:
    shared = Counter(first.parent.parts) & Counter(second.parent.parts)
    return first.parent == second.parent, shared.total()


def folder_split(name: str) -> str | None:
    found = _SPLIT_FOLDER.fullmatch(name)
    return found[1].lower() if found else None


def file_split(stem: str) -> str | None:
    """Of a file that holds many photos' labels, such as `instances_val2017`."""
    found = _SPLIT_FILE.fullmatch(stem)
    return (found[1] or found[2]).lower() if found else None


def _same_ending(photo: Path, name: str) -> int:
    ours, theirs = (path_parts(text.casefold())[::-1] for text in (str(photo), name))
    return sum(takewhile(bool, map(eq, ours, theirs)))


def _walk(root: Path) -> Iterator[Path]:
    """Without hidden files, such as macOS's `._` twins. Links are followed, except in circles."""
    count = 0
    for parent, folders, names in os.walk(root, followlinks=True):
        here = Path(parent)
        above = {folder.resolve() for folder in (here, *here.parents)}
        folders[:] = sorted(n for n in folders if not n.startswith(".") and (here / n).resolve() not in above)
        if (count := count + len(names)) > MOST_FILES:
            raise DataError(f"{root} holds over {MOST_FILES:,} files. Give the data set's own folder.")
        yield from (here / name for name in sorted(names) if not name.startswith("."))
