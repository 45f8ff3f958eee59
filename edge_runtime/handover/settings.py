"""The tower list and the severity table. A run keeps both, so its folder is all that a report needs."""

import logging
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from edge_runtime.errors import RunError, TableError
from edge_runtime.files import write_atomically
from edge_runtime.handover.reading import inside, read_json, record_file
from edge_runtime.handover.severity import SHIPPED, UNRATED, SeverityTable, read_severity
from edge_runtime.towers import FAR_M, Tower, Towers, read_towers

FORMAT = 1  # of towers.json
_log = logging.getLogger(__name__)


class _StoredTowers(Struct):
    format: int
    distance_m: float
    towers: list[Tower]


@dataclass(frozen=True, eq=False)
class Settings:
    towers: Towers | None
    severity: SeverityTable

    @classmethod
    def read(
        cls,
        towers: Path | None = None,
        severity: Path | None = None,
        tower_distance_m: float | None = None,
        run: Path | None = None,
    ) -> "Settings":
        """From the user's files. What is not given is as that `run` keeps it, or else the default."""
        stored = _stored_towers(run) if run else None
        listed = read_towers(towers) if towers else stored.towers if stored else None
        if tower_distance_m is None:
            tower_distance_m = stored.distance_m if stored else FAR_M
        elif listed is None:
            raise TableError("A tower distance needs a tower list. Give --towers as well.")
        table = read_severity(severity or (run and record_file(run, "severity.csv")) or SHIPPED)
        if severity and table.unrated:
            _log.warning(
                "%s has no row for %s, which will be %s.", severity, ", ".join(table.unrated), UNRATED
            )
        return cls(None if listed is None else Towers(listed, tower_distance_m), table)

    @classmethod
    def load(cls, folder: Path) -> "Settings":
        return cls.read(run=folder)

    def save(self, folder: Path) -> None:
        if self.towers:
            stored = _StoredTowers(FORMAT, self.towers.far_m, list(self.towers.towers))
            _keep(folder, "towers.json", msgspec.json.encode(stored) + b"\n")
        _keep(folder, "severity.csv", self.severity.content)


def _stored_towers(folder: Path) -> _StoredTowers | None:
    stored = read_json(folder, "towers.json", _StoredTowers, FORMAT)
    if stored and not all(abs(tower.lat) <= 90 and abs(tower.lon) <= 180 for tower in stored.towers):
        raise RunError(f"{folder / 'towers.json'} has a tower off the globe. Delete it, and give --towers.")
    return stored


def _keep(folder: Path, name: str, content: bytes) -> None:
    """An unchanged file is left alone: it may be open in Excel, which locks it."""
    path = inside(folder, name)
    if not path or path.stat().st_size != len(content) or path.read_bytes() != content:
        write_atomically(folder / name, content)
