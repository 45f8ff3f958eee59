"""edge-report"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from edge_runtime.cli.options import SeverityOption, TowerDistanceOption, TowersOption
from edge_runtime.cli.shell import console, launch, say
from edge_runtime.handover import Settings, publish
from edge_runtime.handover.names import REPORT
from edge_runtime.handover.stored import read_summary
from edge_runtime.handover.wording import headline, warnings


def report(
    run: Annotated[Path, Argument(help="A folder that edge-run wrote.", metavar="RUN")],
    towers: TowersOption = None,
    severity: SeverityOption = None,
    tower_distance: TowerDistanceOption = None,
) -> None:
    """Make a run's report and exports again, also after a crash. What is given stays with the run."""
    read_summary(run)  # nothing is written into a folder that is not a run
    Settings.read(towers, severity, tower_distance, run).save(run)
    register = publish(run)
    for warning in warnings(register):
        say(warning, "yellow")
    console.print(headline(register), f"Report: {run / REPORT}", sep="\n", soft_wrap=True)


def main() -> None:
    launch(report)
