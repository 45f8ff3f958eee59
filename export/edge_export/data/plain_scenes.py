"""Training scenes for the published detectors."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edge_export.data.photos import log_uniform
from edge_export.data.scenes import CELL, MOST_OBJECTS, Scenes, _Scene
from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.frame import Size


class PlainScenes(Scenes):
    """One photo, about as long as the input, with nothing pasted in: the papers only move and recolour."""

    def __init__(
        self, sets: Mapping[str, Sequence[LabelledPhoto]], classes: Sequence[str], size: Size
    ) -> None:
        super().__init__(sets, classes)
        self._input = size

    def sample(self, rng: np.random.Generator, progress: float) -> dict[str, NDArray[np.generic]]:
        width, height = self._input
        cells = (len(self._classes), height // CELL, width // CELL)
        scene = _Scene(np.empty((height, width, 3), np.uint8), np.ones(cells, np.float32))
        self._place(scene, (0, 0, width, height), max(width, height) * log_uniform(rng, 0.7, 1.6), rng)
        objects = np.full((MOST_OBJECTS, 7), -1, np.float32)
        objects[: len(scene.objects)] = np.reshape(scene.objects[:MOST_OBJECTS], (-1, 7))
        return {"image": scene.image, "background": scene.background, "objects": objects}
