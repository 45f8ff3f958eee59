"""The utility's table of how grave each fault is. A model's confidence says nothing about that."""

import re
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.errors import TableError
from edge_runtime.records import Asset
from edge_runtime.states import FAULTS, STATES
from edge_runtime.towers.sheets import Row, opened, read_rows

SHIPPED = Path(__file__).with_name("severity.csv")
UNRATED = "unrated"
_USUAL = ("emergency", "critical", "urgent", "high", "major", "medium", "moderate", "minor", "low", "none")
_SEVERITY_TITLES = ("severity", "priority", "level", "grade", "class")
_ACTION_TITLES = ("action", "recommended_action", "remedy")
_LONGEST = 500  # characters in a cell that is repeated for every asset


@dataclass(frozen=True)
class Rating:
    level: str
    action: str | None = None


@dataclass(frozen=True)
class SeverityTable:
    ratings: dict[str, Rating]  # by state
    levels: tuple[str, ...]  # gravest first
    content: bytes  # the file, with whatever else its owner keeps in it

    def rate(self, asset: Asset) -> tuple[str | None, Rating | None]:
        """The asset's gravest fault by this table, or else its state; and the rating of that."""
        if not asset.faults:
            return asset.state, self.ratings.get(asset.state or "")
        rated = [(fault, self.ratings.get(fault, Rating(UNRATED))) for fault in asset.faults]
        return min(rated, key=lambda pair: self.levels.index(pair[1].level))

    @property
    def unrated(self) -> list[str]:
        return [fault for fault in FAULTS if fault not in self.ratings]


def read_severity(path: Path) -> SeverityTable:
    rows = read_rows(path)
    with opened(path) as content:
        ratings = _ratings(rows)
    levels = list(dict.fromkeys(rating.level for rating in ratings.values()))
    if all(level.casefold() in _USUAL for level in levels):
        levels.sort(key=lambda level: _USUAL.index(level.casefold()))
    return SeverityTable(ratings, tuple(dict.fromkeys([*levels, UNRATED])), content)


def _ratings(rows: list[Row]) -> dict[str, Rating]:
    first = next((at for at, (_, cells) in enumerate(rows) if any(_key(c) in STATES for c in cells)), None)
    if first is None:
        raise TableError(
            f"it names no fault. Give a row such as 'broken,high' to each of {', '.join(FAULTS)}."
        )
    name_at, level_at, action_at = _columns([cells for _, cells in rows[:first]], rows[first][1])
    ratings: dict[str, Rating] = {}
    spellings: dict[str, str] = {}
    for line, cells in rows[first:]:
        name, level, action = (" ".join(_cell(cells, at).split()) for at in (name_at, level_at, action_at))
        if (
            _key(name) not in STATES or not level
        ):  # a utility's table also has faults that no model here finds
            continue
        if len(level + action) > _LONGEST:
            raise TableError(
                f"line {line} is over {_LONGEST} characters long. Shorten it, or check its quotes."
            )
        if any(_key(word) in STATES for cell in cells for word in re.findall(r"[\r\n]([\w -]+)", cell)):
            raise TableError(
                f"line {line} has a quote that is not closed, and swallows the rows below. Close it."
            )
        rating = Rating(spellings.setdefault(level.casefold(), level), action or None)
        if ratings.setdefault(_key(name), rating) != rating:
            raise TableError(f"line {line} rates {name} a second time, differently. Keep one of the rows.")
    if not ratings:
        raise TableError("it gives no fault a severity. Fill in the severity column.")
    return ratings


def _columns(above: list[list[str]], first: list[str]) -> tuple[int, int, int | None]:
    """Of the fault, its severity and the action. Faults are known by their names, the rest by titles."""
    name_at = next(at for at, cell in enumerate(first) if _key(cell) in STATES)
    for cells in reversed(above):
        titles = {_key(cell): at for at, cell in enumerate(cells) if at != name_at}
        if levels := [titles[title] for title in _SEVERITY_TITLES if title in titles]:
            return name_at, levels[0], next((titles[t] for t in _ACTION_TITLES if t in titles), None)
    if len(others := [at for at, cell in enumerate(first) if cell and at != name_at]) != 1:
        raise TableError(
            "it is unclear which column is the severity. Title the columns fault,severity,action."
        )
    return name_at, others[0], None


def _cell(cells: list[str], at: int | None) -> str:
    return cells[at] if at is not None and at < len(cells) else ""


def _key(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())
