"""Average precision and ROC AUC."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.detections import Floats, iou, share_inside


def average_precision(
    found: Iterable[tuple[LabelledPhoto, Floats, Floats]], label: str, min_iou: float = 0.5
) -> float:
    """The area under the interpolated precision curve, from each photo's boxes and scores of one class.

    A false box that lies mostly in a crowd region is ignored. With no true object the result is NaN.
    """
    outcomes: list[tuple[float, bool]] = []
    wanted = 0
    for photo, boxes, scores in found:
        truths = np.array([a.box for a in photo.of(label)], np.float32).reshape(-1, 4)
        crowds = np.array([a.box for a in photo.annotations if a.crowd and a.label == label], np.float32)
        overlap = iou(boxes, truths)
        in_crowd = share_inside(boxes, crowds.reshape(-1, 4)).max(1, initial=0) >= min_iou
        wanted += len(truths)
        for index in np.argsort(-scores, kind="stable"):
            hit = bool(overlap[index].max(initial=0) >= min_iou)
            if hit:
                overlap[:, overlap[index].argmax()] = 0
            if hit or not in_crowd[index]:
                outcomes.append((float(scores[index]), hit))
    if not wanted:
        return float("nan")
    hits = np.array([hit for _, hit in sorted(outcomes, key=lambda outcome: -outcome[0])], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / wanted)


def roc_auc(faulty: ArrayLike, sound: ArrayLike) -> float:
    """The chance that a faulty string scores above a sound one; NaN unless there are both."""
    difference = np.subtract.outer(faulty, sound)
    return float((np.sign(difference).mean() + 1) / 2) if difference.size else float("nan")
