"""assets.csv while a run goes. Reviews and groups join it when the run is published."""

import time
from collections.abc import Iterable
from pathlib import Path

from edge_runtime.files import write_atomically
from edge_runtime.handover.entries import enter
from edge_runtime.handover.flight import Flight
from edge_runtime.handover.names import TABLE, crop_name, frame_name
from edge_runtime.handover.rows import ASSET_COLUMNS, asset_row, csv_file, csv_line
from edge_runtime.handover.settings import Settings
from edge_runtime.handover.standing import Standing
from edge_runtime.records import Asset

_REWRITE_EVERY_S = 2.0


class AssetTable:
    """Rows change while their asset is in view, so the file is replaced whole as the run goes."""

    def __init__(self, folder: Path, earlier: Iterable[Asset] = ()) -> None:
        """The run's settings must be in its folder by now."""
        self._path, self._settings = folder / TABLE, Settings.load(folder)
        self._changed = {asset.asset: asset for asset in earlier}
        self._lines: dict[int, bytes] = {}
        self._due = 0.0
        self._stale = True

    def write(self, assets: Iterable[Asset]) -> None:
        """Call it with none as well, now and then, for the last changes to reach the file."""
        self._changed.update((asset.asset, asset) for asset in assets)
        if (self._stale or self._changed) and time.monotonic() > self._due:
            self._rewrite()

    def _rewrite(self) -> None:
        found = [
            Standing(asset, asset, crop_name(number), frame_name(number) if asset.faults else None)
            for number, asset in self._changed.items()
        ]
        for entry in enter(found, self._settings, Flight()):
            self._lines[entry.asset.asset] = csv_line(asset_row(entry).values())
        self._changed, self._stale = {}, True
        self._due = time.monotonic() + max(_REWRITE_EVERY_S, len(self._lines) / 5000)
        try:
            write_atomically(
                self._path, csv_file(ASSET_COLUMNS, map(self._lines.__getitem__, sorted(self._lines)))
            )
        except PermissionError:  # Excel locks a file that it has open, and a look must not end the run
            return
        self._stale = False
