"""Makes one box of each object, however many passes saw it or parts of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from edge_runtime.detections import Detections, Floats, iou, joined, same_string, share_inside

_CUT_RANK = 0.8  # of its score: a whole view of an object goes before a cut one
_EXTENDS, _EXTENDS_CUT = 0.7, 0.4  # of a string's score: a piece this sure lengthens it
_INSIDE = 0.7
_SAME_ACROSS_LEVELS, _VOTING_IOU = 0.4, 0.6
# How far a level is trusted, by an object's thickness in its input pixels.
_THICKNESS_PX, _TRUST = (4, 16, 40, 120, 200), (0.2, 1, 1, 0.2, 0.03)
_FITTING_THICKNESS = 0.35  # of its longer side


@dataclass(frozen=True, eq=False)
class Sighted:
    """What one pass found, in frame pixels."""

    found: Detections
    cut: NDArray[np.bool_]  # [N] by the edge of a tile
    step: float  # frame pixels per input pixel; the same for the passes of one level


def merge(passes: Sequence[Sighted], string: int, same_iou: float) -> Detections:
    """`string` is the label of insulators. The result is in no order."""
    by_level = groupby(passes, lambda sighted: sighted.step)
    levels = {step: _stitch(list(tiles), string, same_iou) for step, tiles in by_level}
    return _fuse(levels, string) if len(levels) > 1 else next(iter(levels.values()))


def _stitch(tiles: Sequence[Sighted], string: int, same_iou: float) -> Detections:
    """A part of a string looks like a string, yet overlaps the rest too little to be suppressed."""
    found, cut = joined([tile.found for tile in tiles]), np.concatenate([tile.cut for tile in tiles])
    order = np.argsort(-found.scores * np.where(cut, _CUT_RANK, 1), kind="stable")
    found, cut = found.where(order), cut[order]
    alike = found.labels == found.labels[:, None]
    strings = alike & (found.labels == string)
    same = pieces = strings & same_string(found.axes, found.axes)
    if len(tiles) > 1:
        # Two halves of a long string share only the tiles' overlap.
        pieces = pieces | (strings & cut & cut[:, None] & same_string(found.axes, found.axes, overlap=0.0))
        inside = cut[:, None] & (share_inside(found.boxes, found.boxes) > _INSIDE)
        same = pieces | (alike & ((iou(found.boxes, found.boxes) > same_iou) | inside | inside.T))
    owner = np.arange(len(found))
    for piece, other in np.argwhere(np.tril(same, -1)):
        best = owner[other]
        if owner[piece] == piece and (best == other or (cut[piece] and cut[other])):
            owner[piece] = best
            sure = found.scores[piece] >= (_EXTENDS_CUT if cut[other] else _EXTENDS) * found.scores[best]
            if sure and (pieces[piece, other] or cut[other]):
                _extend(found, best, piece)
    return found.where(owner == np.arange(len(found)))


def _extend(found: Detections, best: int, piece: int) -> None:
    boxes, axes = found.boxes[[best, piece]], found.axes
    found.boxes[best] = np.r_[boxes.min(0)[:2], boxes.max(0)[2:]]
    ends = np.r_[axes[best, :4], axes[piece, :4]].reshape(4, 2)
    axes[best, :4] = ends[np.argsort(ends @ (ends[1] - ends[0]))[[0, -1]]].ravel()


def _fuse(levels: dict[float, Detections], string: int) -> Detections:
    """An object's score is its mean over the levels, each weighed by how well it suits the object's size.

    So what only one level takes for an object, though another should see it well, loses half its score.
    """
    found = joined(list(levels.values()))
    level = np.repeat(np.arange(len(levels)), [len(part) for part in levels.values()])
    is_string, rows = found.labels == string, np.arange(len(found))
    sides = (found.boxes[:, 2:] - found.boxes[:, :2]).max(1)
    trust = _trust(np.where(is_string, found.axes[:, 4], _FITTING_THICKNESS * sides)[:, None] / list(levels))
    overlap = iou(found.boxes, found.boxes)
    same = (overlap > _SAME_ACROSS_LEVELS) | (same_string(found.axes, found.axes) & is_string)
    same &= (found.labels == found.labels[:, None]) & (level != level[:, None])
    seen = np.stack([(same * (level == at) * found.scores).max(1, initial=0) for at in range(len(levels))], 1)
    seen[rows, level] = found.scores
    scores = ((seen * trust).sum(1) / trust.sum(1)).astype(np.float32)

    # The box is that of the surest and best-suited view; of a string, rather the whole than a part.
    lengths = np.where(is_string, np.hypot(*(found.axes[:, 2:4] - found.axes[:, :2]).T), 1)
    merit = found.scores * np.sqrt(trust[rows, level] / trust.max(1)) * lengths**0.2
    keep, boxes = np.ones(len(found), bool), found.boxes.copy()
    say = found.scores**2 * trust[rows, level]
    for index in np.argsort(-merit, kind="stable"):
        if keep[index]:
            votes = say * ((same[index] & keep & (overlap[index] > _VOTING_IOU)) | (rows == index))
            boxes[index] = votes @ found.boxes / votes.sum()
            keep[same[index]] = False
    return replace(found, boxes=boxes, scores=scores).where(keep)


def _trust(thickness: Floats) -> NDArray[np.float64]:
    return np.asarray(np.interp(np.log(np.maximum(thickness, 1e-3)), np.log(_THICKNESS_PX), _TRUST))
