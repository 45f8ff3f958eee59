"""Reads folders of COCO files: `images/` beside `SPLIT.json` and `*_SPLIT.json`."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.errors import DataError

_Size = Annotated[int, msgspec.Meta(gt=0)]
_Axis = Annotated[list[tuple[float, float, Annotated[float, msgspec.Meta(gt=0)]]], msgspec.Meta(min_length=2)]


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: _Size
    height: _Size


class _Category(msgspec.Struct):
    id: int
    name: str


class _Attributes(msgspec.Struct):
    state: str | None = None
    axis: _Axis | None = None


class _Object(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: bool | int = False
    attributes: _Attributes = msgspec.field(default_factory=_Attributes)


class _File(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Object]


def read_coco(path: Path) -> list[LabelledPhoto]:
    try:
        coco = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DataError(f"{path} is not a COCO file ({error}). Export it again as UTF-8 JSON.") from error
    names = {category.id: category.name.strip().lower() for category in coco.categories}
    by_image: dict[int | str, list[Annotation]] = {image.id: [] for image in coco.images}
    for item in coco.annotations:
        if item.category_id not in names or item.image_id not in by_image:
            raise DataError(
                f"{path} has an annotation for image {item.image_id} and category {item.category_id}, "
                "but does not list both. Add the missing entry or remove the annotation."
            )
        x, y, width, height = item.bbox
        box = np.array([x, y, x + width, y + height], np.float32)
        axis = None if item.attributes.axis is None else np.array(item.attributes.axis, np.float32)
        by_image[item.image_id].append(
            Annotation(names[item.category_id], box, bool(item.iscrowd), axis, item.attributes.state)
        )
    classes = frozenset(names.values())
    photos = [
        LabelledPhoto(path.parent / "images" / i.file_name, i.width, i.height, classes, tuple(by_image[i.id]))
        for i in coco.images
    ]
    if absent := [photo.path for photo in photos if not photo.path.is_file()]:
        raise DataError(f"{path} lists {absent[0]}, which does not exist. Restore it or remove its entry.")
    return photos


def find_label_files(data: Path, split: str) -> list[Path]:
    """The split's files in one set, or in a folder of sets. `SPLIT.json` comes first in its folder."""
    if data.is_file():
        return [data]
    patterns = [f"{folder}{name}{split}.json" for folder in ("", "*/") for name in ("", "*_")]
    files = sorted((file for pattern in patterns for file in data.glob(pattern)), key=lambda f: f.parent)
    if not files:
        raise DataError(
            f"There is no {split}.json in {data} or the folders in it. "
            f"Give a folder that holds images/ and a COCO file named {split}.json."
        )
    return files


@dataclass(frozen=True)
class Labelling:
    """One split of one set, as one source labels it."""

    set: str
    name: str
    photos: list[LabelledPhoto]


def read_labellings(data: Path, split: str) -> list[Labelling]:
    return [Labelling(f.resolve().parent.name, f.stem, read_coco(f)) for f in find_label_files(data, split)]


def read_sets(data: Path, split: str) -> dict[str, list[LabelledPhoto]]:
    return merged(read_labellings(data, split))


def merged(labellings: Iterable[Labelling]) -> dict[str, list[LabelledPhoto]]:
    """Each set's photos, once each, with the labels of all its files.

    A later file replaces the labels of the classes that it lists. Photos that it leaves out
    keep only the first labelling of those classes, so they are marked as not exhaustive.
    """
    sets: dict[str, dict[Path, LabelledPhoto]] = defaultdict(dict)
    for labelling in labellings:
        known, photos = sets[labelling.set], labelling.photos
        for path, old in known.items():
            if photos and old.classes & photos[0].classes:
                known[path] = replace(old, exhaustive=False)
        for new in photos:
            old = known.get(new.path, new)
            kept = tuple(a for a in old.annotations if a.label not in new.classes)
            known[new.path] = replace(
                new, classes=old.classes | new.classes, annotations=kept + new.annotations
            )
    return {name: list(photos.values()) for name, photos in sets.items() if photos}
