"""Makes a missing cap by erasing one disc from a picture of an intact, level string."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.frame import Image


def erase_disc(
    strip: Image,
    ground: Image,
    centre: tuple[float, float],
    width: float,
    rng: np.random.Generator,
    decoy: bool,
) -> tuple[float, float, float, float] | None:
    """Edits `strip` near `centre` on the axis, and gives the gap's centre and half sizes.

    `ground` is what lies beside the string. A decoy gets the same seams but keeps its disc.
    None means that the discs have no clear rhythm there, and nothing was changed.
    """
    x, y = centre
    top, bottom = max(int(y - 0.45 * width), 0), int(y + 0.45 * width)
    band = cv2.cvtColor(strip[top:bottom], cv2.COLOR_RGB2GRAY).astype(np.float32)
    period = _period(band[:, max(int(x) - 72, 0) : int(x) + 72], width)
    if period is None or not 1.5 * period < x < strip.shape[1] - 1.5 * period:
        return None
    if period < 0.3 * width:  # discs this close together belong to two parallel strings
        y, width = y + rng.choice([-0.27, 0.27]) * width, 0.46 * width
    # The disc is where the string's outer part differs most from the ground.
    rows = np.abs(np.abs(np.arange(strip.shape[0]) - y) - 0.33 * width) < 0.12 * width
    if not rows.any():
        return None
    contrast = np.abs(strip[rows].astype(np.float32) - np.median(ground, axis=(0, 1))).mean(axis=(0, 2))
    first = int(x - period / 2)
    x = first + int(cv2.blur(contrast[None], (max(period // 3, 1), 1))[0, first : first + period].argmax())

    across = (np.arange(strip.shape[0], dtype=np.float32)[:, None] - y) / width
    along = (np.arange(strip.shape[1], dtype=np.float32)[None] - x) / period
    if decoy:
        fill = np.roll(strip, period * rng.choice([-1, 1]), 1).astype(np.float32)
    else:
        # What remains is the metal cap: a shaded cylinder with a neck where the shell was.
        neck = 1 - rng.uniform(0.1, 0.55) * np.exp(-(((along - rng.uniform(-0.2, 0.2)) / 0.14) ** 2))
        radius = across / (rng.uniform(0.11, 0.19) * neck)
        core = strip[max(int(y) - 2, 0) : int(y) + 3].reshape(-1, 3).astype(np.float32)
        own = np.percentile(core, rng.uniform(20, 90), axis=0)
        metal = own + rng.uniform(0.3, 1) * (own.mean() - own)
        shade = (1.1 - 0.35 * (radius - rng.uniform(-0.6, 0.6)) ** 2).clip(0.4, None) * (0.4 + 0.6 * neck)
        cover = ((1 - np.abs(radius)) * 4 + 0.5).clip(0, 1)[..., None]
        fill = cover * metal * shade[..., None] + (1 - cover) * ground
    inside = (np.abs(along) < rng.uniform(0.45, 0.62)) & (np.abs(across) < 0.6)
    alpha = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.0)[..., None]
    strip[:] = (alpha * fill + (1 - alpha) * strip).clip(0, 255)
    return x, y, 0.7 * period, 0.5 * width


def _period(band: NDArray[np.float32], width: float) -> int | None:
    band = band - np.asarray(cv2.blur(band, (int(width) | 1, 1)), np.float32)
    lags = np.arange(2, min(int(0.8 * width), band.shape[1] // 2))
    if len(lags) < 8:
        return None
    match = np.array([(band[:, lag:] * band[:, :-lag]).mean() for lag in lags]) / ((band**2).mean() + 1)
    peaks = (match[1:-1] > match[:-2]) & (match[1:-1] >= match[2:]) & (match[1:-1] > 0.4) & (lags[1:-1] >= 7)
    return int(lags[1:-1][peaks][0]) if peaks.any() else None
