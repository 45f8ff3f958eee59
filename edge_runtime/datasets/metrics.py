"""Matching boxes to labels, average precision and ROC AUC."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_runtime.datasets.labels import LabelledPhoto, boxes_of
from edge_runtime.detections import Floats, iou, share_inside

AP_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Curve:
    """Precision and recall as the threshold falls through `scores`."""

    scores: NDArray[np.float64]  # [N] highest first
    hits: NDArray[np.bool_]  # [N]
    wanted: int

    @staticmethod
    def of(outcomes: Iterable[tuple[float, bool]], wanted: int) -> "Curve":
        ranked = sorted(outcomes, key=lambda outcome: -outcome[0])
        return Curve(np.array([s for s, _ in ranked]), np.array([hit for _, hit in ranked], bool), wanted)

    @property
    def precision(self) -> NDArray[np.float64]:
        return np.asarray(self.hits.cumsum() / np.arange(1, len(self.hits) + 1))

    @property
    def recall(self) -> NDArray[np.float64]:
        return np.asarray(self.hits.cumsum() / max(self.wanted, 1))

    @property
    def area(self) -> float:
        """Average precision, interpolated at every point. With nothing to find it is NaN."""
        return share(float(np.maximum.accumulate(self.precision[::-1])[::-1][self.hits].sum()), self.wanted)

    @property
    def calibration_error(self) -> float:
        """The mean gap between a score and the share of such scores that are right, over scores from 0.1."""
        bands = np.minimum(self.scores * 10, 9).astype(int)
        gaps = np.bincount(bands, self.scores - self.hits, 10)[1:]
        return share(float(np.abs(gaps).sum()), int((bands > 0).sum()))


def match(boxes: Floats, scores: Floats, truths: Floats, min_iou: float) -> dict[int, int]:
    """From the index of a box to that of its true box. The highest score chooses first."""
    overlap, pairs = iou(boxes, truths), {}
    for index in np.argsort(-scores, kind="stable").tolist():
        if overlap[index].max(initial=0) >= min_iou:
            pairs[index] = int(overlap[index].argmax())
            overlap[:, pairs[index]] = 0
    return pairs


def in_crowd(boxes: Floats, photo: LabelledPhoto, label: str) -> NDArray[np.bool_]:
    """Which boxes lie mostly in a region that is to be ignored."""
    crowds = boxes_of(a for a in photo.annotations if a.crowd and a.label == label)
    return np.asarray(share_inside(boxes, crowds).max(1, initial=0) >= AP_IOU)


def detection_curve(
    found: Iterable[tuple[LabelledPhoto, Floats, Floats]], label: str, min_iou: float = AP_IOU
) -> Curve:
    """From each photo's boxes and scores of one class. A false box in a crowd region is left out."""
    outcomes: list[tuple[float, bool]] = []
    wanted = 0
    for photo, boxes, scores in found:
        truths = boxes_of(photo.of(label))
        hits, ignored = match(boxes, scores, truths, min_iou), in_crowd(boxes, photo, label)
        outcomes += [(s, i in hits) for i, s in enumerate(scores.tolist()) if i in hits or not ignored[i]]
        wanted += len(truths)
    return Curve.of(outcomes, wanted)


def roc_auc(faulty: ArrayLike, sound: ArrayLike) -> float:
    """The chance that a faulty string scores above a sound one; NaN unless there are both."""
    difference = np.subtract.outer(faulty, sound)
    return float((np.sign(difference).mean() + 1) / 2) if difference.size else float("nan")


def share(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")


def share_true(flags: Sequence[bool]) -> float:
    return share(sum(flags), len(flags))
