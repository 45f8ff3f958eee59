"""edge-export"""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from edge_export.cli.extra import require_train_extra
from edge_export.cli.options import BackboneOption, WithoutOption, names
from edge_export.design import Design
from edge_runtime.cli.shell import launch, say
from edge_runtime.frame import Size


def export(
    model: Annotated[
        str,
        Argument(
            help="A checkpoint from edge-train, a bundle, compact or compact-state. "
            "A published model's name gives an untrained bundle, for timing."
        ),
    ],
    out: Annotated[Path, Option(help="The bundle's folder, which must be new or empty.")],
    data: Annotated[
        Path | None,
        Option(help="Adds an INT8 graph, calibrated on this data, if it loses under one point on it."),
    ] = None,
    size: Annotated[
        str | None, Option(help="The input, as WIDTHxHEIGHT.", show_default="the model's own")
    ] = None,
    proposals: Annotated[
        int | None,
        Option(min=1, max=1000, help="Regions that an R-CNN judges.", show_default="the model's own"),
    ] = None,
    levels: Annotated[
        int | None, Option(min=1, max=6, help="Depths that mrmsrn may try.", show_default="6")
    ] = None,
    backbone: BackboneOption = None,
    without: WithoutOption = "",
) -> None:
    """Export a model as a bundle for edge-run: static ONNX graphs, a manifest and the weights."""
    input_size = _parse_size(size) if size else None
    require_train_extra()
    from edge_export.bundling import export_bundle
    from edge_export.sources import checkpoint_to_export

    design = Design(backbone, names(without), proposals, levels)
    export_bundle(checkpoint_to_export(model, design), out, input_size, data)
    say(f"Wrote {out}.")


def _parse_size(text: str) -> Size:
    sides = re.fullmatch(r"(\d+)x(\d+)", text)
    if not sides or any(int(side) % 32 or not 96 <= int(side) <= 4096 for side in sides.groups()):
        raise BadParameter("give multiples of 32 from 96 to 4096, such as 1280x736.", param_hint="--size")
    return int(sides[1]), int(sides[2])


def main() -> None:
    launch(export)
