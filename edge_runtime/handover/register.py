"""The one list that the report and every export are made from."""

from dataclasses import dataclass
from pathlib import Path

from edge_runtime.handover.coverage import Coverage, cover
from edge_runtime.handover.entries import Entry, by_urgency, enter, form_groups
from edge_runtime.handover.pictures import saved_pictures
from edge_runtime.handover.settings import Settings
from edge_runtime.handover.standing import standings
from edge_runtime.handover.stored import StoredRun, read_run


@dataclass(frozen=True, eq=False)
class Register:
    run: StoredRun
    settings: Settings
    entries: list[Entry]  # defects first, by severity and tower
    coverage: list[Coverage]  # in the tower list's order
    pictures: dict[str, int]  # bytes, by path in the run

    @property
    def defects(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.asset.faults]


def read_register(folder: Path) -> Register:
    """Writes nothing."""
    run = read_run(folder)
    settings, pictures = Settings.load(folder), saved_pictures(folder)
    entries = enter(standings(folder, run.assets, run.inputs), settings, run.flight)
    for entry in entries:
        entry.crop, entry.frame = (name if name in pictures else None for name in (entry.crop, entry.frame))
    form_groups(entries)
    entries = by_urgency(entries, settings)
    coverage = cover(settings.towers, entries, run.flight) if settings.towers else []
    return Register(run, settings, entries, coverage, pictures)
