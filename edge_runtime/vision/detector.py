"""Runs any detector bundle on a picture."""

from concurrent.futures import Future
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.detections import Detections, Floats, iou, same_string
from edge_runtime.engines.engine import Answer, Arrays, Engine
from edge_runtime.frame import GREY, Image, Picture, Size
from edge_runtime.states import INSULATOR

_VOTING_IOU = 0.6
_EXTENDS = 0.7  # of a string's score: a piece this sure lengthens it
_MOST_OBJECTS = 100


@dataclass(frozen=True, eq=False)
class Pending:
    answer: Future[Answer]
    view: Image  # the upright picture at the detector's scale
    frame_size: Size
    transposed: bool


class Detector:
    def __init__(self, manifest: DetectorManifest, engine: Engine) -> None:
        self.manifest, self.engine = manifest, engine
        self._is_string = np.array([name == INSULATOR for name in manifest.classes])

    def submit(self, picture: Picture) -> Pending:
        width, height = picture.size
        long, short = self.manifest.input_size
        # An upright frame would fill a third of a wide input. The models know objects at any angle.
        transposed = (width - height) * (long - short) < 0
        room = (short, long) if transposed else (long, short)
        scale = min(room[0] / width, room[1] / height)
        view = picture.scaled((max(round(width * scale), 1), max(round(height * scale), 1)))
        fitted = cv2.transpose(view) if transposed else view
        images = self.blank()["images"]
        images[0, : fitted.shape[0], : fitted.shape[1]] = fitted
        return Pending(self.engine.submit({"images": images}), view, picture.size, transposed)

    def blank(self) -> Arrays:
        return {"images": np.full((1, *self.manifest.input_size[::-1], 3), GREY, np.uint8)}

    def collect(self, pending: Pending, confidence: float) -> Detections:
        outputs = pending.answer.result().outputs
        count = int((outputs["scores"] >= confidence).sum())
        boxes, scores, labels, axes = (
            outputs[name][:count] for name in ("boxes", "scores", "labels", "axes")
        )
        if pending.transposed:
            boxes, axes = boxes[:, [1, 0, 3, 2]], axes * np.array([-1, 1, 1], np.float32)
        view_size = np.array(pending.view.shape[1::-1] * 2, np.float32)
        boxes = boxes.clip(0, view_size)
        kept, votes = _cluster(boxes, scores, labels, self.manifest.nms_iou)
        scale = np.array(pending.frame_size * 2, np.float32) / view_size
        boxes, axes = votes @ boxes * scale, votes @ axes
        lines = centre_lines(boxes, np.arctan2(axes[:, 1], axes[:, 0]) / 2, axes[:, 2] * scale[0])
        found = Detections(boxes, scores[kept], labels[kept].astype(np.int64), lines)
        found = found.where((boxes[:, 2:] - boxes[:, :2]).min(1) >= scale[0])
        return _join_pieces(found, self._is_string[found.labels])

    def __call__(self, picture: Picture, confidence: float) -> Detections:
        return self.collect(self.submit(picture), confidence)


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
