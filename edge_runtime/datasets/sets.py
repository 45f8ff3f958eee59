"""Reads one split of labelled data, in any format, as sets of photos."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from edge_runtime.datasets.checking import checked, refusal
from edge_runtime.datasets.discovery import FoundSet, find_sets
from edge_runtime.datasets.entries import Entry, Flaw
from edge_runtime.datasets.folder import file_split
from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.datasets.splits import TEST, TRAIN, VAL, choose
from edge_runtime.errors import DataError
from edge_runtime.processor import cores

_MOST_THREADS = 8  # each may hold a decoded photo
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelling:
    """One split of one set, as one source labels it."""

    set: str
    name: str
    photos: list[LabelledPhoto]
    own_axes: bool  # the set's files give axes, so strings without one are meant to have none


def read_sets(data: Path, split: str) -> dict[str, list[LabelledPhoto]]:
    return merged(read_labellings(data, split, verify=False))


def read_labellings(data: Path, split: str, verify: bool = True) -> list[Labelling]:
    """Raises one error that names every bad file. `verify` also opens each photo."""
    labellings: list[Labelling] = []
    flaws: list[Flaw] = []
    try:
        for found in find_sets(data):
            entries = _whole(data, found, split) if found.is_coco and data.is_file() else choose(found, split)
            read, flawed = _check(found, entries, split, verify)
            labellings, flaws = labellings + read, flaws + flawed
    except Flaw as flaw:
        flaws.append(flaw)
    except OSError as error:
        cause = f"{str(error.filename or data)[:300]} cannot be read ({error.strerror})"
        raise DataError(f"{cause}. Check the path and its permissions.") from None
    if flaws:
        raise refusal(data, flaws)
    if not labellings:
        remedy = (
            "Folders and files named val, valid or test are not trained on: rename them, or add others."
            if split == TRAIN
            else f"Add a {split}.json or a {split} folder, or score every photo with --split all."
        )
        raise DataError(f"There are no {split} photos in {data}. {remedy}")
    return labellings


def _whole(file: Path, found: FoundSet, split: str) -> Sequence[Entry]:
    named = file_split(file.stem) or found.folder.split_of(found.entries[0].file)
    if split == VAL and named not in (VAL, TEST):
        _log.warning("Scoring every photo of %s, which flatters a model that was trained on it.", file)
    return found.entries


def _check(
    found: FoundSet, entries: Sequence[Entry], split: str, verify: bool
) -> tuple[list[Labelling], list[Flaw]]:
    shapes = [shape for entry in found.entries for shape in entry.shapes]
    own_axes = any(shape.axis for shape in shapes)
    # Lists of names often hold classes that nobody labelled, so only those in use count as looked for.
    used = frozenset(shape.name for shape in shapes)
    spelt = {c: frozenset(map(found.names, used if c is None else c)) for c in {e.classes for e in entries}}
    with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as threads:
        results = list(
            threads.map(lambda e: checked(e, spelt[e.classes], found.names, verify, not own_axes), entries)
        )
    sources = defaultdict(list)
    for entry, photo in zip(entries, results, strict=True):
        if isinstance(photo, LabelledPhoto):
            sources[entry.file.stem if found.is_coco else split].append(photo)
    labellings = [Labelling(found.folder.name, name, photos, own_axes) for name, photos in sources.items()]
    return labellings, [flaw for flaw in results if isinstance(flaw, Flaw)]


def merged(labellings: Iterable[Labelling]) -> dict[str, list[LabelledPhoto]]:
    """Each set's photos, once each, with the labels of all its files.

    A later file replaces the labels of the classes that it lists. If it relabels some photos, those
    that it leaves out keep only the first labelling, so they are marked as not exhaustive.
    """
    sets: dict[str, dict[Path, LabelledPhoto]] = defaultdict(dict)
    for labelling in labellings:
        known, photos = sets[labelling.set], labelling.photos
        if any(photo.path in known for photo in photos):
            known |= {
                p: replace(old, exhaustive=False)
                for p, old in known.items()
                if old.classes & photos[0].classes
            }
        for new in photos:
            old = known.get(new.path, new)
            kept = tuple(a for a in old.annotations if a.label not in new.classes and old is not new)
            known[new.path] = replace(
                new, classes=old.classes | new.classes, annotations=kept + new.annotations
            )
    return {name: list(photos.values()) for name, photos in sets.items()}
