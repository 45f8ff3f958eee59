"""Which tower the aircraft was at. docs/positions.md gives the reasons for the limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from edge_runtime.errors import TableError
from edge_runtime.position import Position
from edge_runtime.towers.tower import Tower

FAR_M = 100.0
_RIVAL_RATIO, _RIVAL_M = 1.5, 10.0  # a tower that is less than this much farther than the nearest rivals it
_MOST_CANDIDATES = 6
_AHEAD_DEG, _BEHIND_DEG = 30.0, 90.0
_STEEPEST_DEG = -60.0  # a camera that looks further down sees what is below it, whatever its bearing
_OVERHEAD_M = 12.0  # nearer than this, the error of a position can reverse the direction to a tower
_EQUATOR_M, _MEAN_RADIUS_M, _ECCENTRICITY_2 = 6_378_137.0, 6_371_008.8, 0.00669437999  # WGS 84
_EXACT_TREE = 4  # FLANN_INDEX_KDTREE_SINGLE
Floats = NDArray[np.float64]


class Candidate(Struct, frozen=True):
    tower: Tower
    distance_m: float


class Match(Struct, frozen=True):
    tower: Tower | None
    distance_m: float  # to that tower, or else to the nearest
    reason: Literal["far", "ambiguous"] | None = None  # why there is no tower
    candidates: tuple[Candidate, ...] = ()  # then the nearest, and its rivals if it is ambiguous


@dataclass(frozen=True, eq=False)
class Matches:
    """Of N positions. Towers are indexes into `Towers.towers`, and -1 is none."""

    tower: NDArray[np.intp]  # [N]
    distance_m: Floats  # [N] to that tower, or else to the nearest
    far: NDArray[np.bool_]  # [N]; a position that is not far and has no tower is ambiguous
    candidates: NDArray[np.intp]  # [N, K] the nearest, then its rivals unless it is far
    candidates_m: Floats  # [N, K]


class Towers:
    def __init__(self, towers: Sequence[Tower], far_m: float = FAR_M) -> None:
        if not towers:
            raise TableError("The tower list is empty. Give at least one tower.")
        if not 0 < far_m < math.inf:
            raise TableError(f"A tower's reach cannot be {far_m:g} m. Give a distance above 0.")
        self.towers, self.far_m = tuple(towers), far_m
        self._lat, self._lon = np.radians([[t.lat for t in towers], [t.lon for t in towers]])
        self._points = _in_space(self._lat, self._lon)
        # The tree holds float32, so it only shortlists. It borrows its array, which must outlive it.
        self._centre = self._points.mean(axis=0)
        self._rough = (self._points - self._centre).astype(np.float32)
        self._tree = cv2.flann.Index(self._rough, {"algorithm": _EXACT_TREE})

    def nearest(self, position: Position) -> Match:
        return self.nearest_each([position])[0]

    def nearest_each(self, positions: Sequence[Position]) -> list[Match]:
        found = self.along(
            [p.lat for p in positions], [p.lon for p in positions], [_bearing(p) for p in positions]
        )
        matches = []
        for at, (tower, distance_m) in enumerate(zip(found.tower, found.distance_m.tolist(), strict=True)):
            if tower >= 0:
                matches.append(Match(self.towers[tower], distance_m))
                continue
            pairs = zip(found.candidates[at].tolist(), found.candidates_m[at].tolist(), strict=True)
            candidates = tuple(Candidate(self.towers[index], metres) for index, metres in pairs if index >= 0)
            matches.append(Match(None, distance_m, "far" if found.far[at] else "ambiguous", candidates))
        return matches

    def along(self, lat: ArrayLike, lon: ArrayLike, bearing_deg: ArrayLike = math.nan) -> Matches:
        """A whole track at once: degrees [N], and the camera's bearing, NaN where it says nothing."""
        lat, lon = np.radians(lat), np.radians(lon)
        near, metres = self._shortlist(_in_space(lat, lon))
        far = metres[:, 0] > self.far_m
        rivals = metres < np.maximum(metres[:, :1] * _RIVAL_RATIO, metres[:, :1] + _RIVAL_M)
        rivals[far, 1:] = False

        east = ((self._lon[near] - lon[:, None] + np.pi) % (2 * np.pi) - np.pi) * np.cos(lat)[:, None]
        direction = np.degrees(np.arctan2(east, self._lat[near] - lat[:, None]))
        off_axis = np.abs((direction - np.reshape(bearing_deg, (-1, 1)) + 180) % 360 - 180)
        ahead = rivals & (off_axis <= _AHEAD_DEG) & (metres <= self.far_m)
        in_view = rivals & ~(off_axis > _BEHIND_DEG)
        settled = (in_view.sum(axis=1) == 1) & ahead.any(axis=1) & (metres[:, 0] >= _OVERHEAD_M)
        settled &= rivals.sum(axis=1) < _MOST_CANDIDATES  # or there may be more

        chosen = np.arange(len(near)), np.where(settled, ahead.argmax(axis=1), 0)
        tower = np.where(~far & (settled | (rivals.sum(axis=1) == 1)), near[chosen], -1)
        return Matches(tower, metres[chosen], far, np.where(rivals, near, -1), metres)

    def look_swapped(self, lat: ArrayLike, lon: ArrayLike) -> bool:
        """Whether a track passes no tower, but would if the list's latitudes were its longitudes."""
        return bool(self.along(lat, lon).far.all() and not self.along(lon, lat).far.all())

    def _shortlist(self, points: Floats) -> tuple[NDArray[np.intp], Floats]:
        """The nearest towers [N, K] and the metres to them over the ground, nearest first."""
        count = min(_MOST_CANDIDATES, len(self.towers))
        near: NDArray[np.intp] = np.empty((0, count), np.intp)
        if len(points):
            found, _ = self._tree.knnSearch((points - self._centre).astype(np.float32), count, params={})
            near = np.sort(found).astype(np.intp)  # so that ties go by the list's order
        chord = np.linalg.norm(self._points[near] - points[:, None], axis=2)
        order = np.argsort(chord, axis=1, kind="stable")
        metres = 2 * _MEAN_RADIUS_M * np.arcsin(np.minimum(chord / (2 * _MEAN_RADIUS_M), 1))
        return np.take_along_axis(near, order, 1), np.take_along_axis(metres, order, 1)


def _in_space(lat: Floats, lon: Floats) -> Floats:
    """Radians to metres from the Earth's centre [N, 3], where neither date line nor pole is special."""
    radius = _EQUATOR_M / np.sqrt(1 - _ECCENTRICITY_2 * np.sin(lat) ** 2)
    ring, height = radius * np.cos(lat), radius * (1 - _ECCENTRICITY_2) * np.sin(lat)
    return np.stack([ring * np.cos(lon), ring * np.sin(lon), height], axis=1)


def _bearing(position: Position) -> float:
    """Some aircraft count the gimbal's yaw from the nose, so the heading must bear it out."""
    yaw, pitch, heading = position.gimbal_yaw_deg, position.gimbal_pitch_deg, position.heading_deg
    if yaw is None or pitch is None or pitch < _STEEPEST_DEG:
        return math.nan
    return yaw if heading is None or abs((yaw - heading + 180) % 360 - 180) <= _AHEAD_DEG else math.nan
