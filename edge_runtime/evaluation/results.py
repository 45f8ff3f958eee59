"""What an evaluation finds. The Structs are the schema of edge-eval's JSON, where NaN is null."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.datasets.metrics import Curve
from edge_runtime.records import Box

FORMAT = 1
POOLED = "(pooled)"  # stands for a set's name
MISSED, NOTHING = "(missed)", "(nothing)"  # stand for a label that was not given, or is not there


class DetectionScore(Struct, frozen=True):
    set: str
    label: str
    objects: int
    ap50: float
    false_photos: float  # share of the photos without this class that get one, at the default confidence


class StateScore(Struct, frozen=True):
    set: str
    label: str
    faulty: int
    sound: int
    auc: float
    found: float  # share of the faulty strings that are reported
    false_alarms: float  # share of the sound ones that are
    unknown: float  # share of all that are too small or too blurred


class ClassScore(Struct, frozen=True):
    """Over every photo that labels the class. Precision and recall are at the default confidence."""

    label: str
    photos: int
    objects: int
    ap50: float
    precision: float
    recall: float
    calibration_error: float


class FaultScore(Struct, frozen=True):
    """A string that is missed or left unknown is neither caught nor cleared."""

    set: str
    label: str
    faulty: int
    caught: int
    sound: int
    cleared: int
    missed: int
    unknown: int
    balanced: float  # the mean of caught / faulty and cleared / sound


class FalseAlarms(Struct, frozen=True):
    """Intact strings called broken or flashover, where those are not labelled."""

    set: str
    intact: int
    called: int
    share: float


class EmptyPhotos(Struct, frozen=True):
    """Photos without an insulator, and those of them in which a run reports one."""

    set: str
    photos: int
    false: int
    share: float


class Evaluation(Struct, frozen=True):
    format: int
    model: str
    backend: str
    precision: str
    device: str
    mean: float  # AP50 or AUC, weighted by the objects or faulty strings of each row
    scores: list[DetectionScore] | list[StateScore]
    classifier: str | None = None  # what judged the detector's strings
    classes: list[ClassScore] = []
    faults: list[FaultScore] = []
    false_alarms: list[FalseAlarms] = []
    empty_photos: list[EmptyPhotos] = []


@dataclass(frozen=True)
class Plot:
    title: str
    threshold: float  # where a run works
    curves: dict[str, Curve]  # by set


@dataclass(frozen=True)
class Mistake:
    kind: Literal["false", "missed", "state"]
    gravity: float  # orders the mistakes of one kind
    set: str
    photo: LabelledPhoto
    box: Box
    caption: str
    true_boxes: list[Box]
    given_boxes: list[Box]


@dataclass(frozen=True)
class Details:
    """What the pictures are drawn from."""

    plots: list[Plot] = field(default_factory=list)
    confusions: dict[str, Counter[tuple[str, str]]] = field(default_factory=dict)  # (true, given), by title
    mistakes: list[Mistake] = field(default_factory=list)

    def __add__(self, other: "Details") -> "Details":
        return Details(
            self.plots + other.plots, self.confusions | other.confusions, self.mistakes + other.mistakes
        )
