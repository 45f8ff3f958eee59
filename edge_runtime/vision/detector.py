"""Runs any detector bundle on a picture."""

from concurrent.futures import Future
from dataclasses import dataclass

import cv2
import numpy as np

from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.detections import Detections, Floats, along, iou, share_inside
from edge_runtime.engines.engine import Answer, Arrays, Engine
from edge_runtime.frame import GREY, Image, Picture, Size
from edge_runtime.states import INSULATOR

_VOTING_IOU = 0.6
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
        found = found.where((boxes[:, 2:] - boxes[:, :2] >= scale[:2]).all(1))
        return found.where(~self._fragments(found))

    def __call__(self, picture: Picture, confidence: float) -> Detections:
        return self.collect(self.submit(picture), confidence)

    def _fragments(self, found: Detections) -> np.ndarray:
        """A part of a string looks like a string, yet overlaps the whole too little to be suppressed."""
        strings = self._is_string[found.labels]
        part = (share_inside(found.boxes, found.boxes) > 0.8) & along(found.axes, found.axes)
        return np.asarray(np.tril((part | part.T) & strings & strings[:, None], -1).any(1))


def _cluster(boxes: Floats, scores: Floats, labels: np.ndarray, nms_iou: float) -> tuple[list[int], Floats]:
    """Greedy suppression. Gives the survivors, and weights [kept, N] that average each with its near twins."""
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
