"""A run, read back from its folder."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edge_runtime.errors import RunError
from edge_runtime.files import write_atomically
from edge_runtime.frame import Size
from edge_runtime.handover.flight import Flight, Shot, follow
from edge_runtime.handover.names import ASSETS, DETECTIONS, INPUTS, SUMMARY, TABLE
from edge_runtime.handover.reading import read_json, read_lines, read_whole, record_file
from edge_runtime.handover.recovery import recover_assets, unlisted_assets
from edge_runtime.records import FORMAT, Asset, Input, Problem, Summary

UNFINISHED = Problem("", "The run had not finished.")  # in every summary but the one that ends a run


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    summary: Summary  # a killed run's counts are stale: count `assets` and `flight` instead
    inputs: list[Input]
    assets: list[Asset]  # by number
    flight: Flight
    damaged: Counter[str]  # lines that could not be read, by file

    @property
    def name(self) -> str:
        return self.folder.resolve().name.encode(errors="replace").decode()

    def frame_size(self, asset: Asset) -> Size | None:
        stretch = self.flight.stretch_of(asset)
        return stretch.size if stretch else None


def read_run(folder: Path) -> StoredRun:
    """Writes nothing."""
    summary = read_summary(folder)
    damaged: list[str] = []
    inputs = read_json(folder, INPUTS, list[Input]) or []
    assets = read_assets(folder, damaged)
    if damaged or not summary.complete:  # the list may have stopped before the frames did
        assets = _latest([*assets, *unlisted_assets(folder, {asset.asset for asset in assets})])
    flight = follow(read_lines(folder / DETECTIONS, Shot, damaged))
    return StoredRun(folder, summary, inputs, assets, flight, Counter(damaged))


def read_summary(folder: Path) -> Summary:
    if not (summary := read_json(folder, SUMMARY, Summary, FORMAT)):
        raise RunError(f"{folder} is not a run: it has no summary.json. Give a folder that edge-run wrote.")
    return summary


def read_assets(folder: Path, damaged: list[str] | None = None) -> list[Asset]:
    stored = record_file(folder, ASSETS)
    return _latest(read_lines(stored, Asset, damaged) if stored else recover_assets(folder))


def _latest(lines: Iterable[Asset]) -> list[Asset]:
    return [asset for _, asset in sorted({asset.asset: asset for asset in lines}.items())]


def migrate(run: StoredRun) -> None:
    """Before an older run's assets.csv is rewritten: it is that run's record, and may hold notes."""
    if record_file(run.folder, ASSETS):
        return
    if table := read_whole(run.folder, TABLE):
        write_atomically(run.folder / "assets.original.csv", table)
    write_atomically(run.folder / ASSETS, msgspec.json.Encoder().encode_lines(run.assets))
