"""Finds the sets in what the user gave as DATA, and reads each in its own format."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edge_runtime.datasets.entries import Entry, Flaw
from edge_runtime.datasets.folder import NO_PHOTO, Folder, closeness, folder_split
from edge_runtime.datasets.formats import coco, crops, labelme, voc, yolo
from edge_runtime.datasets.names import ClassNames
from edge_runtime.errors import DataError
from edge_runtime.states import STATES

_Reader = Callable[[Path, Folder], Iterator[Entry]]
_PHOTO_FOLDERS = ("images", "jpegimages")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoundSet:
    folder: Folder
    entries: Sequence[Entry]
    names: ClassNames
    descriptions: Sequence[yolo.Description] = ()
    is_coco: bool = False  # its files each label many photos


def find_sets(data: Path) -> list[FoundSet]:
    if not data.exists():
        raise DataError(f"{data} does not exist. Check the path.")
    if data.is_dir():
        sets = list(_sets_in(Folder(data)))
    elif data.suffix.lower() in yolo.YAML:
        description = yolo.read_description(data)
        sets = [_read_set(Folder(_home(description)), data.parent, [description])]
    elif data.suffix.lower() == ".json" and not labelme.is_labelme(data):
        beside = data.resolve().parent
        folder = Folder(beside.parent if beside.name.lower() == "annotations" else data.parent)
        file = beside / data.name if folder.root != data.parent else data
        sets = [
            FoundSet(folder, _read([file], folder, coco.read_coco), ClassNames([folder.root]), is_coco=True)
        ]
    else:
        raise DataError(f"{data} is not a COCO file or a data.yaml. Give the folder of photos and labels.")
    if not (sets := [found for found in sets if found.entries]):
        raise DataError(
            f"There are no labels in {data}. Give a folder that holds photos and their COCO, VOC, YOLO or "
            "LabelMe files, or class folders of crops."
        )
    return sets


def _sets_in(whole: Folder) -> Iterator[FoundSet]:
    """A folder within that has both photos and labels is a set; what is left over may be one more."""
    data, groups = whole.root, defaultdict(list)
    for file in whole.files:
        groups[data / file.relative_to(data).parts[0]].append(file)
    described = any(file.parent == data and yolo.describes_classes(file) for file in whole.files)
    inner: list[FoundSet] = []
    for root, files in groups.items():
        folder = Folder(root, files)
        plain = root.is_dir() and not folder_split(root.name) and root.name.lower() not in _PHOTO_FOLDERS
        if plain and not described and folder.photos and (found := _read_set(folder, data)).entries:
            inner.append(found)
    taken = {found.folder.root for found in inner}
    rest = Folder(data, [file for root, files in groups.items() if root not in taken for file in files])
    yield _read_set(rest, data, crops_too=not inner)
    yield from inner


def _read_set(
    folder: Folder, data: Path, descriptions: Sequence[yolo.Description] = (), crops_too: bool = True
) -> FoundSet:
    names, jsons = ClassNames([data, folder.root]), folder.ending(".json")
    if files := [file for file in jsons if coco.is_coco(file)]:
        files.sort(key=lambda file: not folder_split(file.stem))  # so that `*_val.json` relabels `val.json`
        return FoundSet(folder, _read(files, folder, coco.read_coco), names, is_coco=True)
    texts = [file for file in folder.ending(".txt") if yolo.is_yolo(file, folder)]
    if texts and not descriptions:
        # A user may give one split's folder, whose names are listed beside it.
        files = [file for file in folder.files if yolo.describes_classes(file)]
        files = files or [f for f in sorted(folder.root.resolve().parent.iterdir()) if _describes(f, folder)]
        descriptions = [yolo.read_description(file) for file in files]
    formats = [
        _read([file for file in folder.ending(".xml") if voc.is_voc(file, folder)], folder, voc.read_voc),
        _read(filter(labelme.is_labelme, jsons), folder, labelme.read_labelme),
        _read(texts, folder, partial(yolo.read_yolo, descriptions=descriptions)),
    ]
    if entries := _one_per_photo(formats):
        labelled = sum(entry.photo is not None for entry in entries)
        if (spare := sum(map(len, folder.photos.values())) - labelled) and labelled == len(entries):
            _log.warning("%s: left out %d photo(s) that have no label file.", folder.name, spare)
        return FoundSet(folder, entries, names, descriptions)
    kinds = set(crops.class_folders(folder, names).values())
    is_crops = not kinds.isdisjoint(STATES) or (folder.root == data and len(kinds) > 1)
    return FoundSet(folder, list(crops.read_crops(folder, names)) if is_crops and crops_too else [], names)


def _describes(file: Path, folder: Folder) -> bool:
    return bool(folder_split(folder.name)) and file.is_file() and yolo.describes_classes(file)


def _read(files: Iterable[Path], folder: Folder, reader: _Reader) -> list[Entry]:
    entries: list[Entry] = []
    for file in files:
        try:
            entries += reader(file, folder)
        except Flaw as flaw:
            entries.append(Entry(file, flaw=flaw))
    return entries


def _one_per_photo(formats: Sequence[Sequence[Entry]]) -> list[Entry]:
    """A photo's files in one format add up, as with a folder per class. A second format is a conversion."""
    chosen: dict[Path, Entry] = {}
    flawed: list[Entry] = []
    for entries in formats:
        by_photo = defaultdict(list)
        done = {entry.file.stem for entry in chosen.values()}
        for entry in entries:
            if entry.photo is None:
                flawed += [] if entry.file.stem in done else [entry]
            elif entry.photo not in chosen:
                by_photo[entry.photo].append(entry)
        for photo, same in by_photo.items():
            nearest = max(closeness(entry.file, photo) for entry in same)
            own = [entry for entry in same if closeness(entry.file, photo) == nearest]
            shapes = {repr(shape): shape for entry in own for shape in entry.shapes}
            chosen[photo] = replace(own[0], shapes=list(shapes.values()))
            cause = f"has no photo: {photo} is labelled by {own[0].file}"
            flawed += [Entry(e.file, flaw=Flaw(e.file, cause, NO_PHOTO)) for e in same if e not in own]
    return [*chosen.values(), *flawed]


def _home(description: yolo.Description) -> Path:
    """The folder that holds the photos and labels that a data.yaml points to."""
    places = [place if place.is_dir() else place.parent for place in description.splits]
    if not places:
        return description.file.parent
    home = Path(os.path.commonpath(places))
    while folder_split(home.name) or home.name.lower() in _PHOTO_FOLDERS:
        if home == description.file.resolve().parent:
            break
        home = home.parent
    return home
