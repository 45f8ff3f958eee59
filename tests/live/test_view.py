"""Time, frozen pictures and blind intervals, on a clock that the tests turn."""

from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.frame import BGR_TO_RGB, Picture
from edge_runtime.live.clock import Clock
from edge_runtime.live.repeats import Repeats
from edge_runtime.live.view import Arrival, View
from edge_runtime.records import Blind
from edge_runtime.sources.planes import Orientation, to_picture
from tests.live.conftest import SMALL, moving, write_clip

IMAGES = moving(SMALL)


@given(st.lists(st.tuples(st.floats(0, 5), st.none() | st.floats(-1e5, 1e5), st.booleans()), max_size=30))
def test_time_rises_whatever_the_timestamps(frames):
    clock, now = Clock(0, None), 0
    for waited_s, stamp_s, after_gap in frames:
        before, now = clock.time_s, now + waited_s
        assert before < clock.tick(now, stamp_s, after_gap) < now + len(frames)


def test_frames_that_arrive_in_bunches_keep_their_spacing():
    clock = Clock(0, 7)
    times = [clock.tick(-(-index // 9) * 0.3, 7 + index / 30, False) for index in range(1, 300)]
    assert np.diff(times) == pytest.approx(1 / 30, abs=0.008)


@pytest.mark.parametrize("stamp", [lambda t: t * 1.001, lambda t: t % 10, lambda t: t + 9e4 * (t > 50)])
def test_time_keeps_to_the_computers_clock(stamp):
    clock = Clock(0, 0)
    times = np.arange(1, 9000) / 30
    assert [clock.tick(t, stamp(t), False) for t in times] == pytest.approx(times, abs=0.05)


@pytest.mark.parametrize(
    ("moves", "noise", "frozen"), [(True, 0, True), (True, 1.0, False), (False, 0, False)]
)
def test_only_a_repeated_picture_counts_as_frozen(tmp_path, moves, noise, frozen):
    rng, shape = np.random.default_rng(0), IMAGES[0].shape
    still = [np.clip(IMAGES[11] + rng.normal(0, noise, shape), 0, 255).astype(np.uint8) for _ in range(120)]
    path = write_clip(tmp_path / "clip.mp4", IMAGES[:12] * moves + still + IMAGES[:1], options={"qp": "30"})
    repeats = Repeats()
    with av.open(path) as container:
        since = [
            repeats.frozen_since(to_picture(frame, Orientation()), frame.key_frame, frame.time)
            for frame in container.decode()
        ]
    assert since[-2] == (pytest.approx(0.4, abs=0.21) if frozen else None)
    assert since[-1] is None and set(since[:60]) == {None}


@pytest.fixture
def scene(monkeypatch):
    clock = SimpleNamespace(now=100.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("edge_runtime.live.view.time", clock)
    view = View("camera")

    def after(seconds, image=None, take=True):
        clock.now += seconds
        if image is not None:
            view.show(Arrival(Picture([IMAGES[image]], BGR_TO_RGB), clock.now, None, True, "software"))
        return view.take(0) if take else None

    return view, after


def test_only_the_newest_frame_is_given_and_the_others_are_counted(scene):
    view, after = scene
    after(0.1, 0, take=False)
    first = after(0.1, 1)
    after(0.1, 2, take=False)
    view.drop(2)
    newest = after(0.1, 3)
    assert (first.index, first.time_s, newest.index, view.dropped) == (0, 0, 4, 3)
    assert newest.picture.planes[0] is IMAGES[3] and after(0.1) is None


def test_blind_intervals_are_recorded_and_logged_once(scene, caplog):
    view, after = scene
    assert after(2) is None and view.seeing
    view.lose("refused")
    view.lose("refused again")
    after(3, 0), after(0.25, 1), after(1.25), after(0.25)
    assert not view.seeing
    assert view.blind == [Blind(-5, 0, "refused"), Blind(0.25, 1.75, "no pictures arrive")]
    assert after(0.25, 2).time_s == view.blind[1].end_s == 2 and view.seeing
    assert caplog.text.count("No picture from") == 2


def test_a_frozen_picture_is_blind_from_its_start(scene):
    view, after = scene
    given = [after(0.5, image) is not None for image in (0, 9, 9, 9, 9, 9, 9, 20)]
    assert given == [True] * 5 + [False] * 2 + [True]
    assert view.blind == [Blind(0.5, 3.5, "the picture is frozen")]


def test_a_slow_camera_is_not_blind_between_its_frames(scene):
    view, after = scene
    for image in range(9):
        after(1 + image % 2 / 10, image)
    assert view.blind == []


def test_closing_while_blind_ends_the_interval_and_does_not_pass_for_a_return(scene):
    view, after = scene
    after(0, 0), after(2)
    view.close()
    after(5)
    assert not view.seeing and [(gap.start_s, gap.end_s) for gap in view.blind] == [(0, 2)]
