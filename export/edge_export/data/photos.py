"""Training photos in memory, and the changes of look that every model trains under."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.frame import GREY, Image
from edge_runtime.processor import cores

_T = TypeVar("_T")
_LARGEST = 2048  # longest side kept in memory
_MOST_PHOTOS = 1300


class Pool(Generic[_T]):
    """Draws from several sets by the square root of their sizes, so that no source drowns the rest."""

    def __init__(self, sets: Mapping[str, Sequence[_T]], size: Callable[[_T], float] = lambda _: 1.0) -> None:
        self._sets = [items for items in sets.values() if items]
        weights = np.sqrt([sum(map(size, items)) for items in self._sets])
        self._chances = weights / weights.sum()

    def __bool__(self) -> bool:
        return bool(self._sets)

    def draw(self, rng: np.random.Generator) -> _T:
        items = self._sets[rng.choice(len(self._sets), p=self._chances)]
        return items[int(rng.integers(len(items)))]


def preload(photos: Iterable[LabelledPhoto]) -> None:
    """Decodes on every core before the loader forks, so that its workers share one copy."""
    with ThreadPoolExecutor(cores()) as threads:
        list(threads.map(_halvings, islice(photos, _MOST_PHOTOS)))


@lru_cache(maxsize=_MOST_PHOTOS)
def _halvings(photo: LabelledPhoto) -> list[Image]:
    levels = [photo.read().scaled((photo.width, photo.height))]
    while min(levels[-1].shape[:2]) >= 16:
        levels.append(np.asarray(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))
    return [level for level in levels[:-1] if max(level.shape) <= _LARGEST] + levels[-1:]


def warp(
    photo: LabelledPhoto, matrix: NDArray[np.float64], size: tuple[int, int], mirror: bool = False
) -> Image:
    """The photo through an affine matrix [2, 3], without aliasing. Its outside is grey, or mirrored."""
    scale = np.sqrt(abs(np.linalg.det(matrix[:, :2])))
    levels = _halvings(photo)
    image = next((i for i in reversed(levels) if i.shape[1] >= 0.9 * scale * photo.width), levels[0])
    linear = matrix[:, :2] * [photo.width / image.shape[1], photo.height / image.shape[0]]
    shift = matrix[:, 2] + linear.sum(1) / 2 - 0.5  # labels count from pixel edges, OpenCV from centres
    border = cv2.BORDER_REFLECT if mirror else cv2.BORDER_CONSTANT
    return np.asarray(
        cv2.warpAffine(image, np.c_[linear, shift], size, borderMode=border, borderValue=(GREY,) * 3)
    )


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def rotation(angle: float) -> NDArray[np.float64]:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def recolour(image: Image, rng: np.random.Generator, any_hue: float = 0.25) -> Image:
    """Another light, camera and, with chance `any_hue`, another colour of glaze or glass."""
    turn = rng.uniform(-np.pi, np.pi) if rng.random() < any_hue else rng.normal(0, 0.15)
    grey = np.full((3, 3), 1 / 3)
    cross = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
    chroma = np.cos(turn) * (np.eye(3) - grey) + np.sin(turn) * cross
    saturation = log_uniform(rng, 0.5, 1.6) if rng.random() < 0.9 else 0.1
    contrast = log_uniform(rng, 0.65, 1.45)
    balance = rng.normal(1, 0.04, (3, 1))
    offset = 120 * (1 - contrast) + rng.normal(0, 18)
    mixed = cv2.transform(image, np.c_[(grey + saturation * chroma) * contrast * balance, np.full(3, offset)])
    curve = 255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.75, 1.35)
    return np.asarray(cv2.LUT(mixed, curve.astype(np.uint8)))


def compress(image: Image, quality: int) -> Image:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
