"""Tower lists from Google Earth and GIS exports. Paths and areas beside the points are not towers."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from xml.parsers import expat

from edge_runtime.errors import TableError
from edge_runtime.towers.sheets import LARGEST_BYTES, TOO_LARGE
from edge_runtime.towers.tower import Entry

_DEEPEST, _MOST_ELEMENTS = 100, 3_000_000
_DOCUMENT = re.compile(r"[^.].*\.kml", re.IGNORECASE)
_SHAPES = frozenset({"LineString", "LinearRing", "Polygon", "Track"})


@dataclass
class _Placemark:
    where: str
    caption: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    points: list[str] = field(default_factory=list)
    model: dict[str, str] = field(default_factory=dict)  # the Location of a 3D model
    has_shape: bool = False


def kmz_documents(content: bytes) -> dict[str, bytes]:
    """The KML files in an archive, by name."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [m for m in archive.infolist() if _DOCUMENT.fullmatch(m.filename.rpartition("/")[2])]
            if sum(member.file_size for member in members) > LARGEST_BYTES:
                raise TableError(TOO_LARGE)
            if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
                raise zipfile.BadZipFile("only deflate is allowed")
            # A plain read() would unpack everything before it found that the stated size is a lie.
            return {member.filename: archive.open(member).read(member.file_size) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise TableError(f"it is not a valid KMZ ({error}). Export it again.") from None


def kml_entries(content: bytes, beside: frozenset[str] = frozenset()) -> list[Entry]:
    """`beside` names the other KML files of a KMZ, which links may point to."""
    reader = _Reader(beside)
    try:
        reader.parser.Parse(content.lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise TableError(f"it is not valid KML ({error}). Export it again, as UTF-8.") from None
    return reader.entries


class _Reader:
    """Builds no tree, and ignores namespaces: real files use several, and undeclared prefixes."""

    def __init__(self, beside: frozenset[str]) -> None:
        self.entries: list[Entry] = []
        self._beside, self._elements = beside, 0
        self._open: list[tuple[str, str]] = [("", "")]  # tags, with their name attribute
        self._folders: list[str] = []
        self._text: list[str] = []
        self._mark = _Placemark("")
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._text.append
        self.parser.EntityDeclHandler = self._refuse_entity

    def _refuse_entity(self, *_: object) -> None:
        raise TableError("it declares XML entities, which KML has no use for. Export it again.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._elements += 1
        if len(self._open) > _DEEPEST or self._elements > _MOST_ELEMENTS:
            raise TableError("it has too many or too deeply nested elements. Export only the towers.")
        tag = tag.rpartition(":")[2]
        self._open.append((tag, attributes.get("name", "")))
        self._text.clear()
        if tag == "Placemark":
            self._mark = _Placemark(f"line {self.parser.CurrentLineNumber}")
        elif tag in ("Folder", "Document"):
            self._folders.append("")
        elif tag in _SHAPES:
            self._mark.has_shape = True

    def _end(self, _: str) -> None:
        (tag, key), (parent, parent_key) = self._open.pop(), self._open[-1]
        text = "".join(self._text).strip()
        self._text.clear()
        match parent, tag:
            case _, "Placemark":
                self._add(self._mark)
            case _, "Folder" | "Document":
                self._folders.pop()
            case "Folder" | "Document", "name":
                self._folders[-1] = text
            case "Placemark", "name":
                self._mark.caption = text
            case "Point", "coordinates":
                self._mark.points.append(text)
            case "Location", _:
                self._mark.model[tag] = text
            case "Data", "value":
                self._mark.fields[parent_key] = text
            case _, "SimpleData":
                self._mark.fields[key] = text
            case "Link" | "Url", "href" if self._open[-2][0] == "NetworkLink" and text not in self._beside:
                raise TableError(
                    "it links to another file, which is not followed. Open it in Google Earth and save the "
                    "towers themselves."
                )

    def _add(self, mark: _Placemark) -> None:
        if mark.model and not mark.points:
            mark.points.append(f"{mark.model.get('longitude')},{mark.model.get('latitude')}")
        if not mark.points and not mark.has_shape:
            raise TableError(f"{mark.where} ({mark.caption[:40]!r}) has no point. Place it or delete it.")
        for point in mark.points:
            numbers = re.split(r"[,\s]+", point, maxsplit=4)
            try:
                lon, lat, *height = map(float, numbers)
                if len(height) > 1:
                    raise ValueError
            except ValueError:
                raise TableError(
                    f"{mark.where}: {point[:40]!r} is not longitude,latitude. Write it as 8.2345,47.1234."
                ) from None
            self.entries.append(Entry(mark.where, lat, lon, mark.fields, mark.caption, tuple(self._folders)))
