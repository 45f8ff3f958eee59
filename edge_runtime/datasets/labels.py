"""Labelled photos, whatever file they were read from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_runtime.errors import DataError
from edge_runtime.frame import Picture
from edge_runtime.sources.photos import read_photo
from edge_runtime.states import FAULTS, INSULATOR, INTACT


@dataclass(frozen=True, eq=False)
class Annotation:
    label: str
    box: NDArray[np.float32]  # [4] xyxy, photo pixels
    crowd: bool = False  # a region that counts neither as found nor as missed
    axis: NDArray[np.float32] | None = None  # [K, 3] x, y and width along a string's centre line
    state: str | None = None

    @property
    def straight_axis(self) -> NDArray[np.float32]:
        """[5] as in Detections: the two ends of `axis`, and its mean width."""
        assert self.axis is not None
        return np.asarray(np.r_[self.axis[0, :2], self.axis[-1, :2], self.axis[:, 2].mean()])


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    path: Path
    width: int
    height: int
    classes: frozenset[str]  # what was looked for; anything else may be there unlabelled
    annotations: tuple[Annotation, ...]
    exhaustive: bool = True  # False where the labeller is known to have passed over some objects

    def read(self) -> Picture:
        picture = read_photo(self.path)
        if picture.size != (self.width, self.height):
            raise DataError(
                f"{self.path} is {picture.size[0]}x{picture.size[1]} when upright, but was labelled as "
                f"{self.width}x{self.height}. Label the upright photo, at its present size."
            )
        return picture

    def of(self, label: str) -> list[Annotation]:
        """The objects of one class, without its crowd regions."""
        return [a for a in self.annotations if a.label == label and not a.crowd]

    @property
    def is_strip(self) -> bool:
        """A photo labelled for faults but not for insulators is one string, lying left to right."""
        return INSULATOR not in self.classes and not self.classes.isdisjoint(FAULTS)

    def insulators(self) -> list[Annotation]:
        """Every string, whether or not its centre line is known."""
        if (labelled := self.of(INSULATOR)) or not self.is_strip:
            return labelled
        middle = self.height / 2
        axis = np.array([[0, middle, self.height], [self.width, middle, self.height]], np.float32)
        return [Annotation(INSULATOR, np.array([0, 0, self.width, self.height], np.float32), axis=axis)]

    def strings(self) -> list[Annotation]:
        """The insulator strings whose centre line is known."""
        return [string for string in self.insulators() if string.axis is not None]

    def faults_on(self, string: Annotation, label: str) -> list[Annotation]:
        """The faults of one kind that lie on this string rather than on a neighbour."""
        return [
            fault
            for fault in self.of(label)
            if _reach(string, fault) < 1
            and _reach(string, fault) <= min(_reach(other, fault) for other in self.insulators())
        ]

    def true_faults(self, string: Annotation) -> frozenset[str]:
        """From its state and the fault boxes on it. The state `intact` rules out only a missing cap."""
        boxed = {fault for fault in FAULTS if self.faults_on(string, fault)}
        if string.state == INTACT:
            boxed.discard("missing_cap")
        return frozenset(fault for fault in FAULTS if fault in boxed or fault == string.state)


Sets = Mapping[str, Sequence[LabelledPhoto]]


def boxes_of(annotations: Iterable[Annotation]) -> NDArray[np.float32]:
    return np.array([a.box for a in annotations], np.float32).reshape(-1, 4)


def _reach(string: Annotation, fault: Annotation) -> float:
    """How far a fault's centre is from a string's centre line, in string widths; or, lacking that line,
    from its box's centre, where 1 is the box's edge."""
    centre = (fault.box[:2] + fault.box[2:]) / 2
    if string.axis is None:
        low, high = string.box[:2], string.box[2:]
        return float((np.abs(2 * centre - low - high) / np.maximum(high - low, 1)).max())
    steps = np.linspace(0, len(string.axis) - 1, 100)
    x, y, width = (np.interp(steps, np.arange(len(string.axis)), column) for column in string.axis.T)
    return float((np.hypot(x - centre[0], y - centre[1]) / width).min())
