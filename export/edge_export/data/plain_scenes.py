"""Training scenes for the published detectors."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edge_export.data.photos import log_uniform
from edge_export.data.scene import Scene
from edge_export.data.scenes import Scenes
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
        scene = Scene(self._input, self._classes)
        self._place(scene, scene.rect, max(self._input) * log_uniform(rng, 0.7, 1.6), rng)
        return scene.sample()
