"""edge-doctor"""

from itertools import chain
from typing import Annotated

import msgspec
from typer import Exit, Option

from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR
from edge_runtime.cli.options import BackendOption, ModelOption, PrecisionOption
from edge_runtime.cli.shell import FAILED, console, launch
from edge_runtime.doctor import examine, examine_link

_STYLES = {"ok": None, "note": "yellow", "fault": "red"}


def doctor(
    detector: ModelOption = DEFAULT_DETECTOR,
    classifier: ModelOption = DEFAULT_CLASSIFIER,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    self_test: Annotated[bool, Option(help="Build both engines, and check their answers.")] = True,
    mavlink: Annotated[
        str | None, Option(metavar="URL", help="Listen to the autopilot on this link, and send a test alert.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print JSON instead of lines.")] = False,
) -> None:
    """Show what a run will use and what is missing, and build the engines before take-off."""
    checks = []
    of_link = () if mavlink is None else examine_link(mavlink)
    for check in chain(examine([detector, classifier], backend, precision, self_test), of_link):
        checks.append(check)
        if not json:
            line = f"{check.status:6}{check.subject:14} {check.detail}"
            console.print(line, style=_STYLES[check.status], soft_wrap=True)
    if json:
        print(msgspec.json.format(msgspec.json.encode(checks).decode()))
    raise Exit(FAILED if any(check.status == "fault" for check in checks) else 0)


def main() -> None:
    launch(doctor, needs_arguments=False)
