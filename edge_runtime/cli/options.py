"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise BadParameter("give a number above 0.")
    return value


BackendOption = Annotated[
    Literal["auto", "tensorrt", "torch", "openvino", "onnxruntime"],
    Option(help="auto picks the fastest that is present. A named one works or fails."),
]
PrecisionOption = Annotated[
    Literal["auto", "fp32", "fp16", "int8"],
    Option(help="auto picks the fastest that suits the back end, the processor and the model."),
]
ModelOption = Annotated[str, Option(help="A model's name, or a bundle's folder.")]
TowersOption = Annotated[Path | None, Option(help="A tower list: CSV, KML, KMZ or GeoJSON.")]
TowerDistanceOption = Annotated[
    float | None,
    Option(callback=positive, metavar="METRES", help="How near the aircraft a tower must be to count."),
]
SeverityOption = Annotated[Path | None, Option(help="A CSV table of fault, severity and action.")]
