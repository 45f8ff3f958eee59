"""What a run reports. These types are both the Python results and the schema of the run's files."""

from collections.abc import Sequence

from msgspec import Struct

from edge_runtime.board import Power
from edge_runtime.position import Position

FORMAT = 1  # of a run's folder
Box = tuple[float, float, float, float]  # xyxy, pixels of the upright frame


def rounded(box: Sequence[float], frame_size: tuple[int, int]) -> Box:
    """A box as it is reported: inside the frame, to a tenth of a pixel."""
    x0, y0, x1, y1 = (
        round(min(max(v, 0.0), float(side)), 1) for v, side in zip(box, frame_size * 2, strict=True)
    )
    return x0, y0, x1, y1


class Defect(Struct, frozen=True):
    box: Box
    kind: str
    score: float


class Sighting(Struct, frozen=True):
    """One object in one frame. Its state is its asset's, as known by that frame."""

    box: Box
    label: str
    score: float
    asset: int
    state: str | None
    state_score: float | None
    defects: list[Defect]


class FrameResult(Struct, frozen=True):
    """A line of detections.jsonl."""

    source: str
    frame: int
    time_s: float
    width: int
    height: int
    detected: bool  # False where the tracker carried the boxes
    position: Position | None
    objects: list[Sighting]


class Asset(Struct, frozen=True):
    """One physical object, and the view that shows it best. In assets.jsonl its last line holds."""

    asset: int
    label: str
    score: float
    state: str | None
    state_score: float | None
    defects: list[Defect]  # those that show in this view
    faults: list[str]  # every kind found, gravest first
    source: str
    frame: int
    time_s: float
    box: Box
    position: Position | None = None  # the aircraft's, in that view


class Input(Struct, frozen=True):
    """A file of the run."""

    source: str
    path: str  # absolute; a URL has no password or query
    fingerprint: str | None  # of a file's content, so it is known again on another card or disk
    photo: bool


class Latency(Struct, frozen=True):
    p50: float
    p95: float


class Model(Struct, frozen=True):
    name: str
    sha256: str  # of the graph that ran
    precision: str


class Problem(Struct, frozen=True):
    source: str
    message: str


class Blind(Struct, frozen=True):
    """A time without pictures from a live camera, on the clock of `time_s`."""

    start_s: float
    end_s: float
    reason: str


class Summary(Struct, frozen=True):
    """summary.json"""

    format: int
    complete: bool
    frames: int
    frames_detected: int
    frames_dropped: int
    seconds: float
    startup_seconds: float
    fps: float
    detector_fps: float | None
    latency_ms: Latency
    stages_ms: dict[str, float]
    backend: str
    device: str
    precision: str
    input_size: tuple[int, int]
    confidence: float
    models: dict[str, Model]
    assets: dict[str, int]
    problems: list[Problem]
    decoder: str | None = None  # of the videos; several are joined by "+"
    power: Power | None = None  # on a Jetson
    left_out: list[Problem] = []  # files that were passed over on purpose, and why
    notes: list[Problem] = []  # what the user should know, though all input was read
    blind: list[Blind] = []
    frames_resumed: int = 0  # of `frames`, those that were done before an interruption
    started: str | None = None  # ISO 8601, UTC
