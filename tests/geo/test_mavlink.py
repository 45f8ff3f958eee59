import math
import struct
import sys

import pytest
from hypothesis import given

from edge_runtime.errors import TelemetryError
from edge_runtime.position import Position
from edge_runtime.telemetry import Locator
from edge_runtime.telemetry.autopilot import Autopilot
from edge_runtime.telemetry.tlog import log_timeline
from tests.geo import made

mav = pytest.importorskip("pymavlink.dialects.v20.ardupilotmega", reason="needs the mavlink extra")


def packet(message, system=1, component=1, version=2):
    sender = mav.MAVLink(None, system, component)
    if version == "signed":
        sender.signing.secret_key, sender.signing.sign_outgoing = bytes(32), True
    return message.pack(sender, force_mavlink1=version == 1)


def place(lat=47.0, time_s=0, heading=9000):
    return mav.MAVLink_global_position_int_message(
        time_s * 1000, round(lat * 1e7), 80_000_000, 500_000, 20_000, 0, 0, 0, heading
    )


def receiver(fix_type):
    return mav.MAVLink_gps_raw_int_message(0, fix_type, 0, 0, 0, 0, 0, 0, 0, 0)


def gimbal(pitch, yaw, flags):
    (cp, sp), (cy, sy) = (
        (math.cos(math.radians(a / 2)), math.sin(math.radians(a / 2))) for a in (pitch, yaw)
    )
    return mav.MAVLink_gimbal_device_attitude_status_message(
        0, 0, 0, flags, [cp * cy, -sp * sy, sp * cy, cp * sy], 0, 0, 0, 0
    )


def heard(*messages):
    autopilot = Autopilot()
    for message in messages:
        autopilot.hear(
            mav.MAVLink(None).decode(bytearray(message if isinstance(message, bytes) else packet(message)))
        )
    return autopilot.position


def log(seconds=20):
    """North by 0.0001 degrees a second, in every framing, with noise between the packets."""
    return b"".join(
        struct.pack(">Q", (1_700_000_000 + n) * 10**6)
        + packet(place(47 + n / 1e4, n), version=(1, 2, "signed")[n % 3])
        + b"\xfe\xfd" * (n % 2)
        for n in range(seconds)
    )


def test_units_and_an_unknown_heading():
    assert heard(place()) == Position(47, 8, 20, 500, 90)
    assert heard(place(heading=65535)).heading_deg is None


def test_only_the_vehicle_is_heard():
    tracker = packet(mav.MAVLink_heartbeat_message(5, 3, 0, 0, 0, 3), system=2)
    others = [packet(place(50), *source) for source in ((255, 190), (2, 1), (1, 191))]
    assert (
        heard(others[1], tracker, *others, place(), *others, packet(receiver(1), system=3), place()).lat == 47
    )
    assert heard(place(), *others).lat == 47


def test_a_lost_fix():
    assert heard(receiver(3), place(), receiver(1), place(time_s=1)) is None
    assert heard(receiver(0), place()) is None
    assert heard(receiver(3), place(), receiver(0), place(time_s=2))
    assert heard(receiver(3), place(), receiver(0), place(time_s=9)) is None


def test_gimbal_angles_become_bearings():
    status = mav.MAVLink_mount_status_message(0, 0, -1000, 0, 2000)
    for messages, expected in [
        ([gimbal(-30, 20, flags=0)], (-30, 110)),
        ([gimbal(-30, 20, flags=16)], (-30, 20)),
        ([gimbal(-30, 20, flags=16 | 32)], (-30, 110)),
        ([gimbal(-90, 20, flags=64), status], (-90, 20)),
        ([mav.MAVLink_mount_orientation_message(0, 0, -30, 20, 200)], (-30, 200)),
        ([mav.MAVLink_mount_orientation_message(0, 0, -30, 20, math.nan)], (-30, 110)),
        ([status], (-10, 110)),
        ([mav.MAVLink_mount_status_message(0, 0, 0, 0, 0)], (None, None)),
        ([status, place(time_s=0)], (-10, 110)),
        ([status, place(time_s=9)], (None, None)),
    ]:
        position = heard(
            place(), *(packet(m, component=154) if m is messages[0] else m for m in messages), place()
        )
        assert (position.gimbal_pitch_deg, position.gimbal_yaw_deg) == expected, messages


@pytest.fixture
def tlog(tmp_path):
    (path := tmp_path / "flight.tlog").write_bytes(log())
    return path


def test_a_log_needs_an_offset(tlog):
    with pytest.raises(TelemetryError, match=r"--telemetry-offset .*\(0 to 20\)"):
        Locator(tlog)


def test_videos_follow_the_first_by_the_cameras_clock(tlog, tmp_path):
    a, b, late = (made.video(tmp_path / f"{s}.mp4", after_noon_s=s) for s in (0, 10, 100))
    locator = Locator(tlog, 2.5)
    locator.align([[a], [b], [late]], [])
    assert [locator.video(path).at(1).lat for path in (a, b)] == [47.00035, 47.00135]
    assert "for 0% of this video" in locator.video(late).note
    with pytest.raises(TelemetryError, match="does not say when it was recorded"):
        locator.align([[a], [made.video(tmp_path / "undated.mp4")]], [])


def test_photos_without_gps_follow_the_first_photo(tlog, tmp_path):
    (first := tmp_path / "a.jpg").write_bytes(made.jpeg(clock="2024:05:06 12:00:00"))
    locator = Locator(tlog, 2)
    locator.align([], [first])
    assert locator.photo(first, made.jpeg(clock="2024:05:06 12:00:04.5")).lat == 47.00065
    assert locator.photo(first, made.jpeg()) is None
    assert (
        locator.photo(first, made.jpeg({1: "N", 2: (50,), 3: "E", 4: (8,)}, "2024:05:06 12:00:04")).lat == 50
    )


def test_bad_logs_and_a_missing_library_are_named(tlog, monkeypatch):
    with pytest.raises(TelemetryError, match="not a MAVLink log"):
        log_timeline(packet(place()))
    with pytest.raises(TelemetryError, match="no GLOBAL_POSITION_INT"):
        log_timeline(bytes(8) + packet(receiver(1)))
    monkeypatch.setitem(sys.modules, "pymavlink.dialects.v20", None)
    with pytest.raises(TelemetryError, match=r"\[mavlink\]"):
        Locator(tlog, 0)


@given(made.EDITS)
def test_damage_costs_only_the_packets_that_it_hits(edits):
    content = log()
    flight = log_timeline(content[:100] + made.damaged(content[100:], edits))
    assert {p.lat for p in flight.positions} <= {round(47 + n / 1e4, 7) for n in range(20)}
    assert len(flight.positions) >= 20 - 3 * len(edits)
