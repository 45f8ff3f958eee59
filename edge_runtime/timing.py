"""Where a run's time goes, in constant memory."""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

_STEP = 1.01  # each bin of the latency histogram is 1% wider than the last


class Stopwatch:
    """Adds up seconds by stage, from any thread."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._lock = threading.Lock()

    def add(self, stage: str, seconds: float) -> None:
        with self._lock:
            self.seconds[stage] += seconds

    @contextmanager
    def stage(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.add(stage, time.perf_counter() - start)


class Latencies:
    def __init__(self) -> None:
        self._bins: Counter[int] = Counter()

    def add(self, latency_ms: float) -> None:
        self._bins[round(math.log(max(latency_ms, 1e-3), _STEP))] += 1

    def include(self, other: "Latencies") -> None:
        self._bins += other._bins

    def percentile(self, percent: float) -> float:
        bins = dict(self._bins)  # another thread may be adding
        remaining = sum(bins.values()) * percent / 100
        for index in sorted(bins):
            remaining -= bins[index]
            if remaining <= 0:
                return round(_STEP**index, 2)
        return 0.0
