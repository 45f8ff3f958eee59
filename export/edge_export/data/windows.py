"""Training crops for a model that judges a straightened string window by window."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_export.data.crops import TOO_FEW, dealt, gravest
from edge_export.data.strips import Strips
from edge_export.models.mrmsrn import STRIP_CELLS
from edge_runtime.datasets.labels import Sets
from edge_runtime.errors import DataError

_TRIES = 20


class Windows:
    """Makes what `Crops` makes, from the windows that `Strips` makes."""

    def __init__(self, sets: Sets, classes: Sequence[str], held_out: bool = False) -> None:
        self._classes = classes
        try:
            self._strips = Strips(
                {n: dealt(photos, classes, held_out) for n, photos in sets.items()}, classes
            )
        except DataError as error:
            raise DataError(TOO_FEW) from error

    def sample(self, rng: np.random.Generator, progress: float) -> dict[str, NDArray[np.generic]]:
        """A window has one label and no weight, so it is kept as often as that label is sure."""
        for _ in range(_TRIES):
            window = self._strips.sample(rng, progress)
            target, weight = (np.asarray(window[name][:-1], np.float32) for name in ("target", "weight"))
            if rng.random() < ((target * weight).max() if target.any() else weight.min()):
                break
        columns, rows = STRIP_CELLS
        around = (target.any(0) | (weight == 0).any(0)) & target.any()
        return {
            "image": window["image"],
            "label": gravest(np.flatnonzero(target.any((1, 2))).tolist(), self._classes),
            "near": np.asarray(around.reshape(rows, len(around) // rows, columns, -1).any((1, 3))),
        }
