"""COCO: one JSON file for many photos."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from edge_runtime.datasets.entries import Entry, Flaw, Point, Shape, stated_size
from edge_runtime.datasets.folder import Folder, folder_split
from edge_runtime.datasets.text import holds, read_json

_Axis = Annotated[list[tuple[float, float, Annotated[float, msgspec.Meta(gt=0)]]], msgspec.Meta(min_length=2)]
_ENTRIES = "Correct or remove that entry"


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None
    exhaustive: bool = True


class _Category(msgspec.Struct):
    id: int | str
    name: str
    supercategory: str | None = None


class _Attributes(msgspec.Struct):
    state: str | None = None
    axis: _Axis | None = None


class _Object(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: list[list[float] | float] | dict[str, object] | None = None  # a mask is a dict
    iscrowd: bool | int | None = False
    attributes: _Attributes | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Object]


def is_coco(file: Path) -> bool:
    return bool(folder_split(file.stem) or holds(file, rb'"(images|annotations)"\s*:\s*\['))


def read_coco(file: Path, folder: Folder) -> Iterator[Entry]:
    coco = read_json(file, _File, "COCO")
    names = {str(category.id): category.name for category in coco.categories}
    items: dict[str, list[_Object]] = {str(image.id): [] for image in coco.images}
    if len(items) < len(coco.images) or len(names) < len(coco.categories):
        raise Flaw(file, "gives two images, or two categories, the same id", _ENTRIES)
    for item in coco.annotations:
        if str(item.category_id) not in names or str(item.image_id) not in items:
            cause = f"has an annotation for image {item.image_id} and category {item.category_id}"
            yield Entry(file, flaw=Flaw(file, f"{cause}, but does not list both", _ENTRIES))
        else:
            items[str(item.image_id)].append(item)
    # Roboflow lists its project as a category, above the real ones.
    headings = {c.supercategory for c in coco.categories if c.supercategory != c.name}
    used = {str(item.category_id) for item in coco.annotations}
    classes = frozenset(name for key, name in names.items() if key in used or name not in headings)
    seen = set()
    for image in coco.images:
        try:
            photo = file.parent / "images" / image.file_name
            if not photo.is_file() or not photo.is_relative_to(folder.root):
                photo = folder.photo_for(file, image.file_name)
            if photo in seen:
                raise Flaw(file, f"lists {photo} a second time, as {image.file_name}", _ENTRIES)
            seen.add(photo)
            shapes = [_shape(file, item, names[str(item.category_id)]) for item in items[str(image.id)]]
            size = stated_size(image.width, image.height)
            yield Entry(file, photo, shapes, size, classes=classes, exhaustive=image.exhaustive)
        except Flaw as flaw:
            yield Entry(file, flaw=flaw)


def _shape(file: Path, item: _Object, name: str) -> Shape:
    outline: list[Point] = []
    if isinstance(item.segmentation, list):
        flat = [v for part in item.segmentation for v in (part if isinstance(part, list) else [part])]
        outline = list(zip(flat[::2], flat[1::2], strict=False))
    if item.bbox and len(item.bbox) == 4:
        x, y, width, height = item.bbox
        points = [(x, y), (x + width, y + height)]
    elif not (points := outline):
        raise Flaw(file, f"has an annotation for image {item.image_id} with no box or polygon", _ENTRIES)
    attributes = item.attributes or _Attributes()
    return Shape(name, points, outline, bool(item.iscrowd), attributes.axis, attributes.state)
