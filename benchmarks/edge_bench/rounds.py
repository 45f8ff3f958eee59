"""Takes measurements in turn, so that a machine that warms up or gets busy slows them all alike."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from statistics import median

from msgspec.structs import replace

from edge_bench.results import Round, Timing
from edge_runtime.board import PowerMeter

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    name: str
    job: str
    source: str
    measure: Callable[[], Round]
    backend: str = ""  # as it was asked for; a round says which one ran


@dataclass
class _Progress:
    case: Case
    rounds: list[Round] = field(default_factory=list)
    spent_s: float = 0.0
    failure: str | None = None

    def advance(self) -> None:
        start = time.perf_counter()
        try:
            self.rounds.append(self.case.measure())
        except Exception as error:  # vendors' errors share no narrower base, and the other rows still count
            self.failure = reason(error)
        self.spent_s += time.perf_counter() - start

    def timing(self) -> Timing:
        case, rates = self.case, [it.fps for it in self.rounds]
        if self.failure:
            return Timing(case.name, case.job, case.source, case.backend, failure=self.failure)
        spread = round((max(rates) - min(rates)) / median(rates), 3) if len(rates) > 1 else None
        backend = self.rounds[0].backend
        return Timing(case.name, case.job, case.source, backend, round(median(rates), 3), spread, self.rounds)


def in_turn(cases: Sequence[Case], rounds: int, patience_s: float = math.inf) -> list[Timing]:
    """A case gets no further round once it has failed, or has taken `patience_s` in all."""
    progress = [_Progress(case) for case in cases]
    for number in range(1, rounds + 1):
        for item in progress:
            if item.failure is None and item.spent_s < patience_s:
                about = filter(None, (item.case.name, item.case.job, item.case.source, item.case.backend))
                _log.info("Round %d of %d: %s", number, rounds, ", ".join(about))
                item.advance()
    return [item.timing() for item in progress]


def metered(measure: Callable[[], Round]) -> Round:
    """With watts on a Jetson, for what does not count its own."""
    with closing(PowerMeter()) as meter:
        meter.start()
        taken = measure()
    power = meter.reading(taken.frames, taken.seconds)
    return replace(taken, watts=power.watts) if power else taken


def reason(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__
