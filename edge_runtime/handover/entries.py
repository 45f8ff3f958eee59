"""An asset with all that is said of it: its review, tower, severity and group."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from edge_runtime.handover.flight import Flight
from edge_runtime.handover.placing import Place, place
from edge_runtime.handover.settings import Settings
from edge_runtime.handover.severity import Rating
from edge_runtime.handover.standing import Standing
from edge_runtime.records import Asset
from edge_runtime.states import INTACT, UNKNOWN

NO_OBJECT = "no_object"


class Group(Struct, frozen=True):
    """Findings of one fault at one tower. Positions cannot tell whether they show one string or several."""

    number: int  # that of its first asset
    size: int
    strings: int  # at least so many are different strings, since one frame holds them


class Entry(Struct):
    standing: Standing
    place: Place
    kind: str  # its gravest fault by the severity table; else its state; else its label, or NO_OBJECT
    rating: Rating | None
    crop: str | None  # paths in the run
    frame: str | None
    group: Group | None = None  # every defect has one, if only of itself

    @property
    def asset(self) -> Asset:
        """As it stands after review."""
        return self.standing.asset


def enter(standings: Sequence[Standing], settings: Settings, flight: Flight) -> list[Entry]:
    entries = []
    places = place([standing.asset for standing in standings], settings.towers, flight)
    for standing, where in zip(standings, places, strict=True):
        kind, rating = settings.severity.rate(standing.asset)
        kind = kind or (standing.asset.label if standing.exists else NO_OBJECT)
        entries.append(Entry(standing, where, kind, rating, standing.evidence, standing.evidence_frame))
    return entries


def form_groups(entries: Sequence[Entry]) -> None:
    alike: defaultdict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.asset.faults:
            alike[entry.place.tower or entry.asset.asset, entry.kind].append(entry)
    for members in alike.values():
        together = Counter((member.asset.source, member.asset.frame) for member in members)
        group = Group(members[0].asset.asset, len(members), max(together.values()))
        for member in members:
            member.group = group


def by_urgency(entries: Sequence[Entry], settings: Settings) -> list[Entry]:
    """Defects by severity, the tower list's order and group, the surest first. Then the rest by number."""
    along = {tower: at for at, tower in enumerate(settings.towers.towers if settings.towers else ())}
    states: dict[str | None, int] = {UNKNOWN: 1, INTACT: 2}

    def key(entry: Entry) -> tuple[float, ...]:
        asset, tower = entry.asset, entry.place.tower
        if not entry.group or not entry.rating:
            return states.get(asset.state, 3), asset.asset
        level = settings.severity.levels.index(entry.rating.level)
        return 0, level, along[tower] if tower else len(along), entry.group.number, -(asset.state_score or 1)

    return sorted(entries, key=key)
