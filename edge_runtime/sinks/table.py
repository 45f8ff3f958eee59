"""assets.csv"""

import csv
import io
import time
from collections.abc import Iterable
from pathlib import Path

from edge_runtime.files import write_atomically
from edge_runtime.handover.names import crop_name, frame_name
from edge_runtime.records import Asset

COLUMNS = (
    *("asset", "label", "state", "state_score", "severity", "tower", "lat", "lon", "source", "time_s"),
    *("evidence", "review", "faults", "score", "frame", "evidence_frame"),
)
_REWRITE_EVERY_S = 2.0


class AssetTable:
    """Rows change while their asset is in view, so the file is replaced whole as the run goes."""

    def __init__(self, folder: Path, earlier: Iterable[Asset] = ()) -> None:
        self._path = folder / "assets.csv"
        self._rows: dict[int, bytes] = {}
        self._due = 0.0
        self._stale = True
        self.write(earlier)

    def write(self, assets: Iterable[Asset]) -> None:
        for asset in assets:
            row = _row(asset)
            self._rows[asset.asset], self._stale = _line(row.get(column) for column in COLUMNS), True
        if self._stale and time.monotonic() > self._due:
            self.close()

    def close(self) -> None:
        rows = (self._rows[asset] for asset in sorted(self._rows))
        # The byte-order mark is what makes Excel read UTF-8.
        write_atomically(self._path, b"".join(["\ufeff".encode(), _line(COLUMNS), *rows]))
        self._due, self._stale = time.monotonic() + max(_REWRITE_EVERY_S, len(self._rows) / 5000), False


def _row(asset: Asset) -> dict[str, object]:
    return {
        "asset": asset.asset,
        "label": _as_text(asset.label),
        "state": asset.state,
        "state_score": asset.state_score,
        "source": _as_text(asset.source),
        "time_s": asset.time_s,
        "evidence": crop_name(asset.asset),
        "faults": " ".join(asset.faults),
        "score": asset.score,
        "frame": asset.frame,
        "evidence_frame": frame_name(asset.asset) if asset.faults else None,
    }


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _line(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode()
