"""Drawn things that are not objects: steel that hides strings, and patterns that resemble them."""

import string

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_export.data.photos import log_uniform, rotation
from edge_runtime.frame import Image

_SUBPIXEL = 4  # bits
_LETTERS = list(string.ascii_letters + 6 * string.digits + 5 * ":.-/ ")
_Points = NDArray[np.float64]


def steel(rng: np.random.Generator) -> _Points:
    tint = np.array([1.2, 0.95, 0.85]) ** (rng.random() < 0.3) * rng.normal(1, 0.03, 3)
    return np.asarray(rng.uniform(25, 225) * tint)


def bar(image: Image, ends: _Points, width: float, colour: _Points) -> None:
    run = ends[1] - ends[0]
    aside = run[::-1] * [1, -1] * max(width - 1, 0.01) / 2 / max(float(np.hypot(*run)), 1e-6)
    corners = np.array([ends[0] - aside, ends[0] + aside, ends[1] + aside, ends[1] - aside]) - 0.5
    cv2.fillConvexPoly(
        image, (corners * 2**_SUBPIXEL).astype(np.int32), colour.tolist(), cv2.LINE_AA, _SUBPIXEL
    )


def lattice(image: Image, centre: _Points, string_width: float, rng: np.random.Generator) -> None:
    """A tower's braced face, in scale with a string of this width. It hides up to about a third."""
    bay, colour = string_width * rng.uniform(2.5, 7), steel(rng)
    turn, count = rotation(rng.uniform(0, np.pi)), int(rng.integers(2, 6))
    along = (np.arange(count + 1) - count / 2 + rng.uniform(-0.5, 0.5)) * bay
    half = bay * rng.uniform(0.35, 0.7) * np.linspace(1, rng.uniform(0.4, 1), count + 1)
    left, right = (np.c_[along, side * half + rng.normal(0, 0.1 * bay)] @ turn.T + centre for side in (-1, 1))
    braces = [(a[i], b[i + 1], 1.0) for i in range(count) for a, b in ((left, right), (right, left))]
    width, shade = string_width * rng.uniform(0.1, 0.3), rng.uniform(0.35, 0.9)
    for start, end, weight in [*braces, (left[0], left[-1], 1.8), (right[0], right[-1], 1.8)]:
        ends, lit = np.array([start, end]), colour * rng.uniform(0.8, 1.15)
        bar(image, ends, width * weight, lit * shade)  # an angle iron shows two faces
        bar(image, ends + 0.2 * width * weight, 0.5 * width * weight, lit)


def caption(image: Image, rng: np.random.Generator) -> None:
    """A camera's on-screen text, upright or transposed as a tall frame is."""
    transposed = rng.random() < 0.2
    page = np.ascontiguousarray(image.transpose(1, 0, 2)) if transposed else image
    scale, font = log_uniform(rng, 0.25, 1.6), int(rng.choice([0, 1, 2, 3, 4]))
    x, y = int(rng.integers(-20, page.shape[1] - 30)), int(rng.integers(10, page.shape[0]))
    colour = rng.uniform(0, 255, 3).tolist() if rng.random() < 0.4 else [int(rng.choice([0, 255, 255]))] * 3
    weight, backing = max(round(scale * rng.uniform(1, 3)), 1), rng.random()
    for _ in range(rng.integers(1, 4)):
        text = "".join(rng.choice(_LETTERS, rng.integers(5, 26)))
        (width, height), drop = cv2.getTextSize(text, font, scale, weight)
        contrast = [255 - level for level in colour]
        if backing < 0.3:
            cv2.rectangle(page, (x - 2, y - height - 2), (x + width + 2, y + drop), contrast, cv2.FILLED)
        elif backing < 0.6:
            cv2.putText(page, text, (x, y), font, scale, contrast, weight + 2, cv2.LINE_AA)
        cv2.putText(page, text, (x, y), font, scale, colour, weight, cv2.LINE_AA)
        y += 2 * height
    if transposed:
        image[:] = page.transpose(1, 0, 2)


def stripes(image: Image, rng: np.random.Generator) -> None:
    """A crossing, fence, ladder, roof or row of windows: a rhythm without round discs."""
    width, turn = log_uniform(rng, 6, 90), rotation(rng.uniform(0, np.pi))
    pitch, count = max(width * log_uniform(rng, 0.12, 1.2), 3), int(rng.integers(4, 20))
    centre, lean = rng.uniform(0, image.shape[1::-1]), rng.normal(0, 0.2) * width
    ink, paper = (steel(rng) if rng.random() < 0.6 else rng.uniform(0, 255, 3) for _ in range(2))
    along, duty, kind = (np.arange(count) - count / 2) * pitch, rng.uniform(0.15, 0.65), rng.random()
    if kind < 0.4:
        bar(image, np.array([[along[0], 0], [along[-1], 0]]) @ turn.T + centre, width, paper)
    elif kind < 0.7:
        for side in (-0.5, 0.5):
            rail = np.array([[along[0], side * width], [along[-1], side * width]])
            bar(image, rail @ turn.T + centre, 0.1 * width, ink)
    for at in along:
        bar(
            image,
            np.array([[at - lean, -width / 2], [at + lean, width / 2]]) @ turn.T + centre,
            duty * pitch,
            ink,
        )


def sticks(image: Image, rng: np.random.Generator) -> None:
    """Road marks, bolts, trunks and poles: a string's proportions, and no discs."""
    for _ in range(rng.integers(1, 5)):
        width, centre = log_uniform(rng, 2, 16), rng.uniform(0, image.shape[1::-1])
        half = rotation(rng.uniform(0, np.pi))[0] * width * rng.uniform(2, 9)
        bar(image, np.array([centre - half, centre + half]), width, steel(rng))


def shadow(image: Image, rng: np.random.Generator) -> None:
    """Of a tower, drawn out by a low sun."""
    light = np.full_like(image, 255)
    lattice(light, rng.uniform(0, image.shape[1::-1]), log_uniform(rng, 6, 25), rng)
    depth = rng.uniform(90, 190)
    cover = cv2.GaussianBlur(
        np.where(light < 240, np.uint8(depth), np.uint8(255)), (0, 0), rng.uniform(0.7, 2)
    )
    image[:] = cv2.multiply(image, cover, scale=1 / 255)
