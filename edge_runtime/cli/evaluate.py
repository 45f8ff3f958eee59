"""edge-eval"""

from pathlib import Path
from typing import Annotated

from rich.table import Column, Table
from typer import Argument, Option

from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.cli.options import BackendOption, PrecisionOption
from edge_runtime.cli.shell import console, launch, say
from edge_runtime.evaluation import Evaluation, evaluate
from edge_runtime.evaluation.report import PAGE
from edge_runtime.evaluation.tables import as_json, cell, tables


def score(
    bundle: Annotated[str, Argument(help="compact, compact-state, or a folder made by edge-export.")],
    data: Annotated[
        Path, Option(help="Photos with COCO, VOC, YOLO or LabelMe labels, or class folders of crops.")
    ],
    classifier: Annotated[
        str | None, Option(help="Also judge the detector's strings with this state model, as edge-run does.")
    ] = None,
    split: Annotated[str, Option(help="val, test, train, all, or the SPLIT of SPLIT.json.")] = "val",
    only: Annotated[
        list[str] | None, Option("--set", metavar="NAME", help="Score only this set. May be repeated.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="A folder for plots, confusion matrices and sheets of the worst mistakes.")
    ] = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Score a detector, a state model, or the two together, on labelled photos."""
    second = open_bundle(classifier) if classifier else None
    result = evaluate(open_bundle(bundle), data, split, backend, precision, second, only or (), out)
    if json:
        print(as_json(result))
    else:
        _print(result)
    if out:
        say(f"Report: {out / PAGE}")


def _print(result: Evaluation) -> None:
    for index, text in enumerate(tables(result)):
        table = Table(*(Column(name, overflow="fold") for name in text.columns), box=None, pad_edge=False)
        for row in text.rows:
            table.add_row(*row)
        console.print("\n" * bool(index) + text.title, soft_wrap=True)
        console.print(table)
        if index == 0 and result.scores:
            console.print(f"Weighted mean: {cell(result.mean)}")


def main() -> None:
    launch(score)
