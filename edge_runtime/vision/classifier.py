"""Looks for faults on strings, cut from the full-resolution picture and straightened."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.bundles.calibration import Calibration
from edge_runtime.bundles.manifest import StateManifest
from edge_runtime.canvas import Canvas, Origin
from edge_runtime.detections import Floats
from edge_runtime.engines.engine import Call, Engine
from edge_runtime.frame import Pixels
from edge_runtime.records import Box, Defect, rounded

_OVERLAP = 64  # input pixels shared by neighbouring windows; half of it is dropped from each
_MOST_WIDTHS = 48  # a longer "string" is squeezed, which bounds the work on one box
_END_MARGIN = 0.15  # string widths searched beyond each end
_MOST_SPOTS = 16


@dataclass(frozen=True)
class Reading:
    """One look at one string."""

    clarity: float  # 0 to 1
    clear: bool  # large and sharp enough to be judged
    scores: dict[str, float]  # the peak per fault
    defects: list[Defect]  # every spot over its threshold, in frame pixels


@dataclass(frozen=True, eq=False)
class Strip:
    canvas: Canvas
    windows: list[Origin]
    span: tuple[float, float]  # where the string starts and ends along the canvas


class Classifier:
    def __init__(self, manifest: StateManifest, engine: Engine) -> None:
        self.manifest, self.engine = manifest, engine
        self._chance = Calibration(manifest.calibration, manifest.classes)

    def __call__(
        self, picture: Pixels, axes: Sequence[Floats], boxes: Sequence[Sequence[float]] | None = None
    ) -> list[Reading]:
        """Without `boxes`, each is the one that its axis fills."""
        if not len(axes):
            return []
        picture = self.engine.take(picture)
        if self.manifest.crop == "box":
            return self._read_boxes(
                picture, axes, [_box_round(axis) for axis in axes] if boxes is None else boxes
            )
        strips = [straighten(picture, axis, self.manifest) for axis in axes]
        calls = [[self.engine.submit(strip.canvas, origin) for origin in strip.windows] for strip in strips]
        return [
            self._read(strip, self._join(windows), float(axis[4]))
            for strip, windows, axis in zip(strips, calls, axes, strict=True)
        ]

    def _read_boxes(
        self, picture: Pixels, axes: Sequence[Floats], boxes: Sequence[Sequence[float]]
    ) -> list[Reading]:
        """Such a model gives one score per fault, so the fault's place is the whole box."""
        manifest = self.manifest
        calls = [self.engine.submit(stretch(picture, box, manifest)) for box in boxes]
        readings = []
        for call, axis, box in zip(calls, axes, boxes, strict=True):
            *peaks, clarity = self._maps(call).max((1, 2)).tolist()
            scores = dict(zip(manifest.classes, peaks, strict=True))
            defects = [
                Defect(rounded([float(side) for side in box], picture.size), fault, round(score, 3))
                for fault, score in scores.items()
                if score >= manifest.thresholds[fault]
            ]
            readings.append(Reading(clarity, self._is_clear(float(axis[4]), clarity), scores, defects))
        return readings

    def _maps(self, call: Call) -> Floats:
        maps = call.result().outputs["maps"]
        return np.concatenate([self._chance(maps[:-1], np.arange(len(maps) - 1)[:, None, None]), maps[-1:]])

    def _is_clear(self, width: float, clarity: float) -> bool:
        return width >= self.manifest.min_width and clarity >= self.manifest.min_clarity

    def _join(self, calls: list[Call]) -> Floats:
        maps = [self._maps(call) for call in calls]
        edge = _OVERLAP // 2 * maps[0].shape[2] // self.manifest.input_size[0]
        middles = [window[..., edge:-edge] for window in maps]
        return np.concatenate([maps[0][..., :edge], *middles, maps[-1][..., -edge:]], 2)

    def _read(self, strip: Strip, maps: Floats, width: float) -> Reading:
        manifest = self.manifest
        cell = manifest.input_size[1] / maps.shape[1]
        x = (np.arange(maps.shape[2]) + 0.5) * cell
        aside = (
            np.abs((np.arange(maps.shape[1]) + 0.5) * cell - manifest.input_size[1] / 2)
            / manifest.string_width
        )
        beyond = np.maximum(strip.span[0] - x, x - strip.span[1]) / manifest.string_width
        clarity = float(maps[-1][aside < 0.4][:, beyond <= max(0, beyond.min())].max(0).mean())
        heat = maps[:-1] * ((aside < 0.65)[:, None] & (beyond < _END_MARGIN))
        defects = [
            Defect(_frame_box(spot * cell, strip.canvas), fault, round(score, 3))
            for fault, layer in zip(manifest.classes, heat, strict=True)
            for spot, score in _spots(layer, manifest.thresholds[fault])
        ]
        scores = dict(zip(manifest.classes, heat.max((1, 2)).tolist(), strict=True))
        return Reading(clarity, self._is_clear(width, clarity), scores, defects)


