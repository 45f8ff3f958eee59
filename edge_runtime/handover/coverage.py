"""What can be said of each tower. One reads as clean only if nothing in doubt may belong to it."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from edge_runtime.handover.entries import Entry
from edge_runtime.handover.flight import Flight
from edge_runtime.states import INTACT, UNKNOWN
from edge_runtime.towers import Tower, Towers

STATUSES = {  # the most urgent first
    "defects": "Defects",
    "defect_nearby": "Defect nearby",
    "partly_judged": "Partly judged",
    "not_judged": "Seen, not judged",
    "not_seen": "Not seen",
    "no_defect": "No defect found",
}


class Coverage(Struct):
    tower: Tower
    visited: bool = False  # the aircraft came within reach
    severity: str | None = None  # of its gravest defect
    defects: int = 0
    unknown: int = 0
    intact: int = 0
    defects_nearby: list[int] = []  # assets without a tower that may be this one's
    unknown_nearby: int = 0

    @property
    def status(self) -> str:
        if self.defects:
            return "defects"
        if self.defects_nearby:
            return "defect_nearby"
        if self.intact:
            return "partly_judged" if self.unknown or self.unknown_nearby else "no_defect"
        return "not_judged" if self.visited else "not_seen"

    @property
    def remark(self) -> str | None:
        if nearby := self.defects_nearby:
            listed = ", ".join(map(str, nearby[:10])) + (" and more" if len(nearby) > 10 else "")
            return f"Defects without a tower that may belong here: asset {listed}"
        if self.unknown_nearby:
            return f"Unjudged strings without a tower that may belong here: {self.unknown_nearby}"
        if self.visited and not (self.defects or self.unknown or self.intact):
            return "Flown past, but no insulator is tied to it"
        return None


def cover(towers: Towers, entries: Sequence[Entry], flight: Flight) -> list[Coverage]:
    """In the list's order. `entries` come gravest first."""
    covered = {tower: Coverage(tower) for tower in towers.towers}
    passed = towers.along(*flight.points().T)
    for index in np.unique(
        passed.candidates[(passed.candidates >= 0) & (passed.candidates_m <= towers.far_m)]
    ):
        covered[towers.towers[index]].visited = True
    for entry in entries:
        asset = entry.asset
        if entry.place.tower:
            own = covered[entry.place.tower]
            own.visited = True
            own.unknown += asset.state == UNKNOWN
            own.intact += asset.state == INTACT
            if asset.faults and entry.rating:
                own.defects, own.severity = own.defects + 1, own.severity or entry.rating.level
        for tower in entry.place.near:
            if asset.faults:
                covered[tower].defects_nearby.append(asset.asset)
            covered[tower].unknown_nearby += asset.state == UNKNOWN
    return list(covered.values())
