"""Which frames the detector must see, and how closely."""

from enum import IntEnum

from edge_runtime.assets.camera import Motion, Similarity
from edge_runtime.frame import Frame

_NEW_VIEW = 0.12  # of the frame's width or height
_NEW_GROUND = 0.25
_SWEEP_EVERY = 10  # key periods
_SWEEP_AT_MOST_EVERY = 3


class Look(IntEnum):
    NONE = 0
    KEY = 1  # the whole view
    SWEEP = 2  # and its tiles, as for a photo


class _Drift:
    def __init__(self) -> None:
        self._moved = Similarity()

    def add(self, step: Similarity, frame: Frame) -> float:
        """How far the frame's corners have now moved, as a share of its sides."""
        width, height = frame.picture.size
        self._moved = step.after(self._moved)
        drifts = [self._moved(corner) - corner for corner in (0j, complex(width, height))]
        return max(max(abs(drift.real) / width, abs(drift.imag) / height) for drift in drifts)


class Schedule:
    """A key frame in each 1 / `rate` seconds of video, and at once when the view changes.

    Every tenth is a sweep, or every third while the view keeps changing.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._key = self._sweep = (-_SWEEP_EVERY, (0, (0, 0)))
        self._since_key, self._since_sweep = _Drift(), _Drift()

    def look(self, frame: Frame, motion: Motion) -> Look:
        period, view = now = int(frame.time_s * self._rate + 0.02), (motion.scene, frame.picture.size)
        since_key, since_sweep = (
            drift.add(motion.step, frame) for drift in (self._since_key, self._since_sweep)
        )
        if now == self._key and since_key <= _NEW_VIEW:
            return Look.NONE
        self._key, self._since_key = now, _Drift()
        changed = view != self._sweep[1] or since_sweep > _NEW_GROUND
        if period - self._sweep[0] < (_SWEEP_AT_MOST_EVERY if changed else _SWEEP_EVERY):
            return Look.KEY
        self._sweep, self._since_sweep = now, _Drift()
        return Look.SWEEP
