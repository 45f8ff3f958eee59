"""Pascal VOC, as LabelImg, CVAT and Roboflow write it: an XML file per photo."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from edge_runtime.datasets.entries import Entry, Flaw, Point, Shape, stated_size
from edge_runtime.datasets.folder import Folder
from edge_runtime.datasets.text import holds, read_bytes

_REMEDY = "Correct it, or save it again from the labelling tool"


def is_voc(file: Path, folder: Folder) -> bool:
    return file.stem.casefold() in folder.photos or holds(file, b"<annotation[> ]")


def read_voc(file: Path, folder: Folder) -> Iterator[Entry]:
    try:
        root = _parse(read_bytes(file).lstrip())
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>")
        shapes = [_shape(item) for item in root.findall("object")]
        size = stated_size(*(float(_text(root, f"size/{side}") or 0) for side in ("width", "height")))
    except (ElementTree.ParseError, LookupError, ValueError, OverflowError) as error:
        raise Flaw(file, f"is not a VOC file ({error})", _REMEDY) from error
    # Files get renamed in pairs, which leaves the name inside them stale.
    names = filter(None, (file.stem, _text(root, "filename")))
    yield Entry(file, folder.photo_for(file, *names), shapes, size)


def _parse(content: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError):
        # LabelImg writes GBK on Chinese Windows, which expat cannot read even when it is declared.
        return ElementTree.fromstring(content.decode("gbk"))


def _shape(item: ElementTree.Element) -> Shape:
    outline: list[Point] = []
    if item.find("robndbox") is not None:  # roLabelImg's turned box
        x, y, width, height, angle = _numbers(item, "robndbox", "cx", "cy", "w", "h", "angle")
        turn = complex(math.cos(angle), math.sin(angle)) / 2
        corners = [complex(a * width, b * height) * turn for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
        points = outline = [(x + corner.real, y + corner.imag) for corner in corners]
    else:
        x0, y0, x1, y1 = _numbers(item, "bndbox", "xmin", "ymin", "xmax", "ymax")
        points = [(x0, y0), (x1, y1)]
        while _text(item, f"polygon/x{(number := len(outline) + 1)}"):
            x, y = _numbers(item, "polygon", f"x{number}", f"y{number}")
            outline.append((x, y))
    # VOC's own scoring passes over difficult objects.
    return Shape(_text(item, "name"), points, outline, crowd=_text(item, "difficult") == "1")


def _numbers(item: ElementTree.Element, group: str, *tags: str) -> list[float]:
    if absent := [tag for tag in tags if not _text(item, f"{group}/{tag}")]:
        raise ValueError(f"an object has no {group}/{absent[0]}")
    return [float(_text(item, f"{group}/{tag}")) for tag in tags]


def _text(item: ElementTree.Element, path: str) -> str:
    return item.findtext(path, "").strip()
