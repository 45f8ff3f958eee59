"""Reads a tower list, whichever format its content is in, and checks it."""

import os
import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

from edge_runtime.errors import TableError
from edge_runtime.towers.geojson import geojson_entries
from edge_runtime.towers.kml import kml_entries, kmz_documents
from edge_runtime.towers.sheets import ZIP, as_text, opened
from edge_runtime.towers.table import table_entries
from edge_runtime.towers.titles import line_titles, name_titles
from edge_runtime.towers.tower import Entry, Tower

_MOST_TOWERS = 500_000
_BLANKS = re.compile(r"[\s\0-\x1f\x7f-\x9f]+")


def read_towers(path: str | os.PathLike[str]) -> list[Tower]:
    """In the list's order. An entry that is repeated exactly counts once."""
    with opened(path) as content:
        entries = list(islice(_entries(content), _MOST_TOWERS + 1))
        if len(entries) > _MOST_TOWERS:
            raise TableError(f"it has over {_MOST_TOWERS:,} towers. Export only the lines that were flown.")
        if not entries:
            raise TableError("it holds no towers. Give each a row or a point; paths and areas do not count.")
        towers = zip(_names(entries), _places(entries), _lines(entries), strict=True)
        return list(dict.fromkeys(Tower(name, lat, lon, line) for name, (lat, lon), line in towers))


def _entries(content: bytes) -> Iterable[Entry]:
    if content.startswith(ZIP) and (documents := kmz_documents(content)):
        names = frozenset(documents)
        return (entry for document in documents.values() for entry in kml_entries(document, names))
    first = content[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
    if first == b"<":
        return kml_entries(content)
    return geojson_entries(as_text(content)) if first == b"{" else table_entries(as_text(content))


def _places(entries: list[Entry]) -> list[tuple[float, float]]:
    swapped = all(90 < abs(entry.lat) <= 180 and abs(entry.lon) <= 90 for entry in entries)
    places = [(entry.lon, entry.lat) if swapped else (entry.lat, entry.lon) for entry in entries]
    for entry, (lat, lon) in zip(entries, places, strict=True):
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            raise TableError(
                f"{entry.where}: {lat:.10g}, {lon:.10g} is no latitude and longitude. Correct it, or, if the "
                "list is in a grid such as UTM, export it as WGS 84 degrees (EPSG:4326)."
            )
        if lat == lon == 0:
            raise TableError(
                f"{entry.where} is at 0, 0, which stands for no position. Place it or delete it."
            )
    return places


def _tidy(name: str) -> str:
    """On one line, without control characters, and with one spelling of each accent."""
    return unicodedata.normalize("NFC", _BLANKS.sub(" ", name).strip())


def _titles(entries: list[Entry]) -> list[str]:
    return list(dict.fromkeys(title for entry in entries for title, value in entry.fields.items() if value))


def _names(entries: list[Entry]) -> list[str]:
    """From the likeliest column that tells towers apart: a GIS may caption every point alike."""
    titles = _titles(entries)
    likely = name_titles(titles) or [title for title in titles if title not in line_titles([title])][:1]
    columns = [[entry.caption for entry in entries]]
    columns += [[entry.fields.get(title, "") for entry in entries] for title in likely[:10]]
    columns = [column for column in columns if any(column)] or columns
    names = next((column for column in columns if len(set(column)) > 1), columns[0])
    return [_tidy(name) or f"unnamed ({entry.where})" for name, entry in zip(names, entries, strict=True)]


def _lines(entries: list[Entry]) -> list[str | None]:
    """A folder may be a line or just a kind of tower, so it counts only where it tells equal names apart."""
    if titles := line_titles(_titles(entries)):
        return [_tidy(entry.fields.get(titles[0], "")) or None for entry in entries]
    if len({(entry.caption, entry.folders) for entry in entries}) == len(
        {entry.caption for entry in entries}
    ):
        return [None] * len(entries)
    paths = {entry.folders for entry in entries}
    common = set.intersection(*map(set, paths))
    lines = {path: " / ".join(name for name in path if name and name not in common) for path in paths}
    return [_tidy(lines[entry.folders]) or None for entry in entries]
