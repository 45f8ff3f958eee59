"""Files from real aircraft give the values that were read from them by other means."""

import json

import pytest

from edge_runtime.errors import TelemetryError
from edge_runtime.telemetry import Locator
from edge_runtime.telemetry.cues import cue_position
from edge_runtime.telemetry.subtitles import split_cues


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "samples/expected.json").read_text())


def assert_as_stated(position, stated, name):
    if stated["lat"] is None:
        assert position is None, name
        return
    assert (position.lat, position.lon) == pytest.approx((stated["lat"], stated["lon"]), abs=1e-7), name
    yaw = stated.get("gimbal_yaw")
    found = position.rel_alt_m, position.gimbal_pitch_deg, position.gimbal_yaw_deg
    assert found == pytest.approx(
        (stated["rel_alt_m"], stated.get("gimbal_pitch"), yaw and yaw % 360), abs=1e-3
    ), name
    if (height := stated.get("abs_alt_m", stated.get("gps_alt_m"))) is not None:
        assert position.abs_alt_m == pytest.approx(height, abs=1e-3), name


def test_subtitles(shared, expected):
    for name, stated in expected["srt"].items():
        path = shared / "samples/srt" / name
        if not stated["cues_with_position"] or stated["first"]["start_s"] is None:
            with pytest.raises(TelemetryError, match=r"no subtitles|no position|no times"):
                Locator(path)
            continue
        cues, timeline = split_cues(path.read_bytes()), Locator(path).video("rtsp://camera")
        assert len(cues) == stated["cues"], name
        assert sum(cue_position(cue.text) is not None for cue in cues) == stated["cues_with_position"], name
        for end in {"first", "last", "first_with_position", "last_with_position"} & set(stated):
            assert_as_stated(timeline.at(stated[end]["start_s"]), stated[end], name)


def test_photos(shared, expected):
    for name, stated in expected["photos"].items():
        path = shared / "samples/photos" / name
        assert_as_stated(Locator().photo(path, path.read_bytes()), stated, name)


def test_logs(shared, expected):
    pytest.importorskip("pymavlink", reason="needs the mavlink extra")
    for name, stated in expected["tlog"].items():
        path = shared / "samples/tlog" / name
        timeline = Locator(path, 0).video("rtsp://camera")
        assert len(timeline.positions) == stated["global_position_int"], name
        assert timeline.positions.count(None) == stated["without_fix"], name
        assert max(p.rel_alt_m for p in timeline.positions if p) <= stated["max_rel_alt_m"], name
        began_s = int.from_bytes(path.read_bytes()[:8], "big") / 1e6
        for end in (stated["first_with_fix"], stated["last"]):
            position = timeline.at(end["log_unix_s"] - began_s)
            found = position.lat, position.lon, position.rel_alt_m, position.heading_deg
            assert found == (end["lat"], end["lon"], end["rel_alt_m"], end["heading"]), name


def test_only_one_sample_video_has_positions(shared, expected):
    pytest.importorskip("av", reason="needs PyAV")
    for name in expected["video"]:
        timeline = Locator().video(shared / "samples/video" / name)
        assert timeline.note is None
        if name == "made_embedded_dji_subtitles.mov":
            assert_as_stated(timeline.at(0), expected["srt"]["phantom4rtk.SRT"]["first"], name)
            assert timeline.at(5.9) and not timeline.at(6.1)
        else:
            assert timeline.at(0.5) is None
