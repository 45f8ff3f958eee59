"""Which detection is which tracked object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.assets.track import Track
from edge_runtime.detections import Detections, Floats, clipped, iou, same_string
from edge_runtime.frame import Image, Size

_SLACK = 0.008  # of the frame's long side: how far off a prediction may be after one key frame
_RECENT_S = 0.5
_LOOK = (12, 12)


@dataclass(frozen=True)
class Moment:
    scene: int
    time_s: float
    size: Size


@dataclass(frozen=True)
class Matcher:
    confidence: float
    string_label: int | None

    def match(
        self, tracks: Sequence[Track], found: Detections, looks: Floats, now: Moment
    ) -> tuple[list[tuple[Track, int]], NDArray[np.bool_]]:
        """Pairs of track and detection; and which detections [N] show an object that no track has."""
        if not tracks or not len(found):
            return [], np.ones(len(found), bool)
        whole = np.array([track.box for track in tracks], np.float32)
        boxes = clipped(whole, now.size)
        here = _column([track.scene == now.scene for track in tracks])
        labels = _column([track.label for track in tracks])
        confirmed = _column([track.asset > 0 for track in tracks])
        unseen_s = _column([now.time_s - track.fix.time_s for track in tracks])
        same_label, confident = labels == found.labels, found.scores >= self.confidence

        visible = here & (boxes[:, 2:] > boxes[:, :2]).all(1, keepdims=True)
        overlap, exact = loose_iou(boxes, found.boxes, now.size) * visible, iou(boxes, found.boxes) * visible
        part = same_string(np.array([track.axis for track in tracks]), found.axes)
        part &= visible & same_label & (labels == self.string_label)
        placed = np.where(confident, (overlap > 0.25) | part, overlap > 0.45) & (same_label | (exact > 0.6))

        # Where the camera's motion was lost or is in doubt, an object is known by its look.
        # Not `@`: with some thirty objects, BLAS would start a thread that then spins on a core.
        likeness = np.einsum("td,nd->tn", np.array([track.fix.look for track in tracks]), looks)
        change = whole[:, None] - found.boxes
        apart = np.hypot(change[..., 0] + change[..., 2], change[..., 1] + change[..., 3]) / 2
        reach = np.where(here, np.minimum(0.04 + 0.1 * unseen_s, 0.2), 0.5) * max(now.size)
        growth = (found.boxes[:, 2:] - found.boxes[:, :2]) / (whole[:, None, 2:] - whole[:, None, :2])
        known = (
            same_label
            & confident
            & (likeness > 0.75)
            & (apart < reach)
            & (np.abs(np.log(growth)) < 0.4).all(2)
        )

        fit = (placed | known) * (1 + overlap + 0.3 * (likeness + confident + confirmed) + 0.5 * placed)
        pairs = list(best_pairs(fit))
        new = ~((part | (exact > 0.7)) & confirmed & (unseen_s < _RECENT_S)).any(0)
        new[[column for _, column in pairs]] = False
        return [(tracks[row], column) for row, column in pairs], new


def loose_iou(first: Floats, second: Floats, size: Size) -> Floats:
    """IoU with a margin round every box, without which a small object is lost to a small error."""
    margin = np.array([-1, -1, 1, 1], np.float32) * np.float32(_SLACK * max(size))
    return iou(first + margin, second + margin)


def best_pairs(fit: NDArray[np.floating]) -> Iterator[tuple[int, int]]:
    """Rows and columns, each at most once, best first. A fit of 0 is no pair."""
    fit = fit.copy()
    while fit.size and fit.max() > 0:
        row, column = divmod(int(fit.argmax()), fit.shape[1])
        fit[row] = fit[:, column] = 0
        yield row, column


def looks_of(boxes: Floats, view: Image, frame_size: Size) -> Floats:
    """Unit vectors [N, D]: a tiny picture of each box and its surroundings."""
    looks = np.empty((len(boxes), _LOOK[0] * _LOOK[1], 3), np.float32)
    for look, (x0, y0, x1, y1) in zip(looks, (boxes * (view.shape[1] / frame_size[0])).tolist(), strict=True):
        pad = 4 + 0.15 * min(x1 - x0, y1 - y0)
        patch = view[max(int(y0 - pad), 0) : int(y1 + pad) + 1, max(int(x0 - pad), 0) : int(x1 + pad) + 1]
        sampled = cv2.resize(patch, (4 * _LOOK[0], 4 * _LOOK[1]))
        look[:] = cv2.resize(sampled, _LOOK, interpolation=cv2.INTER_AREA).reshape(-1, 3)
    flat = (looks - looks.mean(1, keepdims=True)).reshape(len(boxes), looks.shape[1] * 3)
    return np.asarray(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-3), np.float32)


def _column(values: Sequence[float]) -> NDArray[Any]:
    return np.array(values)[:, None]
