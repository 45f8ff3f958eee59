"""Each asset's tower; and where it has none, the towers that it may belong to."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from edge_runtime.handover.flight import Flight
from edge_runtime.position import Position
from edge_runtime.records import Asset
from edge_runtime.towers import Match, Tower, Towers

_ZOOM = 3  # a zoom lens shows a tower from this many times the distance at which an asset is tied to it


class Place(Struct, frozen=True):
    tower: Tower | None = None
    distance_m: float | None = None  # from the aircraft to that tower
    reason: Literal["far", "ambiguous", "no_position"] | None = None  # why there is none
    near: tuple[Tower, ...] = ()


def place(assets: Sequence[Asset], towers: Towers | None, flight: Flight) -> list[Place]:
    if towers is None:
        return [Place()] * len(assets)
    reach_m = _ZOOM * towers.far_m
    standpoints = [[asset.position] if asset.position else _around(asset, flight) for asset in assets]
    matches = iter(towers.nearest_each([position for some in standpoints for position in some]))
    places = []
    for asset, some in zip(assets, standpoints, strict=True):
        found = [next(matches) for _ in some]
        if asset.position and found[0].tower:
            places.append(Place(found[0].tower, round(found[0].distance_m, 1)))
            continue
        near = dict.fromkeys(tower for match in found for tower in _within(match, reach_m))
        places.append(Place(None, None, found[0].reason if asset.position else "no_position", tuple(near)))
    return places


def _around(asset: Asset, flight: Flight) -> list[Position]:
    """Where the aircraft lost its fix, and where it found it again."""
    stretch = flight.stretch_of(asset)
    return [Position(lat, lon, None) for lat, lon in (stretch and stretch.between) or []]


def _within(match: Match, reach_m: float) -> list[Tower]:
    return [match.tower] if match.tower else [c.tower for c in match.candidates if c.distance_m <= reach_m]


def title(tower: Tower) -> str:
    return f"{tower.name} ({tower.line})" if tower.line else tower.name


def why_no_tower(place: Place) -> str | None:
    names = " or ".join(map(title, place.near))
    match place.reason:
        case "ambiguous":
            return f"Ambiguous: {names}"
        case "far":
            return f"Too far; the nearest is {names}" if names else "Far from every tower"
        case "no_position":
            return f"No position; perhaps {names}" if names else "No position"
    return None
