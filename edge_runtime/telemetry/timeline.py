"""Positions over time."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from edge_runtime.position import Position
from edge_runtime.telemetry.fixes import fix

_LONGEST_GAP_S = 3.0  # between samples that are joined by a straight line
_LONGEST_HOLD_S = 60.0  # a cue that claims more has a damaged end
_SAME_S = 0.002  # subtitles cut their times to milliseconds
_FASTEST_M_S, _STEP_M = 60.0, 20.0  # a longer move is a glitch or a cut; the step allows for 4 decimals
_DEGREE_M = 111_200.0


@dataclass(frozen=True)
class Timeline:
    starts_s: Sequence[float] = ()  # ascending, on the telemetry's clock
    ends_s: Sequence[float] = ()  # until when a sample holds, if it cannot be joined to the next
    positions: Sequence[Position | None] = ()  # None where there was no fix
    offset_s: float = 0.0  # the first frame's time on that clock
    note: str | None = None  # for the user: why positions are missing

    def at(self, time_s: float) -> Position | None:
        """`time_s` counts from the first frame."""
        now = time_s + self.offset_s
        index = bisect_right(self.starts_s, now + _SAME_S) - 1
        if index < 0 or (before := self.positions[index]) is None:
            return None
        if (since := now - self.starts_s[index]) < _SAME_S:
            return before
        if index + 1 < len(self.starts_s):
            gap = self.starts_s[index + 1] - self.starts_s[index]
            after = self.positions[index + 1] if gap <= _LONGEST_GAP_S else None
            if after and _metres(before, after) <= _STEP_M + _FASTEST_M_S * gap:
                return _between(before, after, since / gap)
        return before if now < self.ends_s[index] else None

    def share_known(self, length_s: float) -> float:
        """Of a video's length, roughly."""
        return sum(self.at((step + 0.5) * length_s / 100) is not None for step in range(100)) / 100


def in_order(starts_s: Sequence[float]) -> list[int]:
    """The samples to keep. One stray time is dropped. Where the clock restarts, another flight begins."""
    kept: list[int] = []
    latest, last = -math.inf, len(starts_s) - 1
    for index, start in enumerate(starts_s):
        following = starts_s[min(index + 1, last)]
        if start >= latest:
            if not latest < following < start - _LONGEST_GAP_S:
                kept.append(index)
                latest = start
        elif max(start, following) < latest - _LONGEST_GAP_S:
            break
    return kept


def ends_of(starts_s: Sequence[float], lengths_s: Sequence[float]) -> list[float]:
    """A sample without a length holds for as long as samples are usually apart."""
    steps = [later - start for start, later in pairwise(starts_s[:200]) if later > start]
    usual = min(median(steps or [1.0]), 1.0)
    return [
        start + (length if 0 < length <= _LONGEST_HOLD_S else usual)
        for start, length in zip(starts_s, lengths_s, strict=True)
    ]


def _turn(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def _metres(a: Position, b: Position) -> float:
    return _DEGREE_M * math.hypot(b.lat - a.lat, _turn(b.lon - a.lon) * math.cos(math.radians(a.lat)))


def _between(a: Position, b: Position, share: float) -> Position | None:
    def mixed(first: float | None, second: float | None, wraps: bool = False) -> float:
        if first is None or second is None:
            return math.nan if first is None else first
        return first + share * (_turn(second - first) if wraps else second - first)

    return fix(
        mixed(a.lat, b.lat),
        _turn(mixed(a.lon, b.lon, wraps=True)),
        mixed(a.rel_alt_m, b.rel_alt_m),
        mixed(a.abs_alt_m, b.abs_alt_m),
        mixed(a.heading_deg, b.heading_deg, wraps=True),
        mixed(a.gimbal_pitch_deg, b.gimbal_pitch_deg),
        mixed(a.gimbal_yaw_deg, b.gimbal_yaw_deg, wraps=True),
    )
