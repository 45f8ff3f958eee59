"""What ends a run on the screen."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Group
from rich.table import Table

from edge_runtime.cli.shell import console, say
from edge_runtime.handover.names import REPORT
from edge_runtime.handover.wording import speeds
from edge_runtime.records import Summary
from edge_runtime.states import FAULTS, STATES

_MOST_LINES = 8


def close_run(summary: Summary, folder: Path | None) -> None:
    if summary.frames:
        console.print(_tables(summary))
    _list([f"Left out {it.source}: {it.message}" for it in summary.left_out])
    _list([f"{it.source}: {it.message}" for it in summary.notes])
    for problem in summary.problems:
        say(problem.message, "yellow")
    if folder:
        if (folder / REPORT).exists():
            console.print(f"Report: {folder / REPORT}", soft_wrap=True)
        console.print(f"Results{'' if summary.complete else ' (incomplete)'}: {folder}", soft_wrap=True)


def _list(remarks: Sequence[str]) -> None:
    for remark in remarks[:_MOST_LINES]:
        say(remark)
    if len(remarks) > _MOST_LINES:
        say(f"The report lists {len(remarks) - _MOST_LINES} more.")


def _tables(summary: Summary) -> Group:
    assets = _table("Assets", "Count")
    for state in STATES:
        count = summary.assets.get(state, 0)
        assets.add_row(f"insulator, {state}", str(count), style="red" if count and state in FAULTS else None)
    for label in sorted(summary.assets.keys() - set(STATES)):
        assets.add_row(label, str(summary.assets[label]))

    stages = _table("Stage (they overlap)", "ms per frame")
    for stage, milliseconds in summary.stages_ms.items():
        stages.add_row(stage, f"{milliseconds:.2f}")

    speed = _table("Speed", "FPS")
    speed.add_column("Machine")
    for row, cells in enumerate(speeds(summary)):
        speed.add_row(*cells, style=None if row else "bold")
    notes = ["Only the detector's own rate compares with the published ones."]
    if power := summary.power:
        heat = "" if power.temperature_c is None else f", up to {power.temperature_c:.0f} °C"
        mode = f" in mode {power.power_mode}" if power.power_mode else ""
        notes.append(
            f"Power{mode}: {power.watts:.1f} W{heat}, {power.frames_per_joule:.1f} frames per joule."
        )
    return Group("", assets, "", stages, "", speed, *notes)


def _table(name: str, number: str) -> Table:
    table = Table(name, box=None, pad_edge=False)
    table.add_column(number, justify="right")
    return table
