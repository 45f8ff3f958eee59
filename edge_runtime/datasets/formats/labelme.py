"""LabelMe: a JSON file per photo."""

import math
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edge_runtime.datasets.entries import Entry, Flaw, Point, Shape, stated_size
from edge_runtime.datasets.folder import Folder
from edge_runtime.datasets.text import holds, read_json


class _Shape(msgspec.Struct):
    label: str
    points: list[Point]
    shape_type: str | None = None  # early releases had only polygons


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def is_labelme(file: Path) -> bool:
    return holds(file, rb'"shapes"\s*:')


def read_labelme(file: Path, folder: Folder) -> Iterator[Entry]:
    saved = read_json(file, _File, "LabelMe")
    photo = folder.photo_for(file, *filter(None, (file.stem, saved.image_path)))
    shapes = [_shape(file, shape) for shape in saved.shapes]
    yield Entry(file, photo, shapes, stated_size(saved.image_width, saved.image_height))


def _shape(file: Path, shape: _Shape) -> Shape:
    kind, points = shape.shape_type or "polygon", shape.points
    if kind in ("rectangle", "mask"):
        return Shape(shape.label, points)
    if kind in ("polygon", "rotation", "oriented_rectangle"):
        return Shape(shape.label, points, points)
    if kind == "circle" and len(points) == 2:
        (x, y), radius = points[0], math.dist(*points)
        return Shape(shape.label, [(x - radius, y - radius), (x + radius, y + radius)])
    raise Flaw(file, f"marks {shape.label} with a {kind}", "Draw it as a rectangle or a polygon")
