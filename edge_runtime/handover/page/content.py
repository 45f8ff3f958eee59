"""The data that the page's script lays out."""

import re
from collections.abc import Mapping

from edge_runtime.handover.coverage import STATUSES, Coverage
from edge_runtime.handover.entries import NO_OBJECT, Entry
from edge_runtime.handover.names import crop_region
from edge_runtime.handover.pictures import Album
from edge_runtime.handover.placing import title, why_no_tower
from edge_runtime.handover.register import Register
from edge_runtime.handover.severity import SHIPPED
from edge_runtime.handover.stored import StoredRun
from edge_runtime.handover.wording import counted, speeds, warnings
from edge_runtime.states import UNKNOWN
from edge_runtime.towers import Tower

_Fields = dict[str, object]
_MOST_TRACK_POINTS = 40_000
_UNBOUNDED = (1 << 30, 1 << 30)


def content(register: Register, album: Album) -> _Fields:
    run, table = register.run, register.settings.severity
    towers = {covered.tower: index for index, covered in enumerate(register.coverage)}
    used = {rating.level for rating in table.ratings.values()}
    used.update(entry.rating.level for entry in register.entries if entry.rating)
    stride = 1 + sum(map(len, run.flight.track)) // _MOST_TRACK_POINTS
    legs = ([*leg[:-1:stride], leg[-1]] for leg in run.flight.track)
    return {
        "about": _about(run),
        "warnings": warnings(register) + _left_behind(register, album),
        "words": STATUSES | {UNKNOWN: "Not judged", NO_OBJECT: "No such object"},
        "coverage": list(STATUSES),
        "levels": [level for level in table.levels if level in used],
        "assets": [_asset(entry, run, towers, album) for entry in register.entries],
        "towers": [_tower(covered) for covered in register.coverage],
        "track": [[(round(lat, 6), round(lon, 6)) for lat, lon in leg] for leg in legs],
        "notices": _notices(run),
        "speed": speeds(run.summary),
        "facts": _facts(register),
    }


def _asset(entry: Entry, run: StoredRun, towers: Mapping[Tower, int], album: Album) -> _Fields:
    asset, machine, decision, place = (
        entry.asset,
        entry.standing.machine,
        entry.standing.decision,
        entry.place,
    )
    fields: _Fields = {
        "asset": asset.asset,
        "label": asset.label,
        "state": asset.state,
        "kind": entry.kind,
        "faults": asset.faults or None,
        "source": asset.source,
        "time_s": asset.time_s if asset.frame else None,  # a photo has no time
        "tower": towers[place.tower] if place.tower else None,
        "distance_m": place.distance_m,
        "tower_note": why_no_tower(place),
        "near": [towers[tower] for tower in place.near] or None,
        "frame": None if entry.frame in album.damaged else entry.frame,
    }
    if machine:
        score = machine.score if machine.state is None else machine.state_score
        fields.update(machine=machine.faults or [machine.state or machine.label], score=score or None)
        fields["dismissed"] = bool(machine.faults and not asset.faults) or None
    if decision:
        said = {"by": decision.reviewer, "at": _moment(decision.at), "comment": decision.comment}
        fields["review"] = said | {"status": entry.standing.status}
    if entry.rating:
        fields.update(severity=entry.rating.level, action=entry.rating.action)
    if group := entry.group:
        fields.update(group=group.number, group_size=group.size, group_strings=group.strings)
    if position := asset.position:
        fields["position"] = position.lat, position.lon, position.rel_alt_m
    if entry.crop and entry.crop not in album.damaged:
        x0, y0, x1, y1 = crop_region(asset.box, run.frame_size(asset) or _UNBOUNDED)
        size = album.sizes.get(entry.crop, (x1 - x0, y1 - y0))
        fields.update(crop=entry.crop, size=size)
        # After a kill, the crop may be of a later view than the record: a mark would point at a sound disc.
        if asset.defects and size == (x1 - x0, y1 - y0):
            boxes = (d.box for d in sorted(asset.defects, key=lambda d: (d.kind != entry.kind, -d.score)))
            fields["marks"] = [[round(v, 1) for v in (a - x0, b - y0, c - a, d - b)] for a, b, c, d in boxes]
    return {name: value for name, value in fields.items() if value is not None}


