"""Class folders: each photo is one string, in a folder named after its state."""

from collections.abc import Iterator
from pathlib import Path

from edge_runtime.datasets.entries import Entry, Flaw, Shape
from edge_runtime.datasets.folder import Folder, folder_split
from edge_runtime.datasets.names import RENAMES, ClassNames
from edge_runtime.states import FAULTS, INSULATOR, INTACT, STATES

_SOUND = ("good", "healthy", "normal", "ok")
_REMEDY = f"Name each class folder one of {', '.join(STATES)}, or map it to one in {RENAMES}"


def class_folders(folder: Folder, names: ClassNames) -> dict[Path, str]:
    """The name, in our spelling, of the class folder of each photo that is in one."""
    found = {}
    for photo in (photo for photos in folder.photos.values() for photo in photos):
        parts = photo.parent.relative_to(folder.root).parts
        if name := next((names(p) for p in parts if not folder_split(p) and p.lower() != "images"), None):
            found[photo] = INTACT if name in _SOUND else name
    return dict(sorted(found.items()))


def read_crops(folder: Folder, names: ClassNames) -> Iterator[Entry]:
    states = class_folders(folder, names)
    faults = frozenset(FAULTS).intersection(states.values())
    for photo, state in states.items():
        if state in STATES:
            whole = Shape(INSULATOR, [(0, 0), (1, 1)], state=state)
            yield Entry(photo, photo, [whole], relative=True, classes=faults)
        else:
            yield Entry(photo, flaw=Flaw(photo.parent, "has no label files, and is not a state", _REMEDY))
