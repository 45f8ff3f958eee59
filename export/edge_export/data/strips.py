"""Training windows for the state model: parts of strings, straightened about as well as a run does it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_export.data import clutter
from edge_export.data.missing_caps import erase_disc
from edge_export.data.photos import Pool, compress, log_uniform, recolour, rotation, warp
from edge_export.data.rendered import VARIANTS, place, rendered_string
from edge_export.models.compact_state import STRIDE
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.errors import DataError
from edge_runtime.frame import Image
from edge_runtime.states import INSULATOR, UNKNOWN

_WIDTH, _HEIGHT = 160, 96
_CELLS = (np.mgrid[: _HEIGHT // STRIDE, : _WIDTH // STRIDE][::-1].transpose(1, 2, 0) + 0.5) * STRIDE  # x, y
# A set that does not label a fault rarely has it. At full weight the model would learn the source instead.
_UNLABELLED_WEIGHT = 0.25
_RENDERED = 0.15
_CLEAR_PX, _HOPELESS_PX = 12, 7  # real detail across a string; between the two, clarity is not taught
_String = tuple[LabelledPhoto, Annotation]


@dataclass(frozen=True)
class _Window:
    matrix: NDArray[np.float64]  # [2, 3] photo to window
    anchor: NDArray[np.float64]  # [2] a point of the axis, in window pixels
    width: float  # of the string, in window pixels
    detail: float  # of the string, in photo pixels


class Strips:
    """Makes `image` [H, W, 3], with `target` and `weight` [faults + 1, H / 8, W / 8]; clarity comes last."""

    def __init__(self, sets: Mapping[str, Sequence[LabelledPhoto]], classes: Sequence[str]) -> None:
        self._classes = list(classes)
        strings = {name: [(p, s) for p in photos for s in p.strings()] for name, photos in sets.items()}
        self._strings = Pool({n: [i for i in items if i[1].state != UNKNOWN] for n, items in strings.items()})
        self._doubtful = Pool(
            {n: [i for i in items if i[1].state == UNKNOWN] for n, items in strings.items()}
        )
        self._scenery = Pool(
            {n: [p for p in photos if p.exhaustive and not p.is_strip] for n, photos in sets.items()}
        )
        pools = [
            Pool(
                {
                    n: [(i, f) for i in items for f in i[0].faults_on(i[1], label)]
                    for n, items in strings.items()
                }
            )
            for label in classes
        ]
        self._faults = [pool for pool in pools if pool]
        if not self._faults or not self._strings:
            raise DataError(
                "The data has no faults on insulators. Label missing_cap, broken or flashover "
                "(see docs/data.md)."
            )

    def sample(self, rng: np.random.Generator, progress: float) -> dict[str, NDArray[np.generic]]:
        if self._scenery and rng.random() < _RENDERED:
            return self._rendered_sample(rng)
        kind = rng.random()
        if kind < 0.09 and self._scenery:
            return self._scenery_sample(rng)
        fault = None
        if kind < 0.40:
            (photo, string), fault = self._faults[rng.integers(len(self._faults))].draw(rng)
        else:
            photo, string = (self._doubtful if kind > 0.91 and self._doubtful else self._strings).draw(rng)
        window = _choose_window(string, fault, rng)
        image = warp(photo, window.matrix, (_WIDTH, _HEIGHT), mirror=photo.is_strip and rng.random() < 0.3)
        target, weight = self._fault_maps(photo, string, window)
        on_string = _on_string(string, window)
        if (
            "missing_cap" in self._classes
            and string.state != UNKNOWN
            and not target.any()
            and rng.random() < 0.9
        ):
            self._edit(image, photo, window, on_string, (target, weight), rng)
        return _finish(image, string, window, (target, weight), rng)

    def _rendered_sample(self, rng: np.random.Generator) -> dict[str, NDArray[np.generic]]:
        sprite = rendered_string(int(rng.integers(VARIANTS)))
        box = np.r_[sprite.outline.min(0), sprite.outline.max(0)].astype(np.float32)
        axis = np.c_[sprite.line, [sprite.width] * 2].astype(np.float32)
        string, gaps = Annotation(INSULATOR, box, axis=axis), np.tile(sprite.gaps, 2).astype(np.float32)
        window = _choose_window(
            string, Annotation("", gaps[0]) if len(gaps) and rng.random() < 0.7 else None, rng
        )
        ground = self._scenery_sample(rng, plain=True)
        image, target, weight = np.asarray(ground["image"], np.uint8), self._blank(), self._blank()
        weight += np.asarray(ground["weight"], np.float32)
        place(image, sprite, window.matrix, rng.uniform(0.4, 1.2))
        for gap in sprite.gaps @ window.matrix[:, :2].T + window.matrix[:, 2]:
            radii = np.array([0.4, 0.5]) * sprite.disc * window.width / window.detail
            distance = np.linalg.norm((_CELLS - gap) / np.maximum(radii, STRIDE), axis=-1)
            weight[:, distance < 1.6] = 0
            if "missing_cap" in self._classes:
                _mark(target, weight, self._classes.index("missing_cap"), distance)
        return _finish(image, string, window, (target, weight), rng)

    def _blank(self) -> NDArray[np.float32]:
        return np.zeros((len(self._classes) + 1, *_CELLS.shape[:2]), np.float32)

    def _fault_maps(
        self, photo: LabelledPhoto, string: Annotation, window: _Window
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        target, weight = self._blank(), self._blank()
        cells = (_CELLS - window.matrix[:, 2]) @ np.linalg.inv(window.matrix[:, :2]).T
        smallest = STRIDE * window.detail / window.width
        faults = [a for a in photo.annotations if a.label in self._classes and not a.crowd]
        distances = [
            np.linalg.norm(
                (cells - (a.box[:2] + a.box[2:]) / 2) / np.maximum((a.box[2:] - a.box[:2]) / 2, smallest),
                axis=-1,
            )
            for a in faults
        ]
        for index, label in enumerate(self._classes):
            sure = label in photo.classes and string.state != UNKNOWN
            weight[index] = 1.0 if sure else _UNLABELLED_WEIGHT
            for fault, distance in zip(faults, distances, strict=True):
                # A fault that this set has no name for may be labelled as another.
                if fault.label == label or not sure:
                    weight[index, distance < 1.6] = 0
        for fault, distance in zip(faults, distances, strict=True):
            _mark(target, weight, self._classes.index(fault.label), distance)
        return target, weight

    def _edit(
        self,
        image: Image,
        photo: LabelledPhoto,
        window: _Window,
        on_string: NDArray[np.bool_],
        maps: tuple[NDArray[np.float32], NDArray[np.float32]],
        rng: np.random.Generator,
    ) -> None:
        x, y = window.anchor
        columns = _CELLS[on_string][:, 0]
        if not len(columns) or not columns.min() + 24 < x < columns.max() - 24 or window.detail < _CLEAR_PX:
            return
        if photo.is_strip:  # no ground is in the picture but the corners between discs
            row = int(np.clip(y + rng.choice([-0.46, 0.46]) * window.width, 0, _HEIGHT - 1))
            edge = image[row][np.argsort(image[row].sum(1))]
            half = (
                edge[: _WIDTH // 2]
                if np.median(image[row]) < np.median(image[int(y)])
                else edge[_WIDTH // 2 :]
            )
            ground = np.asarray(cv2.resize(half[rng.integers(len(half), size=(12, 20))], (_WIDTH, _HEIGHT)))
        else:
            aside = window.matrix + [[0, 0, 0], [0, 0, rng.choice([-1.25, 1.25]) * window.width]]  # noqa: RUF005
            ground = warp(photo, aside, (_WIDTH, _HEIGHT), mirror=True)
        decoy = rng.random() < 0.4
        gap = erase_disc(image, ground, (x, y), window.width, rng, decoy)
        if gap and not decoy:
            target, weight = maps
            distance = np.linalg.norm((_CELLS - gap[:2]) / np.maximum(gap[2:], STRIDE), axis=-1)
            weight[:, distance < 1.6] = 0
            _mark(target, weight, self._classes.index("missing_cap"), distance)

    def _scenery_sample(
        self, rng: np.random.Generator, plain: bool = False
    ) -> dict[str, NDArray[np.generic]]:
        """What a false detection shows: nothing to judge, and no fault."""
        photo = self._scenery.draw(rng)
        level = rng.random() < 0.5  # horizons, roofs and fences are what most resemble a string
        linear = rotation(rng.normal(0, 0.1 if level else 9)) * log_uniform(rng, 0.3, 3)
        shift = [_WIDTH / 2, _HEIGHT / 2] - linear @ (rng.uniform(0.1, 0.9, 2) * [photo.width, photo.height])
        cells = (_CELLS - shift) @ np.linalg.inv(linear).T
        weight = self._blank() + 1
        for a in photo.annotations:
            if a.label == INSULATOR:
                weight[:, ((cells > a.box[:2] - 8) & (cells < a.box[2:] + 8)).all(-1)] = 0
        image = recolour(warp(photo, np.c_[linear, shift], (_WIDTH, _HEIGHT), mirror=True), rng)
        if not plain and rng.random() < 0.3:
            (clutter.caption if rng.random() < 0.5 else clutter.stripes)(image, rng)
        return {"image": image, "target": self._blank(), "weight": weight}


def _finish(
    image: Image,
    string: Annotation,
    window: _Window,
    maps: tuple[NDArray[np.float32], NDArray[np.float32]],
    rng: np.random.Generator,
) -> dict[str, NDArray[np.generic]]:
    """Spoils the view, and teaches what can still be seen in it."""
    (target, weight), on_string = maps, _on_string(string, window)
    if rng.random() < 0.12:  # steel in front hides a disc, but is no fault
        before = image.copy()
        clutter.lattice(image, window.anchor + rng.normal(0, 40, 2), window.width, rng)
        hidden = cv2.resize(
            (image != before).any(2).astype(np.float32), target.shape[:0:-1], interpolation=cv2.INTER_AREA
        )
        if (hidden * target[:-1]).sum() > 0.3 * target[:-1].sum():
            image = before
    image, detail = _degrade(recolour(image, rng, any_hue=0.3), window, rng)
    if detail < _CLEAR_PX:
        weight *= max(detail - _HOPELESS_PX, 0) / (_CLEAR_PX - _HOPELESS_PX)
    target[-1] = on_string * (detail >= _CLEAR_PX and string.state != UNKNOWN)
    sure = 0.5 if string.state == UNKNOWN else float(detail >= _CLEAR_PX)
    weight[-1] = on_string * (1.0 if detail <= _HOPELESS_PX else sure)
    return {"image": image, "target": target, "weight": weight}


def _mark(
    target: NDArray[np.float32], weight: NDArray[np.float32], index: int, distance: NDArray[np.float64]
) -> None:
    """Marks a fault's core, unless the window holds only its rim. Distances are in the fault's radii."""
    if distance[1:-1, 1:-1].min() < 0.75:
        target[index, distance < 0.75] = weight[index, distance < 0.75] = 1


def _choose_window(string: Annotation, fault: Annotation | None, rng: np.random.Generator) -> _Window:
    assert string.axis is not None
    axis = string.axis.astype(np.float64)
    along = axis[-1, :2] - axis[0, :2]
    shares = (axis[:, :2] - axis[0, :2]) @ along / (along @ along)
    # The hardware at a string's ends looks most like a bare cap, so ends are shown often.
    share = float(rng.integers(2)) if rng.random() < 0.35 else rng.uniform(0.03, 0.97)
    if fault is not None:
        share = float(((fault.box[:2] + fault.box[2:]) / 2 - axis[0, :2]) @ along / (along @ along))
    x, y, detail = (float(np.interp(share, shares, column)) for column in axis.T)
    width = log_uniform(rng, 50, 96)
    shape = np.array([[log_uniform(rng, 0.75, 1.33), rng.normal(0, 0.1)], [0, 1]]) * rng.choice(
        [-1, 1], (2, 1)
    )
    linear = shape @ rotation(rng.normal(0, 0.045) - np.arctan2(along[1], along[0])) * width / detail
    anchor = np.array([_WIDTH * rng.uniform(0.28, 0.72), _HEIGHT / 2 + np.clip(rng.normal(0, 7), -18, 18)])
    return _Window(np.c_[linear, anchor - linear @ [x, y]], anchor, width, detail)


def _on_string(string: Annotation, window: _Window) -> NDArray[np.bool_]:
    assert string.axis is not None
    points = string.axis[:, :2] @ window.matrix[:, :2].T + window.matrix[:, 2]
    x, y = points[np.argsort(points[:, 0])].T
    middle = np.interp(_CELLS[..., 0], x, y, left=np.inf, right=np.inf)
    return np.asarray(np.abs(_CELLS[..., 1] - middle) < 0.4 * window.width)


def _degrade(image: Image, window: _Window, rng: np.random.Generator) -> tuple[Image, float]:
    """Distance, defocus or shake; and about how many pixels of real detail then cross the string."""
    detail, kind = window.detail, rng.random()
    if kind < 0.45:
        detail = min(detail, log_uniform(rng, 4, 8) if kind < 0.04 else log_uniform(rng, 12, 60))
        scale = min(detail / window.width, 1.0)
        small = np.asarray(
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8
        )
        small = compress(small, int(rng.integers(45, 95))) if rng.random() < 0.6 else small
        image = np.asarray(cv2.resize(small, (_WIDTH, _HEIGHT)))
    elif kind < 0.55:
        sigma = log_uniform(rng, 0.6, 9)
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))
        detail = min(detail, window.width / (2 * sigma))
    elif kind < 0.62:
        length = int(log_uniform(rng, 3, 40))
        line = np.zeros((length, length), np.float32)
        line[length // 2] = 1
        turn = cv2.getRotationMatrix2D((length / 2, length / 2), rng.uniform(-50, 50), 1)
        smear = np.asarray(cv2.warpAffine(line, turn, (length, length)))
        image = np.asarray(cv2.filter2D(image, -1, smear / smear.sum()))
        detail = min(detail, 2 * window.width / length)
    return image, detail
