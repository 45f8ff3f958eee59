"""Makes one box of each object, however many passes saw it or parts of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from edge_runtime.detections import Detections, Floats, iou, joined, same_string, share_inside

P = dict(
    ext=0.7,
    extcut=0.4,
    cutw=0.8,
    lo0=3.0,
    lo1=12.0,
    hi0=40.0,
    hi1=120.0,
    floor=0.1,
    fit=0.35,
    inside=0.7,
    pw=1.0,
    xiou=0.4,
    nest=2.0,
    nestw=0.5,
)


@dataclass(frozen=True, eq=False)
class Sighted:
    """What one pass found, in frame pixels."""

    found: Detections
    cut: NDArray[np.bool_]  # [N] by the edge of a tile
    step: float  # frame pixels per input pixel; the same for the passes of one level


def merge(passes: Sequence[Sighted], string: int, same_iou: float) -> Detections:
    """`string` is the label of insulators."""
    levels = {
        step: _stitch(list(tiles), string, same_iou) for step, tiles in groupby(passes, lambda it: it.step)
    }
    return _fuse(levels, string) if len(levels) > 1 else next(iter(levels.values()))


def _stitch(tiles: Sequence[Sighted], string: int, same_iou: float) -> Detections:
    """A part of a string looks like a string, yet overlaps the rest too little to be suppressed."""
    found, cut = joined([tile.found for tile in tiles]), np.concatenate([tile.cut for tile in tiles])
    order = np.argsort(-found.scores * np.where(cut, P["cutw"], 1), kind="stable")
    found, cut = found.where(order), cut[order]
    alike = found.labels == found.labels[:, None]
    pieces = same_string(found.axes, found.axes) & alike & (found.labels == string)
    same = pieces
    if len(tiles) > 1:
        inside = cut[:, None] & (share_inside(found.boxes, found.boxes) > P["inside"])
        same = pieces | (alike & ((iou(found.boxes, found.boxes) > same_iou) | inside | inside.T))
        if P.get("seam", 1):
            pieces = pieces | (
                same_string(found.axes, found.axes, 0.0)
                & alike
                & (found.labels == string)
                & cut
                & cut[:, None]
            )
            same |= pieces
    owner = np.arange(len(found))
    for piece, other in np.argwhere(np.tril(same, -1)):
        best = owner[other]
        if owner[piece] == piece and (best == other or (cut[piece] and cut[other])):
            owner[piece] = best
            sure = found.scores[piece] >= (P["extcut"] if cut[other] else P["ext"]) * found.scores[best]
            if sure and (pieces[piece, other] or cut[other]):
                _extend(found, best, piece)
    found = found.where(owner == np.arange(len(found)))
    return found.where(np.argsort(-found.scores, kind="stable"))


def _extend(found: Detections, best: int, piece: int) -> None:
    boxes, axes = found.boxes[[best, piece]], found.axes
    found.boxes[best] = np.r_[boxes.min(0)[:2], boxes.max(0)[2:]]
    ends = np.r_[axes[best, :4], axes[piece, :4]].reshape(4, 2)
    axes[best, :4] = ends[np.argsort(ends @ (ends[1] - ends[0]))[[0, -1]]].ravel()


def _fuse(levels: dict[float, Detections], string: int) -> Detections:
    """An object's score is its mean over the levels, each weighed by how well it suits the object's size."""
    found = joined(list(levels.values()))
    level = np.repeat(np.arange(len(levels)), [len(part) for part in levels.values()])
    is_string, rows = found.labels == string, np.arange(len(found))
    sides = (found.boxes[:, 2:] - found.boxes[:, :2]).max(1)
    weights = _suitability(np.where(is_string, found.axes[:, 4], P["fit"] * sides)[:, None] / list(levels))
    overlap = iou(found.boxes, found.boxes)
    same = (found.labels == found.labels[:, None]) & (
        (overlap > P["xiou"]) | (same_string(found.axes, found.axes) & is_string)
    )
    seen = np.stack(
        [(same * (level == index) * found.scores).max(1, initial=0) for index in range(len(levels))], 1
    )
    seen[rows, level] = found.scores
    scores = (((seen ** P["pw"] * weights).sum(1) / weights.sum(1)) ** (1 / P["pw"])).astype(np.float32)
    lengths = np.hypot(*(found.axes[:, 2:4] - found.axes[:, :2]).T)
    order = np.argsort(
        -found.scores
        * (weights[rows, level] / weights.max(1)) ** P.get("gw", 0.5)
        * np.where(is_string, lengths, 1) ** P.get("lw", 0.2),
        kind="stable",
    )
    keep, boxes = np.ones(len(found), bool), found.boxes.copy()
    for index in order:
        if keep[index]:
            twins = same[index] & keep & (level != level[index])
            votes = (
                (twins & (overlap[index] > 0.6) | (rows == index)) * found.scores**2 * weights[rows, level]
            )
            boxes[index] = votes @ found.boxes / votes.sum()
            keep[twins] = False
    fused = replace(found, boxes=boxes, scores=scores).where(keep)
    return fused.where(np.argsort(-fused.scores, kind="stable"))


def _suitability(thickness: Floats) -> Floats:
    """From an object's thickness in input pixels."""
    return np.interp(
        np.log(np.maximum(thickness, 1e-3)),
        np.log([P["lo0"], P["lo1"], P["hi0"], P["hi1"]]),
        [P["floor"], 1, 1, P["floor"]],
    )
