"""Writes the report and the exports. All are made from the records, so they can be made again at any time."""

from pathlib import Path

from edge_runtime.errors import OutputError
from edge_runtime.files import write_atomically
from edge_runtime.handover.gis import geojson, kmz
from edge_runtime.handover.names import REPORT, TABLE
from edge_runtime.handover.page import report_page
from edge_runtime.handover.pictures import Album
from edge_runtime.handover.register import Register, read_register
from edge_runtime.handover.rows import ASSET_COLUMNS, TOWER_COLUMNS, asset_row, csv_file, csv_line, tower_row
from edge_runtime.handover.stored import migrate


def publish(folder: Path) -> Register:
    register = read_register(folder)
    migrate(register.run)
    album = Album(folder, register.entries, register.pictures)
    rows = dict(sorted((entry.asset.asset, asset_row(entry)) for entry in register.entries))
    files = {
        REPORT: report_page(register, album),
        TABLE: csv_file(ASSET_COLUMNS, (csv_line(row.values()) for row in rows.values())),
        "assets.geojson": geojson(rows.values()),
        "assets.kmz": kmz(register, rows, album.pictures),
    }
    if register.coverage:
        lines = (csv_line(tower_row(covered).values()) for covered in register.coverage)
        files["towers.csv"] = csv_file(TOWER_COLUMNS, lines)
    failed = []
    for name, content in files.items():
        try:
            write_atomically(folder / name, content, sync=name.endswith(".csv"))
        except OSError as error:  # one file that Excel has locked need not hold back the others
            failed.append(f"{name} ({error.strerror})")
    if failed:
        raise OutputError(
            f"In {folder}, {', '.join(failed)} could not be written. Close any program that has it open, "
            "or free some space; then run edge-report on the folder. The records are safe."
        )
    return register
