"""edge-train"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge_export.cli.export import parse_size
from edge_export.cli.extra import require_train_extra
from edge_export.cli.options import BackboneOption, WithoutOption, names
from edge_export.design import Design
from edge_runtime.cli.shell import launch

_OWN = "the model's own"


def train(
    model: Annotated[
        str, Argument(help="compact, compact-state, amssd, prior-rcnn, pyramid-rcnn, ekd-rcnn or mrmsrn.")
    ],
    data: Annotated[Path, Option(help="Labelled photos: a set, or a folder of sets (see docs/data.md).")],
    out: Annotated[Path, Option(help="The checkpoint file. If it exists, training resumes from it.")],
    init: Annotated[
        str | None,
        Option(
            help="Fine-tune this shipped model, bundle or checkpoint; or download a backbone: imagenet.",
            show_default="the shipped weights; imagenet for a published model",
        ),
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Training steps.", show_default=_OWN)] = None,
    batch: Annotated[int | None, Option(min=1, help="Samples per step.", show_default=_OWN)] = None,
    rate: Annotated[float | None, Option(min=1e-7, help="Peak learning rate.", show_default=_OWN)] = None,
    seed: Annotated[
        int | None, Option(min=0, help="Seeds the weights and the samples.", show_default="0")
    ] = None,
    classes: Annotated[
        str, Option(help="The classes to learn, between commas; or `paper`.", show_default="all in the data")
    ] = "",
    backbone: BackboneOption = None,
    without: WithoutOption = "",
    proposals: Annotated[
        int | None,
        Option(
            min=8,
            max=1000,
            help="Regions that an R-CNN judges; it learns from up to 128 a photo.",
            show_default=_OWN,
        ),
    ] = None,
    size: Annotated[str | None, Option(help="An R-CNN's input, as WIDTHxHEIGHT.", show_default=_OWN)] = None,
    crop: Annotated[
        Literal["box", "strip"] | None,
        Option(help="What mrmsrn sees: a string's box, or windows along the string.", show_default="box"),
    ] = None,
) -> None:
    """Train a model. After a stop or a kill, the same command resumes."""
    design = Design(backbone, names(without), proposals, size=parse_size(size) if size else None, crop=crop)
    require_train_extra()
    from edge_export.training import job

    job.train(job.Request(model, design, names(classes), steps, batch, rate, seed, init), data, out)


def main() -> None:
    launch(train)
