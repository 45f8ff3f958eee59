"""Runs any detector bundle on a picture."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.detections import Detections, Floats, clipped, iou, same_string
from edge_runtime.engines.engine import Answer, Arrays, Engine
from edge_runtime.frame import GREY, Image, Picture, Size
from edge_runtime.states import INSULATOR

_VOTING_IOU = 0.6
_EXTENDS = 0.7  # of a string's score: a piece this sure lengthens it
_CUT_MARGIN = 24  # input pixels
_MOST_OBJECTS = 100


@dataclass(frozen=True, eq=False)
class _Pass:
    answer: Future[Answer]
    size: Size  # of the whole scaled picture, as the input lies
    top: int  # its first row that is in the input


@dataclass(frozen=True, eq=False)
class Pending:
    passes: list[_Pass]
    view: Image  # the upright picture at the detector's scale
    frame_size: Size
    transposed: bool

    def wait(self) -> float:
        """Gives the seconds that the engine took."""
        return sum(item.answer.result().seconds for item in self.passes)


class Detector:
    def __init__(self, manifest: DetectorManifest, engine: Engine) -> None:
        self.manifest, self.engine = manifest, engine
        self._is_string = np.array([name == INSULATOR for name in manifest.classes])

    def __call__(self, photo: Picture, confidence: float) -> Detections:
        return self.collect(self.submit(photo, still=True), confidence)

    def submit(self, picture: Picture, still: bool) -> Pending:
        """A 4:3 photo fills only part of a wide input, so its top and bottom get a full-width pass too."""
        room_width, room_height = self.manifest.input_size
        # An upright frame would fill a third of a wide input. The models know objects at any angle.
        transposed = (picture.size[0] - picture.size[1]) * (room_width - room_height) < 0
        width, height = picture.size[::-1] if transposed else picture.size

        def scaled(scale: float) -> tuple[Image, Image]:
            view = picture.scaled_by(scale)
            return view, np.asarray(cv2.transpose(view)) if transposed else view

        view, whole = scaled(min(room_width / width, room_height / height))
        passes = [self._start(whole, 0)]
        if still and whole.shape[1] < 0.85 * room_width:
            _, wide = scaled(room_width / width)
            passes += [self._start(wide, top) for top in (0, len(wide) - room_height)]
        return Pending(passes, view, picture.size, transposed)

    def _start(self, image: Image, top: int) -> _Pass:
        inputs, rows = self.blank(), image[top : top + self.manifest.input_size[1]]
        inputs["images"][0, : rows.shape[0], : rows.shape[1]] = rows
        return _Pass(self.engine.submit(inputs), (image.shape[1], image.shape[0]), top)

    def blank(self) -> Arrays:
        return {"images": np.full((1, *self.manifest.input_size[::-1], 3), GREY, np.uint8)}

    def collect(self, pending: Pending, confidence: float) -> Detections:
        size = pending.frame_size[::-1] if pending.transposed else pending.frame_size
        candidates = [self._candidates(item, size, confidence) for item in pending.passes]
        boxes, scores, labels, axes = (np.concatenate(column) for column in zip(*candidates, strict=True))
        if pending.transposed:
            boxes, axes = boxes[:, [1, 0, 3, 2]], axes * np.array([-1, 1, 1], np.float32)
        kept, votes = _cluster(boxes, scores, labels, self.manifest.nms_iou)
        boxes, axes = votes @ boxes, votes @ axes
        lines = centre_lines(boxes, np.arctan2(axes[:, 1], axes[:, 0]) / 2, axes[:, 2])
        found = Detections(boxes, scores[kept], labels[kept].astype(np.int64), lines)
        return _join_pieces(found, self._is_string[found.labels])

    def _candidates(self, item: _Pass, size: Size, confidence: float) -> tuple[NDArray[Any], ...]:
        """Boxes, scores, labels and axes, in the pixels of a picture of this size."""
        outputs = item.answer.result().outputs
        count = int((outputs["scores"] >= confidence).sum())
        boxes, scores, labels, axes = (
            outputs[name][:count] for name in ("boxes", "scores", "labels", "axes")
        )
        boxes = clipped(boxes + np.array([0, item.top] * 2, np.float32), item.size)
        keep = (boxes[:, 2:] - boxes[:, :2]).min(1) >= 1
        # What runs on beyond a part of the picture is left to the pass that sees it whole.
        if item.top:
            keep &= boxes[:, 1] > item.top + _CUT_MARGIN
        if (bottom := item.top + self.manifest.input_size[1]) < item.size[1]:
            keep &= boxes[:, 3] < bottom - _CUT_MARGIN
        x, y = size[0] / item.size[0], size[1] / item.size[1]
        boxes, axes = boxes * np.array([x, y, x, y], np.float32), axes * np.array([1, 1, x], np.float32)
        return boxes[keep], scores[keep], labels[keep], axes[keep]


def _join_pieces(found: Detections, is_string: NDArray[np.bool_]) -> Detections:
    """A part of a string looks like a string, yet overlaps the rest too little to be suppressed."""
    pieces = np.tril(same_string(found.axes, found.axes) & is_string & is_string[:, None], -1)
    keep, boxes, axes = np.ones(len(found), bool), found.boxes.copy(), found.axes.copy()
    for piece, best in np.argwhere(pieces):
        if keep[piece] and keep[best]:
            keep[piece] = False
            if found.scores[piece] >= _EXTENDS * found.scores[best]:
                boxes[best] = np.r_[
                    np.minimum(boxes[best], boxes[piece])[:2], np.maximum(boxes[best], boxes[piece])[2:]
                ]
                ends = np.r_[axes[best, :4], axes[piece, :4]].reshape(4, 2)
                order = np.argsort(ends @ (ends[1] - ends[0]))
                axes[best, :4] = ends[order[[0, -1]]].ravel()
    return Detections(boxes, found.scores, found.labels, axes).where(keep)


def _cluster(
    boxes: Floats, scores: Floats, labels: NDArray[np.integer], nms_iou: float
) -> tuple[list[int], Floats]:
    """The survivors of greedy suppression, and weights [kept, N] that average each with its twins."""
    corners = np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]
    survivors = cv2.dnn.NMSBoxesBatched(corners.tolist(), scores.tolist(), labels.tolist(), 0.0, nms_iou)
    kept = [int(index) for index in survivors[:_MOST_OBJECTS]]
    overlap = iou(boxes[kept], boxes) * (labels[kept, None] == labels)
    votes = (overlap >= _VOTING_IOU) * scores**2
    return kept, (votes / np.maximum(votes.sum(1, keepdims=True), 1e-12)).astype(np.float32)


def centre_lines(boxes: Floats, angles: Floats, widths: Floats) -> Floats:
    """The axes [N, 5] of the bars, at these angles and widths, that best fill these boxes."""
    cos, sin = np.cos(angles), np.sin(angles)
    box_width, box_height = (boxes[:, 2:] - boxes[:, :2]).T
    widths = np.minimum(widths, 1.2 * np.minimum(box_width, box_height))
    lengths = np.abs(cos) * box_width + np.abs(sin) * box_height - 2 * widths * np.abs(sin * cos)
    half = np.maximum(lengths, widths / 2)[:, None] / 2 * np.stack([cos, sin], 1)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.column_stack([centres - half, centres + half, widths]).astype(np.float32)
