import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.position import Position
from edge_runtime.telemetry import Locator
from edge_runtime.towers import Tower, Towers

METRE = 1 / 111_319.5  # of longitude on the equator
WEST, EAST = Tower("west", 0, 10), Tower("east", 0, 10 + 100 * METRE)


def at(east_m, yaw=None, pitch=-10.0, heading=None):
    return Position(0, 10 + east_m * METRE, 30, None, heading, pitch, yaw)


def test_near_far_and_ambiguous():
    near, far, between = Towers([WEST, EAST]).nearest_each([at(30), at(-150), at(55)])
    assert (near.tower, near.distance_m, near.reason) == (WEST, pytest.approx(30, abs=0.01), None)
    assert (far.tower, far.reason, round(far.distance_m)) == (None, "far", 150)
    assert [candidate.tower for candidate in far.candidates] == [WEST]
    assert (between.tower, between.reason) == (None, "ambiguous")
    assert [(c.tower, round(c.distance_m)) for c in between.candidates] == [(EAST, 45), (WEST, 55)]
    assert Towers([WEST], far_m=200).nearest(at(-150)).tower == WEST
    assert Towers([WEST]).nearest_each([]) == []


def test_towers_closer_together_than_a_position_is_good_are_ambiguous():
    assert Towers([WEST, Tower("twin", 0, 10 + 6 * METRE)]).nearest(at(0, yaw=90)).reason == "ambiguous"


def test_a_bearing_settles_only_what_is_ambiguous_and_only_clearly():
    towers = Towers([WEST, EAST])
    settled = towers.nearest(at(55, yaw=280, heading=275))
    assert (settled.tower, round(settled.distance_m)) == (WEST, 55)
    assert towers.nearest(at(20, yaw=90)).tower == WEST
    for doubtful in (at(55, yaw=0), at(55, yaw=270, pitch=-85), at(55, yaw=270, heading=100)):
        assert towers.nearest(doubtful).reason == "ambiguous"


def test_the_date_line():
    match = Towers([Tower("a", 0, 179.9999), Tower("b", 0, -179.99)]).nearest(Position(0, -179.9999, None))
    assert (match.tower.name, round(match.distance_m)) == ("a", 22)


def test_swapped_columns_show_beside_a_track():
    towers = Towers([Tower("a", 8.2, 47.1)])
    assert towers.look_swapped([47.1], [8.2])
    assert not towers.look_swapped([8.2], [47.1]) and not towers.look_swapped([50.0], [8.2])


@given(st.floats(-89.9, 89.9), st.floats(-180, 180), st.integers(1, 200))
def test_the_nearest_is_that_of_a_plain_search(lat, lon, count):
    places = np.random.default_rng(count).uniform(-0.01, 0.01, (count + 20, 2)) + np.array([lat, lon])
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    found = Towers([Tower("t", *place) for place in places[20:]]).along(*places[:20].T)
    a, b = np.radians(places[:20, None]), np.radians(places[None, 20:])
    halves = np.sin((a - b) / 2) ** 2
    metres = (
        2
        * 6_371_000
        * np.arcsin(np.sqrt(halves[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * halves[..., 1]))
    )
    assert found.distance_m == pytest.approx(metres.min(axis=1), rel=0.006)  # the Earth is not a sphere


def test_a_real_flight_round_a_tower(shared):
    photos = sorted((shared / "data/field/images").iterdir())
    track = [Locator().photo(path, path.read_bytes()) for path in photos]
    lat, lon = np.mean([(p.lat, p.lon) for p in track], axis=0)
    line = [Tower(str(n), lat + n * 250 * METRE, lon) for n in (-1, 0, 1)]
    assert {match.tower for match in Towers(line).nearest_each(track)} == {line[1]}
