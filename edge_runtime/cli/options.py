"""Options that several commands share."""

from typing import Annotated, Literal

from typer import Option

BackendOption = Annotated[
    Literal["auto", "tensorrt", "torch", "openvino", "onnxruntime"],
    Option(help="auto picks the fastest that is present. A named one works or fails."),
]
PrecisionOption = Annotated[
    Literal["auto", "fp32", "fp16", "int8"],
    Option(help="auto picks the fastest that suits the back end, the processor and the model."),
]
ModelOption = Annotated[str, Option(help="A model's name, or a bundle's folder.")]
