"""Which of a set's photos are for training, and which for validation."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from edge_runtime.datasets.discovery import FoundSet
from edge_runtime.datasets.entries import Entry
from edge_runtime.datasets.folder import file_split, folder_split, photo_key
from edge_runtime.datasets.text import read_text

TRAIN, VAL, TEST, ALL = "train", "val", "test", "all"
_HELD_OUT = 0.15
_log = logging.getLogger(__name__)


def choose(found: FoundSet, split: str) -> list[Entry]:
    """The entries of one split. A flaw that might belong to any split is in all of them."""
    name, marks = found.folder.name, _marks(found, split)
    if split == ALL and ALL not in marks.values():
        return list(found.entries)
    present, asked = set(marks.values()), split
    if split == VAL and VAL not in present and TEST in present:
        _log.info("%s has no validation photos, so its test photos stand in.", name)
        split = TEST
    # Photos in no split train, unless the training photos are named.
    training = [e for e, mark in marks.items() if mark == (TRAIN if TRAIN in present else None)]
    if split == TRAIN and TRAIN in present and None in present:
        _log.warning("%s: left out %d photo(s) that are in no split.", name, list(marks.values()).count(None))
    chosen = training if split == TRAIN else [entry for entry, mark in marks.items() if mark == split]
    declared = any(entry.file.name == "train.json" for entry in training)
    if split in (TRAIN, VAL) and present.isdisjoint((VAL, TEST)) and not declared:
        held = _hold_out(training)
        if held:
            counts = len(held), len({entry.photo for entry in training})
            _log.info(
                "%s has no validation split, so %d of its %d photos are held out as one.", name, *counts
            )
        chosen = [entry for entry in training if (entry.photo in held) == (split == VAL) or entry.flaw]
    elif asked != TRAIN and (seen := {e.photo for e in chosen if e.photo} & {e.photo for e in training}):
        _log.warning(
            "%s: %d of the %s photos are training photos too, which flatters.", name, len(seen), split
        )
    # Without its photo, a label's split may not be known.
    files = {entry.file for entry in chosen}
    unplaced = [
        e for e, mark in marks.items() if e.flaw and not mark and (e.file in files or not found.is_coco)
    ]
    return list(dict.fromkeys(chosen + unplaced))


def _marks(found: FoundSet, asked: str) -> dict[Entry, str | None]:
    folder = found.folder
    places = {place: split for d in found.descriptions for place, split in d.splits.items()}
    lists = {file: split for file in folder.ending(".txt") if (split := folder_split(file.stem))}
    listed: dict[str, str] = {}
    for file, split in (lists | {place: s for place, s in places.items() if place.is_file()}).items():
        for key in map(photo_key, read_text(file).splitlines()):
            listed[key] = TRAIN if listed.get(key) == TRAIN else split

    def mark(entry: Entry) -> str | None:
        stem = entry.file.stem
        if found.is_coco and (named := asked if f"_{stem}".endswith(f"_{asked}") else file_split(stem)):
            return named
        photo = entry.photo or entry.file
        return (
            _place_of(photo, places)
            or folder.split_of(entry.file)
            or folder.split_of(photo)
            or listed.get(photo.stem.casefold())
        )

    return {entry: mark(entry) for entry in found.entries}


def _place_of(photo: Path, places: Mapping[Path, str]) -> str | None:
    folder = photo.parent.resolve() if places else photo
    return next((places[place] for place in (folder, *folder.parents) if place in places), None)


def _hold_out(entries: Sequence[Entry]) -> set[Path]:
    """Drawn by name, so a photo keeps its side as others come and go. Every class keeps a training photo."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.photo:
            # Roboflow's altered copies of one photo differ only after ".rf.".
            groups.setdefault(photo_key(entry.photo.name).partition(".rf.")[0], []).append(entry)
    kinds = {
        key: {"", *(s.state or s.name for e in group for s in e.shapes)} for key, group in groups.items()
    }
    return {entry.photo for key in held_out(kinds) for entry in groups[key] if entry.photo}


def held_out(kinds: Mapping[str, set[str]]) -> set[str]:
    """Which groups validate, given what each shows. None takes the last example of a kind."""
    left = Counter(kind for present in kinds.values() for kind in present)
    held: set[str] = set()
    for key in sorted(kinds, key=_lot):
        if (not held or _lot(key) < _HELD_OUT) and all(left[kind] > 1 for kind in kinds[key]):
            left.subtract(kinds[key])
            held.add(key)
    return held


def _lot(key: str) -> float:
    return int.from_bytes(hashlib.sha256(key.encode(errors="surrogateescape")).digest()[:4], "big") / 2**32
