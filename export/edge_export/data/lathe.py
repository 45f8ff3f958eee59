"""Draws what is turned on a lathe, as discs, caps and a damper's weights are."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Layer = NDArray[np.float32]  # [H, W, 4] RGB times alpha, then alpha, in 0..1
Profile = Sequence[tuple[float, float]]  # distance along the axis, and radius
_FINE = 2  # drawn this much larger, then averaged


@dataclass(frozen=True)
class Material:
    colour: NDArray[np.float64]  # [3] in 0..1
    gloss: float = 0.1
    opacity: float = 1.0
    ripple: float = 0.0  # how strongly the ribs on a glass shell's far side show through


@dataclass(frozen=True)
class Stage:
    """One view and one light. The axis runs left to right, through the middle of a square layer."""

    unit: float  # pixels
    tilt: float  # of the axis towards the camera
    light: NDArray[np.float64]  # [3] a unit vector: right, down and towards the camera
    ambient: float

    @property
    def side(self) -> int:
        return 2 * round(0.7 * self.unit)

    def turn(self, profile: Profile, material: Material) -> Layer:
        corners = np.array(profile, np.float64)
        run = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
        scale, side = self.unit * _FINE, self.side * _FINE
        steps = np.arange(0, run[-1], 0.75 / scale)
        along, radius = (np.interp(steps, run, column)[:, None] for column in corners.T)
        slope = np.stack([cv2.blur(np.gradient(column, axis=0), (1, 5)) for column in (along, radius)])
        slope /= np.hypot(*slope).clip(1e-9)
        angles = np.arange(0, 2 * np.pi, 0.75 / scale / radius.max())
        points = self._viewed(along, radius, angles)
        x, y = np.clip(points[:2] * scale + side / 2, 0, side - 1).astype(int).reshape(2, -1)
        order = points[2].ravel().argsort()
        nearest = np.full((side, side), -1)
        nearest[y[order], x[order]] = order
        row, column = np.divmod(nearest[nearest >= 0], len(angles))
        normal = self._viewed(-slope[1, row, 0], slope[0, row, 0], angles[column])
        normal *= np.sign(normal[2])
        layer = np.zeros((side, side, 4), np.float32)
        layer[nearest >= 0] = self._shade(normal, radius[row, 0], angles[column], material)
        return np.asarray(cv2.resize(layer, (self.side, self.side), interpolation=cv2.INTER_AREA), np.float32)

    def _viewed(
        self, along: NDArray[np.float64], radius: NDArray[np.float64], angle: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        cos, sin, near = np.cos(self.tilt), np.sin(self.tilt), radius * np.cos(angle)
        return np.stack([along * cos - near * sin, radius * np.sin(angle), along * sin + near * cos])

    def _shade(
        self,
        normal: NDArray[np.float64],
        radius: NDArray[np.float64],
        angle: NDArray[np.float64],
        it: Material,
    ) -> NDArray[np.float64]:
        halfway = np.add(self.light, [0, 0, 1])
        glint = it.gloss * (halfway @ normal / np.linalg.norm(halfway)).clip(0) ** 24
        lit = self.ambient + (1.15 - self.ambient) * (self.light @ normal).clip(0)
        lit *= 1 + it.ripple * (np.sin(radius * 55) * np.cos(2 * angle + 9 * radius) + 0.6 - normal[2])
        alpha = (1 - (1 - it.opacity) * normal[2] ** 0.5 + glint).clip(0, 1)[:, None]
        return np.column_stack([(lit[:, None] * it.colour + glint[:, None]).clip(0, 1) * alpha, alpha])


def lay(canvas: Layer, layer: Layer, x: float, y: float) -> None:
    """Puts a layer, centred at x and y, over what is there."""
    left, top = round(x - layer.shape[1] / 2), round(y - layer.shape[0] / 2)
    under = canvas[top : top + layer.shape[0], left : left + layer.shape[1]]
    under[:] = layer + under * (1 - layer[..., 3:])
