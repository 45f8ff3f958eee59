"""How the whole view moves from one frame to the next, measured on thumbnails."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.frame import Frame, Image

_LONG_SIDE = 256
_POINTS = 48
_FEWEST_POINTS = 8
_FLAT = 3.0  # grey levels of deviation below which a view shows nothing
_HOLD_S = 4.0  # how long a lost view is waited for
_Points = NDArray[np.float32]  # [N, 1, 2]


@dataclass(frozen=True)
class Similarity:
    """Turn, zoom and shift of a point x + iy."""

    turn: complex = 1
    shift: complex = 0

    def __call__(self, point: complex) -> complex:
        return self.turn * point + self.shift

    def after(self, first: "Similarity") -> "Similarity":
        return Similarity(self.turn * first.turn, self(first.shift))

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.turn, -self.shift / self.turn)


@dataclass(frozen=True)
class Motion:
    scene: int  # changes at a cut or when the lens is blocked, and changes back when that view returns
    step: Similarity  # in frame pixels, since the last frame of the same scene


@dataclass(eq=False)
class _View:
    image: Image
    scale: float  # frame pixels per thumbnail pixel
    time_s: float
    flat: bool
    scene: int = 0
    points: _Points | None = None
    age: int = 0  # frames that these points have been followed for


class Camera:
    def __init__(self) -> None:
        self._last: _View | None = None
        self._lost: _View | None = None
        self._scenes = 0
        self._steady = 0  # frames since the last jolt

    def follow(self, frame: Frame) -> Motion:
        width, height = frame.picture.size
        scale = max(width, height) / _LONG_SIDE
        image = frame.picture.thumbnail((max(round(width / scale), 16), max(round(height / scale), 16)))
        view = _View(image, scale, frame.time_s, cv2.meanStdDev(image)[1].item() < _FLAT)
        last, self._last = self._last, view
        if last is None:
            return Motion(0, Similarity())
        if self._lost and view.time_s - self._lost.time_s > _HOLD_S:
            self._lost = None
        step = _register(last, view) or _unchanged(last, view)
        self._steady = self._steady + 1 if step else 0
        # A lost view mostly returns with a jolt; between jolts an occasional try is enough.
        try_lost = self._steady < 3 or self._steady % 8 == 0
        if self._lost and try_lost and (back := _register(self._lost, view)):
            view.scene, self._lost = self._lost.scene, None
            return Motion(view.scene, back)
        if step:
            view.scene = last.scene
            return Motion(view.scene, step)
        if self._lost is None and not last.flat:
            self._lost = last
        self._scenes += 1
        view.scene = self._scenes
        return Motion(view.scene, Similarity())


def _register(old: _View, new: _View) -> Similarity | None:
    if old.flat or new.flat or old.image.shape != new.image.shape:
        return None
    if old.points is None or len(old.points) < _POINTS // 2 or old.age > 10:
        corners = cv2.goodFeaturesToTrack(old.image, _POINTS, 0.01, 12)
        old.points, old.age = np.asarray(() if corners is None else corners, np.float32), 0
    if len(old.points) < _FEWEST_POINTS:
        return None
    return _fit(old, new, old.points, (0.0, 0.0)) or _fit(old, new, old.points, _jump(old.image, new.image))


def _jump(old: Image, new: Image) -> tuple[float, float]:
    """A first guess at a jerk that is too large for optical flow."""
    (x, y), _ = cv2.phaseCorrelate(old.astype(np.float32), new.astype(np.float32))
    return x, y


def _fit(old: _View, new: _View, points: _Points, guess: tuple[float, float]) -> Similarity | None:
    expected = points + np.array(guess, np.float32)
    inside = ((expected >= 0) & (expected < new.image.shape[::-1])).all((1, 2))
    if inside.sum() < _FEWEST_POINTS:
        return None
    points, expected = points[inside], expected[inside]
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        old.image, new.image, points, expected, None, None, (9, 9), 2, stop, cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    points, moved = points[found[:, 0] > 0], moved[found[:, 0] > 0]
    if len(points) < _FEWEST_POINTS:
        return None
    matrix, agree = cv2.estimateAffinePartial2D(points, moved, ransacReprojThreshold=1.0, maxIters=100)
    if matrix is None or agree.sum() < max(_FEWEST_POINTS, 0.4 * inside.sum()):
        return None
    turn, shift = complex(*matrix[:, 0]), complex(*matrix[:, 2])
    if not 0.7 < abs(turn) < 1.4:
        return None
    new.points, new.age = np.asarray(moved[agree[:, 0] > 0], np.float32), old.age + 1
    return Similarity(turn * new.scale / old.scale, shift * new.scale)


def _unchanged(old: _View, new: _View) -> Similarity | None:
    """Sky, fog and heavy blur have no corners to follow, but are still the same scene."""
    if old.flat or new.flat:
        same = old.flat and new.flat
    else:
        first, second = (
            cv2.resize(view.image, (16, 16), interpolation=cv2.INTER_AREA) for view in (old, new)
        )
        same = float(cv2.absdiff(first, second).mean()) < 0.25 * float(first.std()) + 1
    return Similarity(new.scale / old.scale) if same else None
