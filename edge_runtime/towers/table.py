"""Tower lists saved from a spreadsheet."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from edge_runtime.errors import TableError
from edge_runtime.towers.degrees import parse_degrees, split_pair
from edge_runtime.towers.sheets import Row, rows, separators
from edge_runtime.towers.titles import Axis, axes_in, counts_backwards, may_hold_both
from edge_runtime.towers.tower import Entry

_HEADER_WITHIN, _MOST_COLUMNS = 50, 1000
_SAME_DEG = 0.0005  # two notations of one coordinate, of which one is rounded to whole seconds
_REMARK = re.compile(r"# |(grand )?totals?\b|sum(me)?\b|gesamt\b|итого|合计|合計", re.IGNORECASE)


@dataclass(frozen=True)
class _Header:
    titles: list[str]
    lat: list[int]  # several where the list gives a coordinate in two notations
    lon: list[int]
    pair: int | None = None  # the column that holds both instead
    pair_starts_with: Axis | None = None


def table_entries(text: str) -> Iterator[Entry]:
    header, body = _find_header(text)
    place = {*header.lat, *header.lon, header.pair}
    others = {at: title for at, title in enumerate(header.titles) if at not in place}
    others = {
        at: f"{title} {at}" if header.titles.index(title) < at else title for at, title in others.items()
    }
    for line, cells in body:
        if cells == header.titles:  # lists that were joined
            continue
        if any(cells[len(header.titles) :]):
            raise TableError(
                f"line {line} has more cells than the header. Put quotes round values that hold the "
                "separator, such as decimal commas."
            )
        cells = _padded(header, cells)
        if not any(cells[at] for at in place if at is not None):
            if _REMARK.match(first := next(filter(None, cells))):
                continue
            raise TableError(f"line {line} ({first[:40]!r}) has no coordinates. Fill them in or delete it.")
        try:
            lat, lon = _place(header, cells)
        except ValueError as error:
            raise TableError(f"line {line}: {error}.") from None
        yield Entry(f"line {line}", lat, lon, {title: cells[at] for at, title in others.items()})


def _find_header(text: str) -> tuple[_Header, Iterator[Row]]:
    found = [(*best, mark) for mark in separators(text) if (best := _header_in(rows(text[:200_000], mark)))]
    if not found:
        raise TableError(
            "no row names the columns. Put a header such as name,latitude,longitude above the towers."
        )
    header, count, mark = max(found, key=lambda item: (item[0].pair is None, len(item[0].titles)))
    return header, islice(rows(text, mark), count, None)


def _header_in(lines: Iterator[Row]) -> tuple[_Header, int] | None:
    """The last row that names coordinates before they begin, and its count: a title may name them too."""
    best = None
    with suppress(TableError):  # with the wrong separator; with the right one it is raised again later
        for count, (_, cells) in enumerate(islice(lines, _HEADER_WITHIN), 1):
            if best and (cells == best[0].titles or _is_tower(best[0], cells)):
                break
            header = _as_header(cells) if len(cells) <= _MOST_COLUMNS else None
            if header and (not best or header.pair is None or best[0].pair is not None):
                best = header, count
    return best


def _padded(header: _Header, cells: list[str]) -> list[str]:
    return (cells + [""] * len(header.titles))[: len(header.titles)]


def _is_tower(header: _Header, cells: list[str]) -> bool:
    try:
        _place(header, _padded(header, cells))
    except ValueError:
        return False
    return True


def _as_header(titles: list[str]) -> _Header | None:
    named = [axes_in(title) for title in titles]
    columns: dict[Axis, list[int]] = {}
    for axis in ("lat", "lon"):
        ranks = {at: axes[0][0] for at, axes in enumerate(named) if len(axes) == 1 and axes[0][1] == axis}
        columns[axis] = [at for at, rank in ranks.items() if rank == min(ranks.values())]
    if columns["lat"] and columns["lon"]:
        return _Header(titles, columns["lat"], columns["lon"])
    for at, axes in enumerate(named):
        if len(axes) == 2:
            return _Header(titles, [], [], at, axes[0][1])
    both = [at for at, title in enumerate(titles) if may_hold_both(title)]
    vague = ("location", "position")  # which may also be a place's name
    return _Header(titles, [], [], min(both, key=lambda at: titles[at].lower() in vague)) if both else None


def _place(header: _Header, cells: list[str]) -> tuple[float, float]:
    if header.pair is None:
        run = cells[min(header.lat + header.lon) :][:4]
        if len(run) == 4 and all(cell.lstrip("-").isdigit() for cell in run):
            raise ValueError(
                "whole degrees are followed by more numbers, as when decimal commas split the cells. "
                "Write each coordinate in one cell, as 47.1234"
            )
        one, other = _column(header, cells, "lat"), _column(header, cells, "lon")
        first: Axis | None = "lat"
    else:
        try:
            *halves, first = split_pair(cells[header.pair])
        except ValueError as error:
            raise ValueError(f"{cells[header.pair][:40]!r} {error}") from None
        one, other = map(_degrees, halves)
        first = first or header.pair_starts_with
    if one[1] and one[1] == other[1]:
        raise ValueError("both coordinates have letters of the same axis. Give one N or S, and one E or W")
    if one[1] or other[1]:  # letters outrank titles
        first = "lat" if one[1] == "lat" or other[1] == "lon" else "lon"
    if first is None:
        raise ValueError(
            'nothing says which number is the latitude. Title the column "lat, lon" or "lon, lat"'
        )
    return (one[0], other[0]) if first == "lat" else (other[0], one[0])


def _column(header: _Header, cells: list[str], axis: Axis) -> tuple[float, Axis | None]:
    values = []
    for at in header.lat if axis == "lat" else header.lon:
        text, title = cells[at], header.titles[at]
        if not text or _is_letter(text):
            continue
        if at + 1 < len(cells) and _is_letter(cells[at + 1]) and _titles_letters(header.titles[at + 1]):
            text += cells[at + 1]
        elif text.lstrip("-").isdigit() and at + 1 < len(cells) and _titles_minutes(header.titles[at + 1]):
            raise ValueError(f"{title!r} is spread over several columns. Join them into one")
        value, lettered = _degrees(text)
        values.append((-abs(value) if not lettered and counts_backwards(title, axis) else value, lettered))
    if not values:
        raise ValueError(f"the {'latitude' if axis == 'lat' else 'longitude'} is missing. Fill it in")
    if any(abs(value - values[0][0]) > _SAME_DEG for value, _ in values):
        titles = " and ".join(repr(header.titles[at]) for at in (header.lat if axis == "lat" else header.lon))
        raise ValueError(f"the columns {titles} differ. Keep only the one that places the tower")
    return values[0]


def _is_letter(text: str) -> bool:
    return text in ("N", "S", "E", "W", "O")


def _titles_letters(title: str) -> bool:
    return bool(re.search(r"^$|^(n.?s|[eow].?[eow])$|hem|ref|dir", title, re.IGNORECASE))


def _titles_minutes(title: str) -> bool:
    return bool(re.search(r"^$|^m$|min|^'$", title, re.IGNORECASE))


def _degrees(text: str) -> tuple[float, Axis | None]:
    try:
        return parse_degrees(text)
    except ValueError as error:
        raise ValueError(f"{text[:40]!r} {error}") from None
