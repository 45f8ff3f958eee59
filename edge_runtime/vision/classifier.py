"""Looks for faults on strings, cut from the full-resolution picture and straightened."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.bundles.manifest import StateManifest
from edge_runtime.detections import Floats
from edge_runtime.engines.engine import Answer, Engine
from edge_runtime.frame import Image, Picture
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
    windows: list[Image]
    to_frame: NDArray[np.float64]  # [2, 3] from the pixels of the joined windows
    span: tuple[float, float]  # where the string starts and ends along them


class Classifier:
    def __init__(self, manifest: StateManifest, engine: Engine) -> None:
        self.manifest, self.engine = manifest, engine

    def __call__(self, picture: Picture, axes: Sequence[Floats]) -> list[Reading]:
        started = []
        for axis in axes:
            strip = straighten(picture, axis, self.manifest)
            started.append(
                (strip, [self.engine.submit({"images": window[None]}) for window in strip.windows])
            )
        return [
            self._read(strip, self._join(answers), float(axis[4]), picture)
            for (strip, answers), axis in zip(started, axes, strict=True)
        ]

    def _join(self, answers: list[Future[Answer]]) -> Floats:
        maps = [answer.result().outputs["maps"] for answer in answers]
        edge = _OVERLAP // 2 * maps[0].shape[2] // self.manifest.input_size[0]
        middles = [window[..., edge:-edge] for window in maps]
        return np.concatenate([maps[0][..., :edge], *middles, maps[-1][..., -edge:]], 2)

    def _read(self, strip: Strip, maps: Floats, width: float, picture: Picture) -> Reading:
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
            Defect(_frame_box(spot * cell, strip.to_frame, picture), fault, round(score, 3))
            for fault, layer in zip(manifest.classes, heat, strict=True)
            for spot, score in _spots(layer, manifest.thresholds[fault])
        ]
        scores = dict(zip(manifest.classes, heat.max((1, 2)).tolist(), strict=True))
        return Reading(
            clarity, width >= manifest.min_width and clarity >= manifest.min_clarity, scores, defects
        )


def straighten(picture: Picture, axis: Floats, manifest: StateManifest) -> Strip:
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
    image = picture.warp(to_frame, (total, height))
    windows = [
        np.ascontiguousarray(image[:, x : x + window]) for x in range(0, total - _OVERLAP, window - _OVERLAP)
    ]
    return Strip(windows, to_frame, ((total - span) / 2, (total + span) / 2))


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


def _frame_box(box: NDArray[np.float64], to_frame: NDArray[np.float64], picture: Picture) -> Box:
    centre = to_frame @ [*(box[:2] + box[2:]) / 2, 1]
    half = np.hypot(*(to_frame[:, :2] * (box[2:] - box[:2]) / 2).T)  # of the ellipse inside the box
    return rounded(np.r_[centre - half, centre + half].tolist(), picture.size)
