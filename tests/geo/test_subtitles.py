import pickle

import pytest
from hypothesis import given

from edge_runtime.errors import TelemetryError
from edge_runtime.position import Position
from edge_runtime.telemetry import Locator, Timeline
from edge_runtime.telemetry.cues import cue_position
from edge_runtime.telemetry.subtitles import split_cues, subtitle_timeline
from tests.geo import made
from tests.geo.made import cue, srt

CLIMB = [cue(47.0), cue(47.0001), cue(47.0002)]
DIALECTS = {
    "HOME(8.1,47.1) 2017.08.05 14:11:51\nGPS(8.2,47.2,16) BAROMETER:1.9": Position(47.2, 8.2, 1.9),
    "HOME(8.1,47.1)\nGPS(8.2,47.2,16) Hb:1.9 Hs:3.0": Position(47.2, 8.2, 1.9),
    "GPS(47.2,8.2,0.0M) BAROMETER:0.3M": Position(47.2, 8.2, 0.3),
    "F/2.8, GPS (8.2, 47.2, 23), D 5.90m, H 100.00ft, H.S 3.00m/s": Position(47.2, 8.2, 30.48),
    "RTK (8.2, 47.2, 15), H 5m, F.PRY (2°, -7°, 110°), G.PRY (-24°, 0°, -90°)": Position(
        47.2, 8.2, 5, None, 110, -24, 270
    ),
    "HOME(W: 97.2, N: 32.6)\nGPS(W: 97.1, S: 32.5, 174.21m)": Position(-32.5, -97.1, None, 174.21),
    "[latitude : 47.2] [longtitude : 8.2] [altitude: 9] [Drone: Yaw:-146.0, Pitch:-0.6]": Position(
        47.2, 8.2, None, None, 214
    ),
    "[latitude: 47.2] [longitude: 8.2]\n\n0\n[gb_yaw: -30.0 gb_pitch: -29.9]": Position(
        47.2, 8.2, None, None, None, -29.9, 330
    ),
    "Lat:47.2 Lon:8.2": Position(47.2, 8.2, None),
    "GPS(39.9,116.4,69.9)": Position(39.9, 116.4, None),
    "GPS(47.2,8.2,69.9)": None,
    "HOME(8.1,47.1)\nGPS(N/A,N/A,3) BAROMETER:1.9": None,
    "HOME(8.1,47.1)\nGPS(8.2,47.": None,
    "[latitude: 47.2] [longitude: 8.2\n": None,
    "[latitude: 47.2] [longitude: 8.": None,
    "[latitude: 0.000000] [longitude: 0.000000] [rel_alt: 0.4]": None,
    "[latitude: 180.0] [longitude: 180.0]": None,
}


def timeline(text):
    return subtitle_timeline(split_cues(text.encode()))


def lats(timeline, *times_s):
    return [(position := timeline.at(time_s)) and position.lat for time_s in times_s]


def test_dialects():
    assert {text: cue_position(text) for text in DIALECTS} == DIALECTS


def test_files_as_editors_save_them():
    text = srt(CLIMB)
    forms = [text.replace("\n", "\r\n").encode("utf-16"), text.replace(",", ".").encode("utf-8-sig")]
    forms.append(
        "".join(
            f"Dialogue: 0,0:00:0{n}.00,0:00:0{n + 1}.00,,GPS(E: 8, N: 47.000{n})\n" for n in range(3)
        ).encode()
    )
    for content in forms:
        assert lats(subtitle_timeline(split_cues(content)), 0, 1, 2) == [47, 47.0001, 47.0002]


def test_positions_are_interpolated_but_not_over_a_lost_fix_or_past_the_ends():
    flight = timeline(srt([cue(47.0), cue(47.0001), cue(0, 0), cue(47.0003)]))
    assert lats(flight, -0.1, 0.5, 1.9, 2.0, 2.9, 3.9, 4.0) == [
        None,
        47.00005,
        47.0001,
        None,
        None,
        47.0003,
        None,
    ]


