"""Checks what label files say against their photos, and names every bad file at once."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.datasets.entries import Entry, Flaw, Shape
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.datasets.names import ClassNames
from edge_runtime.detections import Floats, areas, clipped
from edge_runtime.errors import DataError, SourceError
from edge_runtime.frame import Size
from edge_runtime.sources.headers import is_suspect_jpeg
from edge_runtime.sources.photos import checked_size, photo_bytes, read_photo
from edge_runtime.states import INSULATOR

_REDRAW = "Redraw or remove the box"
_FARTHEST = 1e7  # pixels; keeps areas finite in float32


def checked(
    entry: Entry, classes: frozenset[str], names: ClassNames, verify: bool, outlines: bool
) -> LabelledPhoto | Flaw:
    """`verify` opens the photo even if its size is stated. With `outlines`, polygons give strings axes."""
    if entry.flaw:
        return entry.flaw
    assert entry.photo is not None
    try:
        size = entry.size if entry.size and not verify else _true_size(entry.photo, entry.size)
        annotations = tuple(_annotation(entry, shape, size, names, outlines) for shape in entry.shapes)
    except Flaw as flaw:
        return flaw
    return LabelledPhoto(entry.photo, *size, classes, annotations, entry.exhaustive)


def refusal(data: Path, flaws: Iterable[Flaw]) -> DataError:
    by_remedy: dict[str, dict[str, None]] = defaultdict(dict)
    for flaw in flaws:
        by_remedy[flaw.remedy][f"\n  {flaw}"] = None
    lines = "".join(f"\n{remedy}:{''.join(causes)}" for remedy, causes in by_remedy.items())
    return DataError(f"{data} has {sum(map(len, by_remedy.values()))} problem(s).{lines}")


def _true_size(photo: Path, stated: Size | None) -> Size:
    try:
        if stated and _looks_right(photo, stated):
            return stated
        size = read_photo(photo).size
    except (SourceError, OSError, cv2.error) as error:
        cause = "is unreadable, cut short, too large or not a photo"
        raise Flaw(photo, cause, "Copy it again, or remove it") from error
    if stated and size != stated:
        cause = f"is {size[0]}x{size[1]} when upright, but was labelled as {stated[0]}x{stated[1]}"
        raise Flaw(photo, cause, "Label the upright photo, at its present size")
    return size


def _looks_right(photo: Path, stated: Size) -> bool:
    """A JPEG decodes several times faster at an eighth of its size."""
    content = photo_bytes(photo)
    checked_size(content, photo)
    if is_suspect_jpeg(content):
        return False
    small = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_8)
    return np.shape(small)[::-1] == tuple(-(-side // 8) for side in stated)


def _annotation(entry: Entry, shape: Shape, size: Size, names: ClassNames, outlines: bool) -> Annotation:
    label, scale = names(shape.name), size if entry.relative else (1, 1)
    points, outline = (np.reshape(np.array(p, float), (-1, 2)) * scale for p in (shape.points, shape.outline))
    assert entry.photo is not None
    where = f"on {entry.photo.name}"
    if not label:
        raise Flaw(entry.file, f"has a box with no class name {where}", "Name or remove the box")
    numbers = np.r_[points.ravel(), outline.ravel(), np.ravel(shape.axis or [])]
    if not len(points) or not (np.abs(numbers) < _FARTHEST).all():
        raise Flaw(entry.file, f"has an impossible {label} box {where}", _REDRAW)
    box = np.r_[points.min(0), points.max(0)].astype(np.float32)[None]
    inside = clipped(box, size)
    described = f"{label} box ({', '.join(f'{side:.0f}' for side in box[0])}) {where}"
    if (box[0, 2:] - box[0, :2]).min() < 1:
        raise Flaw(entry.file, f"has an empty {described}", _REDRAW)
    if areas(inside) < areas(box) / 2:
        raise Flaw(entry.file, f"has a {described}, mostly outside its {size[0]}x{size[1]} pixels", _REDRAW)
    axis = None if shape.axis is None else np.array(shape.axis, np.float32)
    if outlines and label == INSULATOR and not shape.crowd:
        axis = _axis_of(outline, float(areas(box)[0]))
    kept = inside if np.abs(inside - box).max() > 1 else box  # rounding alone changes no label
    return Annotation(label, kept[0], shape.crowd, axis, shape.state and names(shape.state))


def _axis_of(outline: NDArray[np.float64], box_area: float) -> Floats | None:
    """The long middle line of the tightest rectangle. A box saved as a polygon tells no direction."""
    points = outline.astype(np.float32)
    if len(points) < 3 or not 0 < cv2.contourArea(cv2.convexHull(points)) < 0.99 * box_area:
        return None
    corners = cv2.boxPoints(cv2.minAreaRect(points))
    if np.hypot(*(corners[1] - corners[0])) > np.hypot(*(corners[2] - corners[1])):
        corners = np.roll(corners, 1, 0)
    width = np.hypot(*(corners[1] - corners[0]))
    return np.array([[*corners[:2].mean(0), width], [*corners[2:].mean(0), width]], np.float32)
