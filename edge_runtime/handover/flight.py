"""Where a run looked: what the report needs of detections.jsonl, in memory that does not grow with it."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edge_runtime.frame import Size
from edge_runtime.records import Asset

Point = tuple[float, float]  # lat, lon
_STEP_M = 2.0
_MOST_POINTS = 200_000
_METRES_PER_DEGREE = 111_195


class Fix(Struct, gc=False):
    lat: float
    lon: float


class Shot(Struct, gc=False):
    """A `FrameResult` without the parts that are slow to read."""

    source: str
    frame: int
    width: int
    height: int
    position: Fix | None = None


@dataclass(frozen=True)
class Stretch:
    """Frames in a row of one source and size, all with a position or all without."""

    first_frame: int
    size: Size
    between: list[Point] | None  # for those without: the last position before them and the first after


@dataclass
class Flight:
    frames: int = 0
    frames_placed: int = 0
    track: list[list[Point]] = field(default_factory=list)  # unbroken legs; a photo is a leg of one point
    stretches: dict[str, list[Stretch]] = field(default_factory=dict)

    def points(self) -> NDArray[np.float64]:
        """The whole track [N, 2]."""
        return np.array([point for leg in self.track for point in leg], np.float64).reshape(-1, 2)

    def stretch_of(self, asset: Asset) -> Stretch | None:
        stretches = self.stretches.get(asset.source, [])
        after = bisect_right(stretches, asset.frame, key=lambda stretch: stretch.first_frame)
        return stretches[after - 1] if after else None


def follow(shots: Iterable[Shot]) -> Flight:
    flight, step_m, points = Flight(), _STEP_M, 0
    last: Point | None = None
    gap: list[Point] | None = None
    before = None
    for shot in shots:
        fix, size = shot.position, (shot.width, shot.height)
        here = (fix.lat, fix.lon) if fix else None
        if here is None and gap is None:
            gap = [last] if last else []
        elif here and gap is not None:
            gap.append(here)
            gap = None
        begins = before != (before := (shot.source, size, here is None))
        if begins:
            flight.stretches.setdefault(shot.source, []).append(Stretch(shot.frame, size, gap))
        flight.frames += 1
        if here is None:
            continue
        flight.frames_placed, last = flight.frames_placed + 1, here
        if begins:
            flight.track.append([here])
        elif _metres(flight.track[-1][-1], here) >= step_m:
            flight.track[-1].append(here)
            if (points := points + 1) > _MOST_POINTS:
                flight.track, step_m, points = [leg[::2] for leg in flight.track], 2 * step_m, points // 2
    return flight


def _metres(a: Point, b: Point) -> float:
    """Rough: it only decides which points are kept."""
    return _METRES_PER_DEGREE * math.hypot(b[0] - a[0], (b[1] - a[1]) * math.cos(math.radians(a[0])))
