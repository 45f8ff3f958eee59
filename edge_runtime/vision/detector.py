"""Runs any detector bundle on a picture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.bundles.calibration import Calibration
from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.canvas import Origin, WholeCanvas
from edge_runtime.detections import Detections, Floats, clipped, iou
from edge_runtime.engines.engine import Call, Engine
from edge_runtime.frame import Image, Pixels
from edge_runtime.states import INSULATOR
from edge_runtime.vision.merging import Sighted, merge
from edge_runtime.vision.tiling import levels

_VOTING_IOU = 0.6
_FAINT = 0.08  # a score this low still adds to what another level saw
_CUT_MARGIN = 6  # input pixels
_MOST_OBJECTS = 100  # in one pass


@dataclass(frozen=True, eq=False)
class _Pass:
    call: Call
    canvas: WholeCanvas
    origin: Origin


@dataclass(frozen=True, eq=False)
class Pending:
    passes: list[_Pass]  # the whole view first
    transposed: bool

    @property
    def view(self) -> Image:
        """The upright picture at the whole view's scale."""
        return self.passes[0].canvas.upright

    @property
    def done(self) -> bool:
        return all(item.call.done() for item in self.passes)

    def wait(self) -> float:
        """Gives the seconds that the engine took."""
        return sum(item.call.result().seconds for item in self.passes)


class Detector:
    def __init__(self, manifest: DetectorManifest, engine: Engine) -> None:
        self.manifest, self.engine = manifest, engine
        self._string = manifest.classes.index(INSULATOR) if INSULATOR in manifest.classes else -1
        self._chance = Calibration(manifest.calibration, manifest.classes)

    def __call__(self, photo: Pixels, confidence: float) -> Detections:
        return self.collect(self.submit(self.engine.take(photo), tiled=True), confidence)

    def submit(self, picture: Pixels, tiled: bool) -> Pending:
        window = self.manifest.input_size
        # An upright frame would fill a third of a wide input. The models know objects at any angle.
        transposed = (picture.size[0] - picture.size[1]) * (window[0] - window[1]) < 0
        lying = picture.size[::-1] if transposed else picture.size
        passes = []
        for level in levels(lying, window, self.manifest.zooms if tiled else ()):
            canvas = WholeCanvas(picture, level.size, transposed)
            passes += [_Pass(self.engine.submit(canvas, origin), canvas, origin) for origin in level.tiles]
        return Pending(passes, transposed)

    def collect(self, pending: Pending, confidence: float) -> Detections:
        floor = min(self._chance.lowest_own_score(confidence), 1.0 if len(pending.passes) == 1 else _FAINT)
        sighted = [self._sighted(item, pending.transposed, floor) for item in pending.passes]
        found = merge(sighted, self._string, self.manifest.nms_iou)
        found = replace(found, scores=self._chance(found.scores, found.labels)).ranked()
        return found.where(found.scores >= confidence)

    def _sighted(self, item: _Pass, transposed: bool, confidence: float) -> Sighted:
        outputs, canvas = item.call.result().outputs, item.canvas
        count = int((outputs["scores"] >= confidence).sum())
        boxes, scores, labels, axes = (
            outputs[name][:count] for name in ("boxes", "scores", "labels", "axes")
        )
        origin, window = np.array(item.origin * 2, np.float32), self.manifest.input_size
        boxes = clipped(clipped(boxes, window) + origin, canvas.size)
        keep = (boxes[:, 2:] - boxes[:, :2]).min(1) >= 1
        kept, votes = _cluster(boxes[keep], scores[keep], labels[keep], self.manifest.nms_iou)
        boxes, axes = votes @ boxes[keep], votes @ axes[keep]

        sides = origin + np.array([0, 0, *window], np.float32)
        inner = np.r_[sides[:2] > 0, sides[2:] < canvas.size]
        cut = ((np.abs(boxes - sides) < _CUT_MARGIN) & inner).any(1)
        if transposed:
            boxes, axes = boxes[:, [1, 0, 3, 2]], axes * np.array([-1, 1, 1], np.float32)
        x, y = canvas.to_picture.sum(1).tolist()  # frame pixels per input pixel
        boxes = boxes * np.array([x, y, x, y], np.float32)
        lines = centre_lines(boxes, np.arctan2(axes[:, 1], axes[:, 0]) / 2, axes[:, 2] * x)
        return Sighted(
            Detections(boxes, scores[keep][kept], labels[keep][kept].astype(np.int64), lines), cut, x
        )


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
