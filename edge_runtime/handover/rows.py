"""An asset or a tower as a row of plain values, and rows as a CSV file that Excel reads right."""

import csv
import io
import re
from collections.abc import Iterable
from functools import lru_cache

from edge_runtime.handover.coverage import Coverage
from edge_runtime.handover.entries import Entry
from edge_runtime.handover.placing import why_no_tower

Row = dict[str, str | int | float | None]
ASSET_COLUMNS = (
    *("asset", "label", "state", "state_score", "severity", "tower", "lat", "lon", "source", "time_s"),
    *("evidence", "review", "faults", "score", "frame", "evidence_frame"),
    *("final_label", "final_state", "final_faults", "reviewer", "reviewed_at", "review_comment", "action"),
    *("group", "group_size", "line", "tower_distance_m", "tower_lat", "tower_lon", "tower_note", "rel_alt_m"),
)
TOWER_COLUMNS = (
    *("tower", "line", "lat", "lon", "coverage", "severity", "defects", "unknown", "intact"),
    *("defects_nearby", "unknown_nearby", "remark"),
)
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
# What a spreadsheet would run, or change: 007 into 7, 1.10 into 1.1, 1-2 into the 2nd of January.
_CHANGED = re.compile(
    rf"""\s*[-=+@].* | true | false | \#[\w/]+[!?]?
    | (?![1-9]\d{{0,10}}\Z|0\Z) [\s($€£.,]* \d [\d\s.,:/%)-]* (?:e[-+]?\d+ | (?<=\s)[ap]m?)?
    | \d+[\s./-]*{_MONTH}(?:[\s./-]*\d+)? | {_MONTH}[\s./-]*\d[\d\s,/-]*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def asset_row(entry: Entry) -> Row:
    """The machine's result keeps its columns whatever a person decides; `final_` is what then holds."""
    asset, machine, decision = entry.asset, entry.standing.machine, entry.standing.decision
    row: Row = dict.fromkeys(ASSET_COLUMNS)
    row.update(
        asset=asset.asset, label=asset.label, source=asset.source, time_s=asset.time_s, frame=asset.frame
    )
    row.update(evidence=entry.crop, evidence_frame=entry.frame, tower_note=why_no_tower(entry.place))
    if machine:
        row.update(label=machine.label, score=machine.score, faults=" ".join(machine.faults) or None)
        row.update(state=machine.state, state_score=machine.state_score)
    if entry.standing.exists:
        row.update(
            final_label=asset.label, final_state=asset.state, final_faults=" ".join(asset.faults) or None
        )
    if decision:
        row.update(review=entry.standing.status, reviewer=decision.reviewer, reviewed_at=decision.at)
        row.update(review_comment=decision.comment or None)
    if entry.rating:
        row.update(severity=entry.rating.level, action=entry.rating.action)
    if entry.group:
        row.update(group=entry.group.number, group_size=entry.group.size)
    if position := asset.position:
        row.update(lat=position.lat, lon=position.lon, rel_alt_m=position.rel_alt_m)
    if tower := entry.place.tower:
        row.update(tower=tower.name, line=tower.line, tower_distance_m=entry.place.distance_m)
        row.update(tower_lat=tower.lat, tower_lon=tower.lon)
    return row


def tower_row(covered: Coverage) -> Row:
    tower = covered.tower
    counts = (
        covered.defects,
        covered.unknown,
        covered.intact,
        len(covered.defects_nearby),
        covered.unknown_nearby,
    )
    cells = (
        tower.name,
        tower.line,
        tower.lat,
        tower.lon,
        covered.status,
        covered.severity,
        *counts,
        covered.remark,
    )
    return dict(zip(TOWER_COLUMNS, cells, strict=True))


def csv_line(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow([as_text(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue().encode(errors="replace")


def csv_file(columns: Iterable[str], lines: Iterable[bytes]) -> bytes:
    """The byte-order mark is what makes Excel read UTF-8."""
    return b"".join(["\ufeff".encode(), csv_line(columns), *lines])


@lru_cache(4096)
def as_text(text: str) -> str:
    text = text.replace("\0", "")
    # Where Excel's separator is the semicolon, what follows one in a name starts a cell of its own.
    text = re.sub(r"""(?<=[;\t\r\n])(?=[ "]*[-=+@])""", "'", text)
    return f"'{text}" if _CHANGED.fullmatch(text) else text
