"""Assets that assets.jsonl lacks: releases 0.1.0 and 0.2.0 wrote none, and a power cut can tear it."""

import csv
import io
from collections.abc import Container
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from edge_runtime.errors import RunError
from edge_runtime.handover.names import DETECTIONS, TABLE
from edge_runtime.handover.reading import read_lines, read_whole
from edge_runtime.records import Asset, Box, Defect, FrameResult, Sighting
from edge_runtime.states import FAULTS


class _Row(Struct):
    asset: int
    label: str
    score: float
    source: str
    frame: int
    time_s: float
    state: str | None = None
    state_score: float | None = None
    faults: str = ""


def recover_assets(folder: Path) -> list[Asset]:
    """assets.csv has each verdict and names the best view; detections.jsonl has the boxes in that view."""
    assets = {row.asset: _without_boxes(row) for row in _read_rows(folder)}
    marked: dict[tuple[int, str], tuple[int, Sighting]] = {}  # each fault's sighting nearest to the best view
    for line in read_lines(folder / DETECTIONS, FrameResult):
        for seen in line.objects:
            if not (asset := assets.get(seen.asset)):
                continue
            if not (away := abs(line.frame - asset.frame)):
                assets[seen.asset] = replace(asset, box=seen.box, source=line.source, position=line.position)
            for defect in seen.defects:
                if away < marked.get((seen.asset, defect.kind), (away + 1,))[0]:
                    marked[seen.asset, defect.kind] = away, seen
    for (number, kind), (_, seen) in marked.items():
        if kind in (asset := assets[number]).faults:
            # A fault is confirmed by a second view, so the line of its best view may not have it yet.
            found = [moved(defect, seen.box, asset.box) for defect in seen.defects if defect.kind == kind]
            assets[number] = replace(asset, defects=asset.defects + found)
    return list(assets.values())


def unlisted_assets(folder: Path, listed: Container[int]) -> list[Asset]:
    """Those that only detections.jsonl knows, as they were last seen."""
    lines = read_lines(folder / DETECTIONS, FrameResult)
    last = {s.asset: _last_seen(s, line) for line in lines for s in line.objects if s.asset not in listed}
    return list(last.values())


def _read_rows(folder: Path) -> list[_Row]:
    content = read_whole(folder, TABLE) or b""
    try:
        rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        filled = [{name: cell for name, cell in row.items() if name and cell} for row in rows]
        return msgspec.convert([row for row in filled if row], list[_Row], strict=False)
    except (UnicodeError, csv.Error, msgspec.ValidationError) as error:
        raise RunError(
            f"{folder / TABLE} is not as the run wrote it ({error}), and is this older run's only "
            "list of assets. Put the original back, or run edge-run on the input again."
        ) from error


def _without_boxes(row: _Row) -> Asset:
    label, faults = row.label.removeprefix("'"), row.faults.split()
    view = row.source, row.frame, row.time_s, (0.0, 0.0, 0.0, 0.0)
    return Asset(row.asset, label, row.score, row.state, row.state_score, [], faults, *view)


def _last_seen(seen: Sighting, line: FrameResult) -> Asset:
    kinds = {seen.state, *(defect.kind for defect in seen.defects)}
    faults = [fault for fault in FAULTS if fault in kinds]
    view = line.source, line.frame, line.time_s, seen.box, line.position
    return Asset(
        seen.asset, seen.label, seen.score, seen.state, seen.state_score, seen.defects, faults, *view
    )


def moved(defect: Defect, old: Box, new: Box) -> Defect:
    def along(value: float, axis: int) -> float:
        share = (value - old[axis]) / ((old[axis + 2] - old[axis]) or 1.0)
        return round(new[axis] + share * (new[axis + 2] - new[axis]), 1)

    x0, y0, x1, y1 = defect.box
    return replace(defect, box=(along(x0, 0), along(y0, 1), along(x1, 0), along(y1, 1)))
