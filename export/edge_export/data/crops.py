"""Training crops for a model that judges a string from its whole box, stretched square."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_export.data.missing_caps import erase_disc
from edge_export.data.photos import Pool, compress, log_uniform, recolour, rotation, warp
from edge_export.models.mrmsrn import CELLS, SIDE
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.errors import DataError
from edge_runtime.frame import Image
from edge_runtime.states import FAULTS, UNKNOWN

_Array = NDArray[np.float64]
_HELD_OUT = 5  # one photo in this many
_WINDOW, _WINDOW_STRING = (160, 96), 64  # the level view in which a disc is erased, and the string's width
_CLEAR_PX = 15  # across a string; a thinner one shows no disc to erase
TOO_FEW = (
    "The data needs faulty and sound strings with a known axis, each in two photos or more of a "
    "set, as some are held out. Label more of them (see docs/data.md)."
)


@dataclass(frozen=True, eq=False)
class _String:
    photo: LabelledPhoto
    axis: _Array  # [K, 3]
    faults: list[tuple[int, float]]  # the class of each, and its share of the way along the axis

    @property
    def run(self) -> _Array:
        return np.asarray(self.axis[-1, :2] - self.axis[0, :2])

    @property
    def length(self) -> float:
        return max(float(np.hypot(*self.run)), 1.0)

    @property
    def width(self) -> float:
        """As a share of the length."""
        return float(self.axis[:, 2].mean()) / self.length

    def share_of(self, points: _Array) -> _Array:
        return np.asarray((points - self.axis[0, :2]) @ self.run / self.length**2)

    def at(self, shares: _Array) -> _Array:
        """x, y and width [N, 3]."""
        return np.stack([np.interp(shares, self.share_of(self.axis[:, :2]), row) for row in self.axis.T], 1)


@dataclass(frozen=True, eq=False)
class _Crop:
    image: Image
    string: _String
    frame: _Array  # [2, 3] photo to image
    faults: list[tuple[int, float]]  # those that it shows

    def near(self) -> NDArray[np.bool_]:
        points = self.string.at(np.array([at for _, at in self.faults], np.float64))
        spots = points[:, :2] @ self.frame[:, :2].T + self.frame[:, 2]
        reach = 0.5 * points[:, 2:] * np.linalg.norm(self.frame[:, :2], axis=1) + SIDE / CELLS
        cells = (np.mgrid[:CELLS, :CELLS][::-1].transpose(1, 2, 0) + 0.5) * SIDE / CELLS
        return np.asarray((np.linalg.norm((cells[:, :, None] - spots) / reach, axis=-1) < 1).any(2))


class Crops:
    """Makes `image` [299, 299, 3] and `label`: the gravest fault's class, or one past them for intact.

    `near` [10, 10] marks the cells around the faults. Half the crops are faulty.
    One photo in five is kept for `held_out`, whose strings are whole and unedited.
    """

    def __init__(
        self, sets: Mapping[str, Sequence[LabelledPhoto]], classes: Sequence[str], held_out: bool = False
    ) -> None:
        self._classes, self._plain = list(classes), held_out
        strings = {name: _strings(photos, classes, held_out) for name, photos in sets.items()}
        self._sound = Pool({name: [s for s in items if not s.faults] for name, items in strings.items()})
        pools = [
            Pool(
                {
                    name: [(s, at) for s in items for k, at in s.faults if k == label]
                    for name, items in strings.items()
                }
            )
            for label in range(len(classes))
        ]
        self._faulty = [pool for pool in pools if pool]
        if not self._faulty or not self._sound:
            raise DataError(TOO_FEW)

    def sample(self, rng: np.random.Generator, progress: float) -> dict[str, NDArray[np.generic]]:
        kind = rng.random()
        made = self._with_erased_disc(rng, decoy=kind < 0.15) if kind < 0.45 and self._may_erase else None
        crop = made or self._real(rng, faulty=0.15 <= kind < 0.65)
        image = crop.image if self._plain else _degrade(recolour(crop.image, rng, any_hue=0.3), rng)
        label = gravest([label for label, _ in crop.faults], self._classes)
        return {"image": image, "label": label, "near": crop.near()}

    @property
    def _may_erase(self) -> bool:
        return not self._plain and "missing_cap" in self._classes

    def _real(self, rng: np.random.Generator, faulty: bool) -> _Crop:
        string, focus = self._faulty[rng.integers(len(self._faulty))].draw(rng)
        span = self._span(string, focus, rng)
        if not faulty:
            # The sound part of a faulty string keeps the model from learning the source instead.
            first, last = min(at for _, at in string.faults), max(at for _, at in string.faults)
            span = (0, first - string.width) if first > 1 - last else (last + string.width, 1)
            if self._plain or span[1] - span[0] < 2.5 * string.width or rng.random() < 0.65:
                string = self._sound.draw(rng)
                span = self._span(string, rng.random(), rng)
        shown = [(label, at) for label, at in string.faults if span[0] <= np.clip(at, 0, 1) <= span[1]]
        frame = self._frame(string, span, rng)
        return _Crop(warp(string.photo, frame, (SIDE, SIDE)), string, frame, shown)

    def _with_erased_disc(self, rng: np.random.Generator, decoy: bool) -> _Crop | None:
        for _ in range(4):
            string, focus = self._sound.draw(rng), rng.uniform(0.12, 0.88)
            x, y, width = string.at(np.array([focus]))[0]
            if string.photo.is_strip or width < _CLEAR_PX:
                continue
            linear = rotation(-np.arctan2(*string.run[::-1])) * _WINDOW_STRING / width
            middle = _WINDOW[0] / 2, _WINDOW[1] / 2
            level = np.c_[linear, middle - linear @ [x, y]]
            aside = level + np.array([[0, 0, 0], [0, 0, rng.choice([-1.25, 1.25]) * _WINDOW_STRING]])
            window, ground = (warp(string.photo, matrix, _WINDOW, mirror=True) for matrix in (level, aside))
            before = window.astype(np.float32)
            if erase_disc(window, ground, middle, _WINDOW_STRING, rng, decoy):
                frame = self._frame(string, self._span(string, focus, rng), rng)
                change = cv2.warpAffine(
                    window - before, frame @ np.linalg.inv(np.r_[level, [[0, 0, 1]]]), (SIDE, SIDE)
                )
                image = (warp(string.photo, frame, (SIDE, SIDE)) + change).clip(0, 255).astype(np.uint8)
                return _Crop(
                    image, string, frame, [] if decoy else [(self._classes.index("missing_cap"), focus)]
                )
        return None

    def _span(self, string: _String, focus: float, rng: np.random.Generator) -> tuple[float, float]:
        """The whole string, or a part of it that holds `focus`."""
        if self._plain or rng.random() < 0.5:
            return 0.0, 1.0
        margin = 1.5 * string.width
        before, after = rng.uniform(-0.2, 1, 2).clip(min=0) * np.maximum(
            [focus - margin, 1 - focus - margin], 0
        )
        return float(before), float(1 - after)

    def _frame(self, string: _String, span: tuple[float, float], rng: np.random.Generator) -> _Array:
        """[2, 3] from the photo, mirrored and turned, to a loose box around this span of the string."""
        angle = np.pi / 2 * rng.integers(4)
        if not string.photo.is_strip:  # nothing lies around a strip
            angle += rng.normal(0, 0.1 if self._plain or rng.random() < 0.6 else 9)
        linear = rotation(angle) * [rng.choice([-1, 1]), 1]
        points = string.at(np.linspace(*span, 8, dtype=np.float64))
        across = points[:, 2:] / 2 * string.run[::-1] * [1, -1] / string.length
        outline = np.r_[points[:, :2] + across, points[:, :2] - across] @ linear.T
        extent = np.maximum(np.ptp(outline, axis=0), 1)
        start, end = outline.min(0) - rng.uniform(-0.02, 0.08, 2) * extent, outline.max(0)
        scale = SIDE / (end + rng.uniform(-0.02, 0.08, 2) * extent - start)
        return np.asarray(np.c_[linear, -start] * scale[:, None])


def gravest(labels: Sequence[int], classes: Sequence[str]) -> NDArray[np.int64]:
    return np.array(min(labels, key=lambda k: FAULTS.index(classes[k]), default=len(classes)), np.int64)


def dealt(photos: Sequence[LabelledPhoto], classes: Sequence[str], held_out: bool) -> list[LabelledPhoto]:
    """Photos with and without faults are dealt out apart, so that both parts get their share of each."""
    found = []
    for faulty in (True, False):
        alike = [photo for photo in photos if any(map(photo.of, classes)) == faulty]
        found += [photo for index, photo in enumerate(alike) if (index % _HELD_OUT == 1) == held_out]
    return found


def _strings(photos: Sequence[LabelledPhoto], classes: Sequence[str], held_out: bool) -> list[_String]:
    own = dealt([photo for photo in photos if photo.strings()], classes, held_out)
    return [s for photo in own for item in photo.strings() if (s := _known(photo, item, classes))]


def _known(photo: LabelledPhoto, item: Annotation, classes: Sequence[str]) -> _String | None:
    assert item.axis is not None
    string = _String(photo, item.axis.astype(np.float64), [])
    for label, name in enumerate(classes):
        for fault in photo.faults_on(item, name):
            string.faults.append((label, float(string.share_of(fault.box.reshape(2, 2).mean(0)))))
    return None if item.state == UNKNOWN or (item.state in classes and not string.faults) else string


def _degrade(image: Image, rng: np.random.Generator) -> Image:
    """A string further away."""
    if rng.random() < 0.65:
        return image
    small = np.asarray(
        cv2.resize(image, (int(log_uniform(rng, 110, SIDE)),) * 2, interpolation=cv2.INTER_AREA), np.uint8
    )
    return np.asarray(cv2.resize(compress(small, int(rng.integers(45, 95))), (SIDE, SIDE)))
