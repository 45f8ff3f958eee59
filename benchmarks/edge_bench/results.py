"""What a benchmark reports. These types are the schema of results.json."""

from collections.abc import Iterable

from msgspec import Struct

from edge_runtime.board import Jetson
from edge_runtime.frame import Size

FORMAT = 1
OURS, DECODER = "edge-run", "bare decoding"
NETWORK, DEFAULT, EVERY_FRAME, DECODE = "network alone", "default run", "--every-frame", "decode"
DETECT, DETECT_640, TILES = "detection alone", "detection alone, 640", "detection alone, our tiles"
WHOLE_JOB, KEY_FRAMES = "whole job", "whole job, key frames only"


class Round(Struct, frozen=True, omit_defaults=True):
    """One measurement. What does not apply to it is left out."""

    frames: int  # or photos, or calls of a network
    seconds: float
    backend: str  # with the precision
    device: str | None = None
    input_size: Size | None = None  # the network's
    median_ms: float | None = None  # a network's call, or a frame's way from the decoder to its result
    p95_ms: float | None = None
    watts: float | None = None
    objects: float | None = None  # per frame
    first_result_s: float | None = None  # from starting the process
    process_s: float | None = None  # from its start to its end, with the models' loading and the report
    peak_mb: float | None = None
    stages_ms: dict[str, float] = {}

    @property
    def fps(self) -> float:
        return self.frames / self.seconds


class Timing(Struct, frozen=True, omit_defaults=True):
    name: str
    job: str
    source: str  # what was read
    backend: str
    fps: float | None = None  # the median of the rounds
    spread: float | None = None  # the fastest round less the slowest, as a share of `fps`
    rounds: list[Round] = []
    failure: str | None = None

    @property
    def typical(self) -> Round:
        """The middle round; of two, the slower."""
        return sorted(self.rounds, key=lambda it: it.fps)[(len(self.rounds) - 1) // 2]


class Claim(Struct, frozen=True):
    """A paper's figure beside ours. None is "not stated" on its side, and "not timed" on ours."""

    model: str
    published_fps: float | None
    published_machine: str | None
    network_fps: float | None
    end_to_end_fps: float | None
    machine: str | None


class Ratio(Struct, frozen=True):
    published: float
    ours: float | None


class Target(Struct, frozen=True):
    measure: str
    against: str  # if it was not measured: the option that does so
    value: float | None
    at_least: float | None = None
    at_most: float | None = None
    met: bool | None = None  # None without a value, and for a ratio that is only for information


class Machine(Struct, frozen=True):
    processor: str
    cores: int
    system: str
    jetson: Jetson | None
    load: float  # the system's load average at the start; above about 0.5, figures are low
    versions: dict[str, str]


class Report(Struct):
    format: int
    started: str  # ISO 8601, UTC
    command: list[str]
    machine: Machine
    complete: bool = False
    models: list[Timing] = []
    claims: list[Claim] = []
    amssd_to_ssd: Ratio | None = None
    peer_versions: dict[str, str] = {}
    peer_trials: list[Timing] = []
    peers: list[Timing] = []
    workloads: list[Timing] = []
    flights: list[Timing] = []
    tracking: dict[str, dict[str, int]] = {}  # counts, by mode
    targets: list[Target] = []
    notes: list[str] = []

    @property
    def timings(self) -> list[Timing]:
        return [*self.models, *self.peers, *self.workloads, *self.flights]


def fastest(timings: Iterable[Timing]) -> Timing | None:
    return max((timing for timing in timings if timing.fps), key=lambda it: it.fps or 0, default=None)
