"""One clock for a whole flight, from timestamps that restart and arrivals that bunch."""

_LEAST_STEP_S = 0.001
_JUMP_S = 0.5  # a timestamp that runs this far ahead of the arrivals has a new base
_MOST_BEHIND_S = 3.0
_PULL = 0.03  # of the difference from the computer's clock, per frame


class Clock:
    """Steps as the camera's timestamps do, and leans towards the computer's clock so as not to drift."""

    def __init__(self, arrived_at: float, stamp_s: float | None) -> None:
        self.time_s = 0.0
        self._origin = self._arrived_at = arrived_at
        self._stamp_s = stamp_s

    def at(self, moment: float) -> float:
        """The time of a perf_counter() reading since the last frame."""
        return max(self.time_s + moment - self._arrived_at, moment - self._origin)

    def tick(self, arrived_at: float, stamp_s: float | None, after_gap: bool) -> float:
        waited_s = arrived_at - self._arrived_at
        step_s = 0.0 if stamp_s is None or self._stamp_s is None else stamp_s - self._stamp_s
        if not 0 < step_s < max(waited_s, 0) + _JUMP_S:
            step_s = max(waited_s, _LEAST_STEP_S)
        behind_s = arrived_at - self._origin - self.time_s - step_s
        if after_gap or behind_s > _MOST_BEHIND_S:
            step_s = self.at(arrived_at) - self.time_s
        else:
            step_s += min(max(_PULL * behind_s, -step_s / 5), step_s)
        self.time_s += max(step_s, _LEAST_STEP_S)
        self._arrived_at, self._stamp_s = arrived_at, stamp_s
        return self.time_s
