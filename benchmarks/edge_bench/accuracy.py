"""Tracking and verdicts on flights over labelled photos, in each mode that can change them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from edge_bench.clips import Flight
from edge_bench.encoding import FPS
from edge_bench.inputs import Footage
from edge_bench.results import DEFAULT, EVERY_FRAME, OURS, Round, Timing
from edge_bench.rounds import Case, in_turn
from edge_bench.scoring import against_truth, agreement
from edge_bench.settings import Settings
from edge_bench.timing import time_run
from edge_runtime.records import FrameResult

_OPTIONS = (EVERY_FRAME, f"--detect-rate {FPS}", "--detect-rate 5")
_MODES = {DEFAULT: [], **{option: option.split() for option in _OPTIONS}}


def score(settings: Settings, flights: Sequence[Flight]) -> tuple[list[Timing], dict[str, dict[str, int]]]:
    """Each flight is a round. The counts are by mode, and `agreed_` ones compare it with the default run."""
    videos = [flight.kept_at(settings.work / f"flight-{flight.seed}.mp4") for flight in flights]
    runs: dict[str, list[list[FrameResult]]] = {mode: [] for mode in _MODES}

    def next_flight(mode: str) -> Round:
        number = len(runs[mode])
        taken, results = time_run(settings, Footage(videos[number], flights[number].size), _MODES[mode])
        runs[mode].append(results)
        return taken

    timings = in_turn(
        [Case(OURS, mode, "test flights", partial(next_flight, mode)) for mode in _MODES], len(flights)
    )
    if any(timing.failure for timing in timings):
        return timings, {}
    counts: dict[str, Counter[str]] = {mode: Counter() for mode in _MODES}
    for mode in _MODES:
        for flight, results, default in zip(flights, runs[mode], runs[DEFAULT], strict=True):
            counts[mode].update(against_truth(results, flight))
            counts[mode].update({f"agreed_{key}": n for key, n in agreement(default, results).items()})
    return timings, {mode: dict(count) for mode, count in counts.items()}
