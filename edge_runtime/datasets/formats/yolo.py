"""YOLO: a text file per photo, with class names in data.yaml or a list of their own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.datasets.entries import Entry, Flaw, Shape
from edge_runtime.datasets.folder import Folder, closeness, folder_split, path_parts
from edge_runtime.datasets.text import holds, read_text, read_yaml
from edge_runtime.errors import DataError

YAML = (".yaml", ".yml")
_ROW = (
    "Write each row as `class x y width height`, or as a class and a polygon, in shares of the photo's sides"
)


@dataclass(frozen=True)
class Description:
    """A data.yaml, or a bare list of names."""

    file: Path
    names: Mapping[int, str]
    splits: Mapping[Path, str]  # of each folder of photos, or list of them, that exists


def describes_classes(file: Path) -> bool:
    if file.suffix.lower() in YAML:
        return holds(file, rb"""(?<![\w.-])names["']? *:""")
    return file.name.lower() == "classes.txt" or file.suffix.lower() in (".names", ".labels")


def read_description(file: Path) -> Description:
    if file.suffix.lower() not in YAML:
        return Description(file, dict(enumerate(read_text(file).strip().splitlines())), {})
    saved = read_yaml(file)
    names = saved.get("names") if isinstance(saved, dict) else None
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not (
        isinstance(saved, dict)
        and isinstance(names, dict)
        and all(key.isdecimal() and len(key) < 10 and isinstance(name, str) for key, name in names.items())
    ):
        raise DataError(
            f"{file} has no list of class names. Add a line such as `names: [insulator, damper]`."
        )
    if "kpt_shape" in saved:
        raise DataError(f"{file} describes keypoints. Export the labels as boxes or polygons.")
    splits: dict[Path, str] = {}
    for key, split in (("train", "train"), ("val", "val"), ("valid", "val"), ("test", "test")):
        given = saved.get(key, [])
        for name in given if isinstance(given, list) else [given]:
            if not isinstance(name, str) or not isinstance(base := saved.get("path", ""), str):
                raise DataError(f"{file} gives no path for `{key}`. Write it as `{key}: images/{key}`.")
            if place := _locate(file.parent, base, name):
                splits.setdefault(place, split)  # a `val` that repeats `train` is no validation split
    return Description(file, {int(key): name for key, name in names.items()}, splits)


def _locate(home: Path, base: str, name: str) -> Path | None:
    """Roboflow writes `../train/images` for `train/images`, and others write paths of their own computer."""
    parts = [part for part in path_parts(name) if part != ".."]
    if not parts:
        return None
    inside = [home.joinpath(*parts[start:]) for start in range(len(parts))]
    places = [inside[0], home / base / name, *inside[1:]]
    return next((place.resolve() for place in places if place.exists()), None)


def is_yolo(file: Path, folder: Folder) -> bool:
    if describes_classes(file) or folder_split(file.stem):
        return False
    first_row = rb"\A(\xef\xbb\xbf)?\s{0,99}\d{1,9}([ \t]{1,99}-?[\d.]{1,99}){4}"
    return file.stem.casefold() in folder.photos or holds(file, first_row)


def read_yolo(file: Path, folder: Folder, descriptions: Sequence[Description]) -> Iterator[Entry]:
    rows = [(number, row) for number, row in enumerate(read_text(file).splitlines(), 1) if row.strip()]
    if rows and not descriptions:
        remedy = "Add classes.txt, with a name on each line, or data.yaml"
        raise Flaw(folder.root, "has YOLO labels but no class names", remedy)
    nearest = _nearest(file, descriptions) if rows else None
    shapes = [_shape(file, number, row, nearest) for number, row in rows] if nearest else []
    yield Entry(file, folder.photo_for(file, file.stem), shapes, relative=True)


def _nearest(file: Path, descriptions: Sequence[Description]) -> Description:
    nearest = max(closeness(d.file, file) for d in descriptions)
    first, *others = (d for d in descriptions if closeness(d.file, file) == nearest)
    for other in others:
        if [*map(str.strip, other.names.values())] != [*map(str.strip, first.names.values())]:
            raise Flaw(first.file, f"and {other.file} list different classes", "Keep only the right one")
    return first


def _shape(file: Path, line: int, row: str, description: Description) -> Shape:
    try:
        number, *values = map(float, row.partition("#")[0].split())
    except ValueError as error:
        raise Flaw(file, f"has something other than numbers on line {line}", _ROW) from error
    if not number.is_integer() or int(number) not in description.names:
        cause = f"has class {number:g} on line {line}, but {description.file} lists {len(description.names)}"
        raise Flaw(file, cause, "Correct the number, which counts from 0, or add the name")
    if any(value > 2 for value in values):
        raise Flaw(file, f"seems to have pixels on line {line}", _ROW)
    name = description.names[int(number)]
    if len(values) in (4, 5):  # a detector's own output ends with its score
        x, y, width, height = values[:4]
        return Shape(name, [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)])
    if len(values) < 6 or len(values) % 2:
        raise Flaw(file, f"has {len(values) + 1} numbers on line {line}", _ROW)
    outline = list(zip(values[::2], values[1::2], strict=True))
    return Shape(name, outline, outline)