def _tower(covered: Coverage) -> _Fields:
    return {
        "name": title(covered.tower),
        "position": (covered.tower.lat, covered.tower.lon),
        "status": covered.status,
        "severity": covered.severity,
        "counts": (covered.defects, covered.unknown, covered.intact),
        "remark": covered.remark,
    }


def _moment(iso: str) -> str:
    return re.sub(r"T(\d\d:\d\d)[\d:.]*(?:Z|\+00:00)$", r" \1 UTC", iso)


def _about(run: StoredRun) -> list[str]:
    sources = list(run.flight.stretches)
    about = [
        sources[0] if len(sources) == 1 else counted(len(sources), "file"),
        counted(run.flight.frames, "frame"),
    ]
    return [*about, f"analysed {_moment(run.summary.started)}"] if run.summary.started else about


def _left_behind(register: Register, album: Album) -> list[str]:
    said = []
    defects = register.defects
    if lost := sum(entry.crop is None or entry.crop in album.damaged for entry in defects):
        said.append(f"The picture of {counted(lost, 'defect finding')} is missing from the run, or damaged.")
    outside = register.pictures.keys() - album.pictures.keys() - album.damaged
    crops, frames = sum(e.crop in outside for e in defects), sum(e.frame in outside for e in defects)
    if left_out := [counted(n, noun) for n, noun in ((crops, "crop"), (frames, "whole frame")) if n]:
        said.append(
            f"To stay small enough to mail, this file leaves out {' and '.join(left_out)} of defects. "
            "They show while it is in the run's folder: send the whole folder to pass them on."
        )
    return said


def _notices(run: StoredRun) -> list[_Fields]:
    summary = run.summary
    blind = [(f"{b.start_s:,.1f}", f"{b.end_s:,.1f}", b.reason) for b in summary.blind]
    tables = [
        ("Problems", ["Input", "What went wrong"], [(p.source, p.message) for p in summary.problems]),
        ("Times without pictures", ["#From second", "#To second", "Reason"], blind),
        ("Files left out", ["File", "Reason"], [(p.source, p.message) for p in summary.left_out]),
        ("Notes", ["Input", "Note"], [(p.source, p.message) for p in summary.notes]),
    ]
    return [{"title": name, "headings": headings, "rows": rows} for name, headings, rows in tables if rows]


def _facts(register: Register) -> list[tuple[str, str]]:
    summary, flight, settings = register.run.summary, register.run.flight, register.settings
    facts = [
        (role.capitalize(), f"{m.name}, {m.precision}, {m.sha256[:12]}") for role, m in summary.models.items()
    ]
    dropped = f"; {summary.frames_dropped:,} dropped" if summary.frames_dropped else ""
    facts.append(("Frames", f"{flight.frames:,}, of which {flight.frames_placed:,} with a position{dropped}"))
    if summary.frames:
        latency = summary.latency_ms
        facts.append(("Time", f"{summary.seconds:,.1f} s"))
        facts.append(("Delay", f"{latency.p50:,.0f} ms; 95% of frames within {latency.p95:,.0f} ms"))
    if power := summary.power:
        facts.append(("Power", f"{power.watts:.1f} W, {power.frames_per_joule:.1f} frames per joule"))
    if settings.towers:
        facts.append(("Towers", f"The nearest within {settings.towers.far_m:g} m of the aircraft"))
    is_shipped = settings.severity.content == SHIPPED.read_bytes()
    facts.append(
        ("Severity", "The example table, not the utility's own" if is_shipped else "The run's severity.csv")
    )
    return facts