def straighten(picture: Pixels, axis: Floats, manifest: StateManifest) -> Strip:
    """Cuts a string, level and at the model's width, into overlapping windows."""
    window, height = manifest.input_size
    start, end, width = axis[:2].astype(np.float64), axis[2:4].astype(np.float64), max(float(axis[4]), 1.0)
    length = max(float(np.hypot(*(end - start))), 1.0)
    angle = np.arctan2(*(end - start)[::-1])
    span = min(length / width, _MOST_WIDTHS) * manifest.string_width
    count = max(int(np.ceil((span + _OVERLAP / 2 - window) / (window - _OVERLAP))), 0) + 1
    total = count * (window - _OVERLAP) + _OVERLAP
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * [length / span, width / manifest.string_width]
    to_frame = np.c_[linear, (start + end) / 2 - linear @ [total / 2, height / 2]]
    windows = [(x, 0) for x in range(0, total - _OVERLAP, window - _OVERLAP)]
    return Strip(
        Canvas(picture, to_frame, (total, height)), windows, ((total - span) / 2, (total + span) / 2)
    )


def stretch(picture: Pixels, box: Sequence[float], manifest: StateManifest) -> Canvas:
    (x0, y0, x1, y1), (width, height) = box, manifest.input_size
    return Canvas(
        picture, np.array([[(x1 - x0) / width, 0, x0], [0, (y1 - y0) / height, y0]]), (width, height)
    )


def _box_round(axis: Floats) -> list[float]:
    ends = axis[:4].reshape(2, 2)
    run = np.abs(ends[1] - ends[0])
    reach = run[::-1] / max(float(np.hypot(*run)), 1e-6) * axis[4] / 2
    return [*(ends.min(0) - reach), *(ends.max(0) + reach)]


def _spots(heat: Floats, threshold: float) -> list[tuple[NDArray[np.float64], float]]:
    """Each warm region whose peak passes the threshold: its xyxy box in cells, and that peak."""
    if heat.max() < threshold:
        return []
    count, regions, boxes, _ = cv2.connectedComponentsWithStats((heat > 0.6 * threshold).astype(np.uint8))
    spots = []
    for region in range(1, count):
        x, y, width, height = boxes[region, :4]
        # The model marks only the core of a fault.
        spots.append(
            (
                np.array([x - 0.5, y - 0.5, x + width + 0.5, y + height + 0.5]),
                float(heat[regions == region].max()),
            )
        )
    return sorted((spot for spot in spots if spot[1] >= threshold), key=lambda spot: -spot[1])[:_MOST_SPOTS]


def _frame_box(box: NDArray[np.float64], canvas: Canvas) -> Box:
    to_frame = canvas.to_picture
    centre = to_frame @ [*(box[:2] + box[2:]) / 2, 1]
    half = np.hypot(*(to_frame[:, :2] * (box[2:] - box[:2]) / 2).T)  # of the ellipse inside the box
    return rounded(np.r_[centre - half, centre + half].tolist(), canvas.picture.size)
