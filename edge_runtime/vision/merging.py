"""Makes one box of each object, however many passes saw it or parts of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_runtime.detections import Detections, iou, same_string, share_inside

_EXTENDS = 0.7  # of a string's score: a piece this sure lengthens it


@dataclass(frozen=True, eq=False)
class Sighted:
    """What one pass found, in frame pixels."""

    found: Detections
    cut: NDArray[np.bool_]  # [N] by the edge of a tile
    step: float  # frame pixels per input pixel


def merge(passes: Sequence[Sighted], string: int, same_iou: float, confidence: float) -> Detections:
    boxes, scores, labels, axes = (
        np.concatenate([getattr(p.found, k) for p in passes]) for k in ("boxes", "scores", "labels", "axes")
    )
    cut = np.concatenate([p.cut for p in passes])
    order = np.argsort(-scores * np.where(cut, 0.8, 1), kind="stable")
    boxes, scores, labels, axes, cut = boxes[order], scores[order], labels[order], axes[order], cut[order]
    strings = (labels == string) & (labels == string)[:, None]
    pieces = same_string(axes, axes) & strings
    same = (labels == labels[:, None]) & (
        (iou(boxes, boxes) > same_iou) | (cut[:, None] & (share_inside(boxes, boxes) > 0.7))
    )
    keep = np.ones(len(scores), bool)
    for piece, best in np.argwhere(np.tril(pieces | same, -1)):
        if keep[piece] and keep[best]:
            keep[piece] = False
            if pieces[piece, best] and not same[piece, best] and scores[piece] >= _EXTENDS * scores[best]:
                boxes[best] = np.r_[
                    np.minimum(boxes[best], boxes[piece])[:2], np.maximum(boxes[best], boxes[piece])[2:]
                ]
                ends = np.r_[axes[best, :4], axes[piece, :4]].reshape(4, 2)
                axes[best, :4] = ends[np.argsort(ends @ (ends[1] - ends[0]))[[0, -1]]].ravel()
    return Detections(boxes, scores, labels, axes).where(keep)