def test_gaps_and_jumps_are_not_bridged():
    a, b, far = Position(47, 8, 0), Position(47.0001, 8, 0), Position(48, 8, 0)
    assert lats(Timeline([0, 10, 11], [1, 11, 12], [a, b, far]), 0.5, 5, 10.5) == [47, None, 47.0001]


def test_angles_take_the_short_way():
    ends = [Position(1, 179.99995, 0, None, 350), Position(1, -179.99985, 10, None, 30)]
    assert Timeline([0, 1], [1, 2], ends).at(0.5) == Position(1, -179.99995, 5, None, 10)


def test_a_stray_time_costs_one_cue_and_a_second_flight_is_not_mixed_in():
    steady = srt([cue(47.0)] * 8)
    assert lats(timeline(steady.replace("00:00:02,000 -->", "07:00:02,000 -->")), 2.5, 7.5) == [47, 47]
    assert lats(timeline(steady + srt([cue(50.0)] * 20)), 2.5, 12) == [47, None]


@pytest.mark.parametrize("name", ["Flight.SRT", "fLIGHT.sRt", "Flight.MP4.srt"])
def test_subtitles_beside_a_video_come_before_its_track(tmp_path, name):
    path = made.video(tmp_path / "Flight.MP4", cues=[cue(50.0)] * 3)
    (tmp_path / name).write_text(srt(CLIMB))
    found = Locator().video(path)
    assert (lats(found, 1), found.note) == ([47.0001], None)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_track_is_timed_from_the_first_frame(tmp_path, name):
    found = Locator().video(made.video(tmp_path / name, cues=CLIMB, first_s=2))
    assert lats(found, 0, 1, 2.5, 3.5) == [47, 47.0001, 47.0002, None]
    ordinary = Locator().video(made.video(tmp_path / name, cues=["Hello"]))
    assert (ordinary.at(0), ordinary.note) == (None, None)


def test_bad_subtitles_are_a_note_when_found_and_an_error_when_given(tmp_path):
    path, beside = made.video(tmp_path / "a.mp4", seconds=10), tmp_path / "a.srt"
    for text, words in [
        ("", "no subtitles"),
        (srt(["Hello"]), "ordinary subtitles"),
        (srt([cue(0, 0)]), "no GPS fix"),
        (cue(47.0), "no times"),
    ]:
        beside.write_text(text)
        found = Locator().video(path)
        assert found.at(0) is None and found.note.startswith("a.srt: ") and words in found.note
        with pytest.raises(TelemetryError, match=words):
            Locator(beside)
    beside.write_text(srt(CLIMB))
    assert "for 30% of this video" in Locator().video(path).note


def test_given_subtitles_fit_one_recording(tmp_path):
    (given := tmp_path / "given.srt").write_text(srt(CLIMB))
    a, b = (made.video(tmp_path / name, seconds=1) for name in ("a.mp4", "b.mp4"))
    locator = Locator(given, 1.0)
    for videos, photos in [([[a], [b]], []), ([], [tmp_path / "a.jpg"])]:
        with pytest.raises(TelemetryError, match="subtitles of one video"):
            locator.align(videos, photos)
    locator.align([[a, b]], [])
    locator = pickle.loads(pickle.dumps(locator))
    assert lats(locator.video(a), 0) + lats(locator.video(b), 0) == [47.0001, 47.0002]


@given(made.EDITS)
def test_damaged_subtitles_give_positions_or_a_message(edits):
    try:
        flight = subtitle_timeline(split_cues(made.damaged(srt(DIALECTS).encode(), edits)))
    except TelemetryError:
        return
    assert list(flight.starts_s) == sorted(flight.starts_s)
    assert all(lat is None or abs(lat) <= 90 for lat in lats(flight, *(n / 2 for n in range(40))))
