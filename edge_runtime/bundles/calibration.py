"""From a model's own scores to chances of being right (Platt, 1999)."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Line = tuple[float, float]  # slope and offset, on the logit of a score
_UNCHANGED = (1.0, 0.0)
_FEWEST = 10  # right answers, and wrong ones
_DOUBT = 1.0  # pulls a fit of few examples towards no change
_EDGE = 1e-6


class Calibration:
    def __init__(self, lines: Mapping[str, Line], classes: Sequence[str]) -> None:
        self._slopes, self._offsets = np.array([lines.get(name, _UNCHANGED) for name in classes]).T

    def __call__(self, scores: ArrayLike, labels: ArrayLike) -> NDArray[np.float32]:
        """`labels` index the classes, and are broadcast against the scores."""
        index = np.asarray(labels)
        return _sigmoid(self._slopes[index] * _logit(scores) + self._offsets[index]).astype(np.float32)

    def lowest_own_score(self, chance: float) -> float:
        """Below which no class reaches this chance."""
        return float(_sigmoid((_logit(chance) - self._offsets) / self._slopes).min())


def fit_line(scores: ArrayLike, right: ArrayLike) -> Line | None:
    """By logistic regression. None if there are too few examples, or the scores say nothing."""
    hits = np.asarray(right, bool)
    count = int(hits.sum())
    if min(count, len(hits) - count) < _FEWEST:
        return None
    targets = np.where(hits, (count + 1) / (count + 2), 1 / (len(hits) - count + 2))
    inputs, line = np.c_[_logit(scores), np.ones(len(hits))], np.zeros(2)
    for _ in range(50):
        chances = _sigmoid(inputs @ line)
        curvature = inputs.T * (chances * (1 - chances)) @ inputs + _DOUBT * np.eye(2)
        line -= np.linalg.solve(curvature, inputs.T @ (chances - targets) + _DOUBT * (line - _UNCHANGED))
    return (round(float(line[0]), 3), round(float(line[1]), 3)) if line[0] > 0.1 else None


def _logit(scores: ArrayLike) -> NDArray[np.float64]:
    within = np.clip(np.asarray(scores, np.float64), _EDGE, 1 - _EDGE)
    return np.asarray(np.log(within / (1 - within)))


def _sigmoid(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
