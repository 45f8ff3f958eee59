"""manifest.json: everything that the runtime needs to know about a model."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FORMAT = 2  # format 1 lacks the fields that have defaults
Share = Annotated[float, Meta(ge=0, le=1)]
Side = Annotated[int, Meta(ge=32, le=4096)]
Graph = Literal["fp16", "int8", "int8-gpu"]  # CPUs widen fp16; TensorRT needs its own, symmetric INT8


class File(Struct, frozen=True):
    name: Annotated[str, Meta(pattern=r"^\w[\w.-]*$", max_length=200)]
    sha256: str


class Manifest(Struct, frozen=True, kw_only=True, tag_field="task"):
    """Every graph takes `images`: uint8 RGB [1, height, width, 3]."""

    format: int
    name: str
    classes: Annotated[tuple[str, ...], Meta(min_length=1)]
    input_size: tuple[Side, Side]  # width, height
    graphs: dict[Graph, File]  # int8 is there only if it passed the accuracy check at export
    weights: File
    trained_on: dict[str, int]  # photos per set; empty for a bundle that is only for timing
    reference: File | None = None  # an .npz of `images` and the outputs for it in FP32
    # Per class, the slope and offset that take the logit of a score to that of a chance.
    calibration: dict[str, tuple[Annotated[float, Meta(gt=0)], float]] = {}


class DetectorManifest(Manifest, frozen=True, kw_only=True, tag="detect"):
    """Outputs, best first: `boxes` [K, 4], `scores` [K], `labels` [K] and `axes` [K, 3].

    An axis is the cosine and sine of twice its angle, and the string's width. Lengths are input pixels.
    """

    confidence: Share
    nms_iou: Share
    zooms: tuple[Annotated[float, Meta(ge=1, le=8)], ...] = (1.0,)  # tile at this many inputs wide


class StateManifest(Manifest, frozen=True, kw_only=True, tag="state"):
    """Output: `maps` [classes + 1, rows, columns] in 0..1. The last map is clarity."""

    string_width: Annotated[int, Meta(ge=8, le=4096)]  # a string is scaled to this width
    thresholds: dict[str, Share]  # per fault
    doubts: dict[str, Share]  # a score from here to the threshold is unknown, not intact
    min_width: float  # frame pixels; a thinner string is unknown
    min_clarity: Share  # a less clear one is too
    crop: Literal["strip", "box"] = "strip"  # the string straightened, or its box stretched to the input
