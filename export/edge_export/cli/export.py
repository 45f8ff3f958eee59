"""edge-export"""

import re
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from edge_export.cli.extra import require_train_extra
from edge_export.cli.options import BackboneOption, WithoutOption, names
from edge_export.design import Design
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.cli.shell import launch, say
from edge_runtime.files import require_unused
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
        Option(help="Check FP16 on this data, calibrate the scores, and add INT8 if it loses under a point."),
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
    engine: Annotated[bool, Option("--engine", help="Also build the TensorRT engine for this GPU.")] = False,
    via: Annotated[Literal["onnx", "torch-tensorrt"], Option(help="What the engine is built from.")] = "onnx",
    precision: Annotated[Literal["fp16", "int8"], Option(help="The engine's.")] = "fp16",
) -> None:
    """Export a model as a bundle for edge-run: static ONNX graphs, a manifest and the weights."""
    input_size = parse_size(size) if size else None
    if not engine and (via, precision) != ("onnx", "fp16"):
        raise BadParameter("--via and --precision are for the engine. Add --engine.")
    if precision == "int8" and (data is None or via != "onnx"):
        raise BadParameter("an INT8 engine needs --data, and is built from ONNX.")
    require_unused(out)  # before torch takes seconds to load
    require_train_extra()
    from edge_export.bundling import export_bundle
    from edge_export.sources import checkpoint_to_export
    from edge_export.to_engine import build_engine, require_builder

    if engine:
        require_builder(via)
    design = Design(backbone, names(without), proposals, levels)
    export_bundle(checkpoint_to_export(model, design), out, input_size, data)
    say(f"Wrote {out}.")
    if engine:
        with closing(build_engine(open_bundle(out), via, precision)) as built:
            say(f"Built and checked its {built.precision} engine for {built.device}. edge-run will find it.")


def parse_size(text: str) -> Size:
    sides = re.fullmatch(r"(\d+)x(\d+)", text)
    if not sides or any(int(side) % 32 or not 96 <= int(side) <= 4096 for side in sides.groups()):
        raise BadParameter("give multiples of 32 from 96 to 4096, such as 1280x736.", param_hint="--size")
    return int(sides[1]), int(sides[2])


def main() -> None:
    launch(export)
