"""Which recordings a card or folder holds, each once, and what is passed over. See docs/cards.md."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edge_runtime.errors import SourceError
from edge_runtime.records import Problem
from edge_runtime.sources.copies import copies, fingerprint
from edge_runtime.sources.found import MEDIA_SUFFIXES, VIDEO_SUFFIXES, Found
from edge_runtime.sources.photos import PHOTO_SUFFIXES
from edge_runtime.sources.splits import sequels
from edge_runtime.sources.twins import lesser_versions, other_lenses

__all__ = ["Kind", "Listing", "Location", "Part", "Recording", "fingerprint", "list_recordings", "printable"]

Location = str | os.PathLike[str]
Kind = Literal["auto", "video", "images"]
_SUFFIXES = {"video": VIDEO_SUFFIXES, "images": PHOTO_SUFFIXES, "auto": VIDEO_SUFFIXES | PHOTO_SUFFIXES}
_SYSTEM_FOLDERS = ("$recycle.bin", "#recycle", "@eadir", "__macosx")


@dataclass(frozen=True)
class Part:
    location: Path | str  # a string is a URL
    name: str


@dataclass(frozen=True)
class Recording:
    parts: tuple[Part, ...]  # several where the camera split a long video
    is_photo: bool


@dataclass(frozen=True)
class Listing:
    recordings: list[Recording]
    left_out: list[Problem]


def list_recordings(locations: Sequence[Location], kind: Kind) -> Listing:
    """In the order given, and by name within a folder. A file that is given by name is never left out."""
    if not locations:
        raise SourceError("The list of inputs is empty. Give at least one file, folder or array.")
    found: dict[str, Found | str] = {}  # each file once, however it was reached
    reasons: dict[Found, str] = {}
    for location in locations:
        if isinstance(location, str) and "://" in location:
            if kind == "images":
                raise SourceError(f"{url_name(location)} does not exist. Photos must be files.")
            found[location] = location
        elif (path := Path(location)).is_dir():
            for key, file, reason in _files_in(path, kind):
                if found.setdefault(key, file) is file and reason:
                    reasons[file] = reason
        elif path.exists():
            is_photo = kind == "images" or (kind == "auto" and path.suffix.lower() in PHOTO_SUFFIXES)
            key = os.path.realpath(path)
            earlier = found.get(key)
            first = earlier if isinstance(earlier, Found) else Found.at(path, path.name)
            found[key] = Found(first.path, first.name, first.size, is_photo, is_named=True)
        else:
            raise SourceError(f"{path} does not exist. Check the path.")

    files = [file for file in found.values() if isinstance(file, Found)]
    for rule in (lesser_versions, other_lenses, copies):
        verdicts = rule([file for file in files if file not in reasons])
        reasons |= {file: reason for file, reason in verdicts if not file.is_named}
    following = dict(sequels([file for file in files if file not in reasons and not file.is_photo]))
    return _listing(list(found.values()), reasons, following)


def _listing(items: list[Found | str], reasons: dict[Found, str], following: dict[Found, Found]) -> Listing:
    uses = Counter(item.name for item in items if isinstance(item, Found))
    later_parts = set(following.values())

    def name(file: Found) -> str:
        return printable(file.name if uses[file.name] == 1 else str(file.path))

    listing = Listing([], [])
    for item in items:
        if isinstance(item, str):
            listing.recordings.append(Recording((Part(item, url_name(item)),), False))
        elif item in reasons:
            listing.left_out.append(Problem(name(item), printable(reasons[item])))
        elif item not in later_parts:
            parts = [item]
            while parts[-1] in following:
                parts.append(following[parts[-1]])
            listing.recordings.append(Recording(tuple(Part(p.path, name(p)) for p in parts), item.is_photo))
    if not listing.recordings:
        first = listing.left_out[0]
        raise SourceError(
            f"All {len(listing.left_out)} file(s) are left out. {first.source}: {first.message}"
        )
    return listing


def _files_in(folder: Path, kind: Kind) -> list[tuple[str, Found, str | None]]:
    """Each with its real path, and the reason if its place or its kind rules it out."""
    files = list(_walk(folder, kind))
    if all(reason for _, _, reason in files):
        hint = next(
            (f" {file.name}: {reason}" for _, file, reason in files if file.suffix in _SUFFIXES["auto"]), ""
        )
        raise SourceError(
            f"{folder} holds no file that ends in {', '.join(sorted(_SUFFIXES[kind]))}. Check the path.{hint}"
        )
    return files


def _walk(top: Path, kind: Kind) -> Iterator[tuple[str, Found, str | None]]:
    for parent, folders, names in os.walk(top, onerror=_raise):
        here, real = Path(parent), os.path.realpath(parent)
        prefix = "" if here == top else f"{here.relative_to(top).as_posix()}/"
        if reason := _folder_reason(here, names, is_top=here == top):
            folders.clear()
            yield real, Found(here, prefix or f"{here.name}/", 0, False), reason
            continue
        folders.sort()
        for name in sorted(names):
            if name[name.rfind(".") :].lower() in MEDIA_SUFFIXES:
                file = Found.at(here / name, prefix + name)
                key = os.path.realpath(file.path) if file.path.is_symlink() else real + os.sep + name
                yield key, file, _file_reason(file, kind)


def _folder_reason(folder: Path, names: list[str], is_top: bool) -> str | None:
    if "detections.jsonl" in names and ("summary.json" in names or "assets.jsonl" in names):
        return "The output of an earlier run."
    if is_top:
        return None
    if folder.name.startswith(".") or folder.name.lower() in _SYSTEM_FOLDERS:
        return "A hidden or system folder."
    return "The camera's thumbnails." if (folder.parent.name + folder.name).upper() == "MISCTHM" else None


def _file_reason(file: Found, kind: Kind) -> str | None:
    if file.path.name.startswith("."):
        return (
            "Not a recording: macOS keeps file attributes in it."
            if file.path.name[1] == "_"
            else "A hidden file."
        )
    if file.suffix in (".thm", ".scr"):
        return "A thumbnail."
    if kind == "video" and file.is_photo:
        return "A photo, and videos were asked for. Read it with --images."
    if kind == "images" and not file.is_photo:
        return "A video, and photos were asked for. Read it with --video."
    return None


def _raise(error: OSError) -> None:
    if (
        not Path(error.filename)
        .name.lower()
        .startswith((".", "lost+found", "system volume", *_SYSTEM_FOLDERS))
    ):
        raise SourceError(f"{error.filename} cannot be listed ({error.strerror}). Check its permissions.")


def url_name(url: str) -> str:
    """Without user, password and query. People paste passwords with / ? # or @ in them as they are."""
    scheme, _, rest = url.partition("://")
    place = re.split("[?#]", rest)[0]
    if "@" in rest[len(place) :] and re.match(r"(?![^/]*@[^/]*/)[^/:\[]*:(?!\d+/)", place):
        place = "..."  # either a password with a ? in it or a query with an @, and both are secret
    elif re.match("[^/]*[:@]", place):
        place = place.rpartition("@")[2]
    place = re.split("/[^/]*=", place)[0]  # some cameras take their login in the path
    return printable(f"{scheme}://{place}")


def printable(text: str) -> str:
    """With the bytes of a name that is not valid Unicode spelt out."""
    return os.fsencode(text).decode(errors="backslashreplace")
