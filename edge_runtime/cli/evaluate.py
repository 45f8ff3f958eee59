"""edge-eval"""

import math
from pathlib import Path
from typing import Annotated

import msgspec
from rich.table import Table
from typer import Argument, Option

from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.cli.options import BackendOption, PrecisionOption
from edge_runtime.cli.shell import console, launch
from edge_runtime.evaluation import evaluate


def score(
    bundle: Annotated[str, Argument(help="compact, compact-state, or a folder made by edge-export.")],
    data: Annotated[
        Path, Option(help="A COCO file, a folder with images/ and val.json, or a folder of those.")
    ],
    split: Annotated[str, Option(help="Which files to read: SPLIT.json and *_SPLIT.json.")] = "val",
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Score a detector (AP50) or a state model (ROC AUC per string) on labelled photos."""
    result = evaluate(open_bundle(bundle), data, split, backend, precision)
    if json:
        print(msgspec.json.format(msgspec.json.encode(result).decode()))
        return
    table = Table(
        *(name.replace("_", " ") for name in result.scores[0].__struct_fields__), box=None, pad_edge=False
    )
    for row in result.scores:
        table.add_row(*map(_cell, msgspec.structs.astuple(row)))
    console.print(f"{result.model} on {result.backend} {result.precision}, {result.device}", table)
    console.print(f"Weighted mean: {_cell(result.mean)}")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.3f}"
    return str(value)


def main() -> None:
    launch(score)
