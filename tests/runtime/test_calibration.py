import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.bundles.calibration import Calibration, fit_line
from edge_runtime.datasets.metrics import Curve


@pytest.mark.parametrize("line", [(2.5, -1.0), (0.6, 1.5), (1.0, 0.0)])
def test_a_fit_finds_the_line_that_made_the_outcomes(line):
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.02, 0.98, 6000)
    right = rng.random(6000) < Calibration({"a": line}, ["a"])(scores, 0)
    assert fit_line(scores, right) == pytest.approx(line, abs=0.15)


def test_too_few_examples_or_scores_that_mislead_give_no_line():
    scores = np.linspace(0.01, 0.99, 100)
    assert fit_line(scores, scores > 0.95) is None and fit_line(scores, scores < 0.5) is None


def test_a_perfect_split_gives_no_certainty():
    scores = np.r_[np.full(12, 0.1), np.full(12, 0.9)]
    assert Calibration({"a": fit_line(scores, scores > 0.5)}, ["a"])(0.9, 0) < 0.97


@given(st.floats(0.2, 5), st.floats(-3, 3), st.floats(0.01, 0.99))
def test_nothing_below_the_lowest_own_score_reaches_the_chance(slope, offset, chance):
    calibration = Calibration({"a": (slope, offset)}, ["a", "b"])
    lowest = calibration.lowest_own_score(chance)
    assert lowest < 2e-6 or calibration(lowest, [0, 1]).max() == pytest.approx(chance, abs=1e-4)


def test_the_error_is_the_gap_between_scores_and_their_hit_rate():
    outcomes = [(0.85, index < 6) for index in range(10)] + [(0.25, index < 1) for index in range(4)]
    assert Curve.of([*outcomes, (0.05, True)], 8).calibration_error == pytest.approx(2.5 / 14)
