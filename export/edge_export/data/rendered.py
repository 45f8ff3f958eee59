"""Rendered strings and dampers: the shapes, colours and oblique views that few photos show."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_export.data.lathe import Layer, Material, Stage, lay

VARIANTS = 600
_DISC_PX, _DAMPER_PX = 56, 60
_GLASS = ((0.45, 0.72, 0.68), (0.72, 0.88, 0.86), (0.16, 0.42, 0.36), (0.55, 0.7, 0.78), (0.66, 0.7, 0.62))
_PORCELAIN = ((0.85, 0.85, 0.82), (0.33, 0.16, 0.1), (0.6, 0.62, 0.64), (0.2, 0.13, 0.12))
_POLYMER = ((0.55, 0.17, 0.14), (0.5, 0.53, 0.58), (0.3, 0.2, 0.18), (0.7, 0.72, 0.75))
_Points = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Sprite:
    """An object that lies left to right. Lengths are its own pixels."""

    pixels: NDArray[np.uint8]  # [H, W, 4] RGB times alpha, then alpha
    outline: _Points  # [K, 2] of the part that a labeller would box
    line: _Points  # [2, 2] two points of the conductor that it hangs on
    width: float
    gaps: _Points  # [N, 2] centres of the missing discs
    disc: float = 0.0  # one disc's diameter


def _stage(rng: np.random.Generator, unit: float, tilt: float) -> Stage:
    light = rng.normal([0, 0, 0.8], [0.8, 0.8, 0.4])
    return Stage(unit, tilt, light / np.linalg.norm(light), rng.uniform(0.3, 0.8))


def _tint(rng: np.random.Generator, colours: tuple[tuple[float, float, float], ...]) -> _Points:
    return np.asarray(colours[rng.integers(len(colours))] * rng.normal(1, 0.04, 3) * rng.uniform(0.7, 1.2))


def _metal(rng: np.random.Generator) -> Material:
    rust = np.array([1.15, 0.85, 0.68]) ** (rng.random() < 0.3)
    return Material(rng.uniform(0.15, 0.85) * rust * rng.normal(1, 0.02, 3), rng.uniform(0, 0.4))


def _units(rng: np.random.Generator, stage: Stage, metal: Material) -> tuple[Layer, Layer | None, float]:
    """One unit of a string, what is left of it without its shell, and the pitch in diameters."""
    kind = rng.random()
    if kind < 0.15:
        pitch, rod, small = rng.uniform(0.4, 0.75), rng.uniform(0.1, 0.18), rng.uniform(0.3, 0.5)
        sheds = [(0, rod), (0.08, 0.5), (0.1, rod), (pitch / 2, rod), (pitch / 2 + 0.07, small)]
        profile = [(z - pitch / 2, r) for z, r in [*sheds, (pitch / 2 + 0.09, rod), (pitch + 0.02, rod)]]
        return stage.turn(profile, Material(_tint(rng, _POLYMER), 0.15)), None, pitch
    pitch, cap = rng.uniform(0.46, 0.62), rng.uniform(0.14, 0.2)
    drop, rib = rng.uniform(0.05, 0.17), rng.uniform(0.03, 0.12)
    iron = [(0.1 - pitch, 0.045), (-0.3, 0.045), (-0.3, 0.6 * cap), (-0.2, 0.7 * cap), (-0.16, 0.95 * cap)]
    bare = stage.turn([*iron, (0.0, cap), (0.03, 1.1 * cap), (0.04, 0.05)], metal)
    shell = [(0.01, cap), (0.02 + 0.4 * drop, 0.36), (drop, 0.48), (drop + 0.04, 0.5), (drop + 0.06, 0.47)]
    for radius in (0.37, 0.25, 0.13):
        shell += [(drop, radius + 0.05), (drop + rib, radius + 0.02), (drop + rib, radius - 0.01)]
    if kind < 0.27:  # glass in the sun, burnt out
        material = Material(_tint(rng, _GLASS) ** 0.3 * rng.uniform(1.05, 1.35), 0.6, 0.9, 0.15)
    elif kind < 0.77:
        material = Material(
            _tint(rng, _GLASS), rng.uniform(0.2, 0.9), rng.uniform(0.4, 0.95), rng.uniform(0.1, 0.5)
        )
    else:
        material = Material(_tint(rng, _PORCELAIN), rng.uniform(0.2, 0.8))
    disc = stage.turn([*shell, (drop, 0.04)], material)
    behind, front = (bare, disc) if stage.tilt > 0 else (disc, bare)
    return front + behind * (1 - front[..., 3:]), bare, pitch


@lru_cache(maxsize=VARIANTS)
def rendered_string(variant: int) -> Sprite:
    """One string or a parallel pair, with the fittings at its ends."""
    rng = np.random.default_rng([1, variant])
    stage = _stage(rng, _DISC_PX, float(np.clip(rng.normal(0, 0.55), -1.2, 1.2)))
    metal, unit = _metal(rng), stage.unit
    whole, bare, pitch = _units(rng, stage, metal)
    count = int(rng.integers(6, 13) if rng.random() < 0.6 else rng.integers(12, 26))
    apart = unit * rng.uniform(0.5, 1.9) * (rng.random() < 0.22)
    step, sag = pitch * unit * np.cos(stage.tilt), rng.normal(0, 0.015) * count * pitch * unit
    margin, middle = 3.2 * unit, unit + apart / 2 + abs(sag)
    canvas = np.zeros((round(2 * middle), round(2 * margin + step * (count - 1)), 4), np.float32)
    ends = np.array([[margin, middle], [margin + step * (count - 1), middle]])
    link = stage.turn(
        [(-0.3, 0.0), (-0.3, 0.1), (-0.1, rng.uniform(0.07, 0.17)), (0, 0.05), (0.32, 0.05)], metal
    )
    for (x, y), outward in zip(ends, (-1, 1), strict=True):
        if apart:
            yoke = np.array(
                [[0.7 * unit, -0.55 * apart], [0.7 * unit, 0.55 * apart], [rng.uniform(1, 1.6) * unit, 0]]
            )
            cv2.fillPoly(
                canvas, [(yoke * [outward, 1] + [x, y]).astype(np.int32)], (*metal.colour * 0.8, 1.0)
            )
        for reach in np.arange(1 + bool(apart), rng.uniform(2, 5)):
            lay(canvas, link, x + outward * reach * 0.55 * unit * np.cos(stage.tilt), y)
    centres, gaps = [], []
    for offset in sorted({-apart / 2, apart / 2}):
        # A gap at an end, or seen from far along the axis, would be a label for nothing visible.
        lost = rng.integers(1, count - 1) if abs(stage.tilt) < 0.75 and rng.random() < 0.5 else -1
        lost = -1 if bare is None else lost
        for index in range(count) if stage.tilt > 0 else reversed(range(count)):
            share = index / (count - 1)
            centre = (margin + step * index, middle + offset + 4 * sag * share * (1 - share))
            lay(canvas, bare if index == lost and bare is not None else whole, *centre)
            centres.append(centre)
            gaps += [centre] * int(index == lost)
    turn = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    rim = unit * np.c_[np.cos(turn) * (0.2 + 0.32 * abs(np.sin(stage.tilt))), np.sin(turn) / 2]
    outline = cv2.convexHull((np.array(centres)[:, None] + rim).reshape(-1, 2).astype(np.float32))[:, 0]
    return Sprite(
        _stored(canvas), outline.astype(np.float64), ends, unit + apart, np.reshape(gaps, (-1, 2)), unit
    )


@lru_cache(maxsize=VARIANTS)
def rendered_damper(variant: int) -> Sprite:
    """A Stockbridge damper: two weights on a cable, clamped under the conductor."""
    rng = np.random.default_rng([2, variant])
    stage = _stage(rng, _DAMPER_PX, float(np.clip(rng.normal(0, 0.45), -1.0, 1.0)))
    metal, unit, side = _metal(rng), stage.unit, stage.side
    radius, inner = rng.uniform(0.04, 0.085), rng.uniform(0.13, 0.28)
    canvas = np.zeros((side, side, 4), np.float32)
    hang = np.array([rng.normal(0, 0.03), -rng.uniform(0.12, 0.24) * np.cos(rng.uniform(0, 1.45))]) * unit
    clamp = _metal(rng).colour if rng.random() < 0.5 else metal.colour
    top, centre = side / 2 + hang, np.full(2, side / 2)
    cv2.line(
        canvas,
        top.astype(int).tolist(),
        (side // 2, side // 2),
        (*clamp, 1.0),
        int(unit * rng.uniform(0.05, 0.1)),
    )
    profile = [(-inner, 0.012), (inner, 0.012)]
    for sign in (-1, 1):
        size, end = radius * rng.uniform(0.88, 1.12), 0.5 * rng.uniform(0.9, 1)
        weight = [
            (inner, size * rng.uniform(0.7, 1)),
            (end - 0.06, size),
            (end - 0.01, 0.75 * size),
            (end, 0.0),
        ]
        profile = [*profile, *weight] if sign > 0 else [*((-z, r) for z, r in reversed(weight)), *profile]
    lay(canvas, stage.turn(profile, metal), *centre)
    outline = cv2.convexHull(np.argwhere(canvas[..., 3] > 0.3)[:, ::-1].astype(np.float32) + 0.5)[:, 0]
    line = np.array([[0, top[1]], [side, top[1]]])
    return Sprite(_stored(canvas), outline.astype(np.float64), line, 2 * radius * unit, np.empty((0, 2)))


def _stored(canvas: Layer) -> NDArray[np.uint8]:
    return (canvas * 255).clip(0, 255).astype(np.uint8)


def place(image: NDArray[np.uint8], sprite: Sprite, matrix: NDArray[np.float64], blur: float) -> None:
    """Draws a sprite, through an affine matrix [2, 3], onto an image."""
    pixels, linear = sprite.pixels, matrix[:, :2]
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * pixels.shape[1::-1] @ linear.T + matrix[:, 2]
    low, high = (np.clip(v, 0, image.shape[1::-1]).astype(int) for v in (corners.min(0), corners.max(0) + 1))
    if (high <= low).any():
        return
    while abs(np.linalg.det(linear)) < 0.36:
        pixels, linear = (
            np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)),
            linear * 2,
        )
    shift = matrix[:, 2] - low + linear.sum(1) / 2 - 0.5
    layer = cv2.GaussianBlur(
        cv2.warpAffine(pixels, np.c_[linear, shift], (high - low).tolist()), (0, 0), blur
    )
    under = image[low[1] : high[1], low[0] : high[0]]
    clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
    under[:] = cv2.add(cv2.multiply(under, clear, scale=1 / 255), cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))
