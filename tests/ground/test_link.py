import json
import os
import socket
import sys
import threading
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime import doctor
from edge_runtime.errors import TelemetryError
from edge_runtime.ground import link as links
from edge_runtime.ground.link import Link
from edge_runtime.ground.wires import opener
from edge_runtime.position import Position
from tests.ground.autopilot import FarEnd, bound, free_port, mavlink
from tests.ground.parts import found, until


@pytest.fixture
def keep(monkeypatch):
    """Closes what it is given when the test ends. Links beat and retry faster than in flight."""
    monkeypatch.setattr(links, "_BEAT_S", 0.05)
    monkeypatch.setattr(links, "_RETRY_S", 0.05)
    with ExitStack() as kept:
        yield lambda thing: kept.enter_context(closing(thing))


def over_udp(keep, alive=lambda: True, tower_of=None, **settings):
    listener = keep(bound())
    link = keep(Link(f"udpout:127.0.0.1:{listener.getsockname()[1]}", alive, tower_of))
    return link, FarEnd.answering(listener, **settings)


def located(link, far):
    return until(lambda: far.fly() or link.position())


@pytest.mark.parametrize("version_1", [False, True])
def test_each_defect_is_told_once_in_the_vehicles_name_and_nothing_else_leaves(keep, capfd, version_1):
    environment = dict(os.environ)
    link, far = over_udp(keep, tower_of=lambda place: f"T-{place.lat:.0f}", version_1=version_1)
    assert until(far.heard)[0].get_srcSystem() == 1
    assert located(link, far) == Position(47.5, 8.25, 30, 500, 90)
    for asset, *faults in [(1,), (2, "broken"), (2, "broken"), (2,), (2, "missing_cap", "broken")]:
        link.write(found(asset, *faults, position=Position(12, 3, None)))
    link.close()
    assert far.texts() == ["Broken: asset 2, tower T-12", "Missing cap: asset 2, tower T-12"]
    assert {
        (text.get_srcSystem(), text.get_srcComponent(), text.severity, text.get_msgbuf()[0])
        for text in far.heard("STATUSTEXT")
    } == {(7, 191, 4, 0xFE if version_1 else 0xFD)}
    assert not version_1 or {text.get_msgbuf()[1] for text in far.heard("STATUSTEXT")} == {51}
    assert {(beat.type, beat.autopilot) for beat in far.heard("HEARTBEAT")} == {(18, 8)}
    assert {message.get_type() for message in far.heard()} == {"HEARTBEAT", "STATUSTEXT"}
    assert capfd.readouterr().out == "" and dict(os.environ) == environment


def test_the_heartbeat_stops_with_the_pipeline_while_warnings_go_on(keep):
    dead, asked = threading.Event(), []
    link, far = over_udp(keep, lambda: not (dead.is_set() and (asked.append(1) or True)))
    dead.set()
    until(lambda: asked)
    beats = len(far.heard("HEARTBEAT"))
    link.warn("Camera lost")
    until(lambda: len(asked) > 4 and far.texts())
    assert len(far.heard("HEARTBEAT")) == beats
    dead.clear()
    until(lambda: len(far.heard("HEARTBEAT")) > beats)


def test_a_position_goes_with_the_fix_and_with_time(keep, monkeypatch):
    link, far = over_udp(keep)
    far.write(b"\xfd\x05 noise, as at a wrong baud rate")
    located(link, far)
    far.fly(0, 0)
    until(lambda: link.position() is None, patience_s=2)
    located(link, far)
    monkeypatch.setattr(links, "_STALE_S", 0.05)
    until(lambda: link.position() is None)


def test_closing_sends_every_alert_that_waits(keep):
    link, far = over_udp(keep)
    for asset in range(1, 9):
        link.write(found(asset, "flashover"))
    link.close()
    assert far.texts() == [f"Flashover: asset {asset}" for asset in range(1, 9)]


def udp_out(port, _):
    return f"udpout:127.0.0.1:{port}", lambda: FarEnd.answering(bound(port=port))


def udp_in(port, _):
    def arrive():
        end = bound()
        end.connect(("127.0.0.1", port))
        return FarEnd(end)

    return f"udpin:127.0.0.1:{port}", arrive


def tcp(port, _):
    def arrive():
        with bound(socket.SOCK_STREAM, port) as server:
            server.listen()
            return FarEnd(server.accept()[0])

    return f"tcp:127.0.0.1:{port}", arrive


def serial(_, folder):
    tty = pytest.importorskip("tty", reason="needs pseudo-terminals")

    def plug(device):
        (folder / "next").symlink_to(device)
        (folder / "next").replace(folder / "port")

    class Cable(FarEnd):
        def close(self):
            plug(os.devnull)  # the terminal's name may go to another program
            super().close()

    def arrive():
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        plug(os.ttyname(theirs))
        os.close(theirs)
        return Cable(os.fdopen(ours, "rb", 0))

    plug(os.devnull)
    return f"{folder}/port,57600", arrive


@pytest.mark.parametrize("kind", [udp_out, udp_in, tcp, serial])
def test_a_far_end_that_is_late_or_goes_and_comes_misses_no_alert(keep, monkeypatch, tmp_path, kind):
    monkeypatch.setattr("edge_runtime.ground.outbox._ALERT_S", 0.05)
    monkeypatch.setattr(links, "_SILENT_S", 0.1)
    monkeypatch.setattr(links, "_STALE_S", 0.2)
    url, arrive = kind(free_port(), tmp_path)
    link = keep(Link(url, lambda: True))
    for asset in (1, 2):
        link.write(found(asset, "broken"))
        until(lambda: link.position() is None)
        with closing(arrive()) as far:
            until(lambda: far.fly() or (f"Broken: asset {asset}" in far.texts() and link.position()))  # noqa: B023


def test_alerts_that_cannot_leave_are_counted_aloud(keep, caplog):
    link = keep(Link(f"udpin:127.0.0.1:{free_port()}", lambda: True))
    link.write(found(1, "broken"))
    link.close()
    assert "1 message(s) for the pilot could not be sent" in caplog.text


@pytest.mark.parametrize("name", ["copter_mavlink1_no_fix_start.tlog", "rov_mavlink2.tlog"])
def test_a_real_flights_first_fix_is_read(keep, shared, name):
    expected = json.loads((shared / "samples/expected.json").read_text())["tlog"][name]["first_with_fix"]
    log = (shared / "samples/tlog" / name).read_bytes()
    link, far = over_udp(keep)
    packets, at, boot_ms = [], 8, None
    while boot_ms != expected["time_boot_ms"]:  # each packet follows a time of eight bytes
        packets.append(packet := log[at : at + log[at + 1] + (8 if log[at] == 0xFE else 12)])
        at += len(packet) + 8
        if packet[5 if packet[0] == 0xFE else 7] == mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT:
            boot_ms = mavlink.MAVLink(None).decode(bytearray(packet)).time_boot_ms
    for start in range(0, len(packets), 1000):
        assert link.position() is None
        far.write(b"".join(packets[start : start + 1000]))
        until(lambda start=start: link._codec.total_packets_received > start)  # or the buffer overflows
    position = until(link.position)
    assert (position.lat, position.lon) == pytest.approx((expected["lat"], expected["lon"]), abs=1e-7)


def test_only_links_are_opened_and_never_a_file_or_a_program(tmp_path):
    (tmp_path / "bin").mkdir()
    (program := tmp_path / "bin/sim.elf").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    wrong = ["", "flight.tlog", "csv:a", "udpout:127.0.0.1", "udpin:127.0.0.1:99999", "udp://127.0.0.1:1"]
    for url in [*wrong, str(program), f"{program},57600", str(tmp_path), "/dev/ttyUSB0,9"]:
        with pytest.raises(TelemetryError, match="not a MAVLink link"):
            Link(url, lambda: True)
    assert not (tmp_path / "ran").exists()


@given(st.sampled_from(["", "udpin:", "tcp://", "/dev/", "serial:"]), st.text())
def test_any_text_is_a_link_or_a_clear_error(start, rest):
    try:
        assert callable(opener(start + rest))
    except TelemetryError as error:
        assert "udpout:HOST:PORT" in str(error)


def test_a_taken_port_and_a_missing_extra_name_their_remedies(keep, monkeypatch):
    url = f"udpin:127.0.0.1:{keep(bound()).getsockname()[1]}"
    with pytest.raises(TelemetryError, match="choose another port"):
        Link(url, lambda: True)
    monkeypatch.setitem(sys.modules, "serial", None)
    with pytest.raises(TelemetryError, match=r"pip install .*mavlink"):
        Link(url, lambda: True)


def test_the_doctor_sends_a_test_alert_and_says_what_it_heard(keep, monkeypatch):
    listener, checks = keep(bound()), []
    url = f"udpout:127.0.0.1:{listener.getsockname()[1]}"
    (examining := threading.Thread(target=lambda: checks.extend(doctor.examine_link(url)))).start()
    far = FarEnd.answering(listener)
    until(lambda: far.fly() or not examining.is_alive())
    assert far.texts() == ["edge-doctor: test alert"]
    assert [check.status for check in checks] == 3 * ["ok"] and "47.500000, 8.250000" in checks[2].detail
    far.close()
    monkeypatch.setattr(doctor, "_LISTEN_S", 0.1)
    link, vehicle = doctor.examine_link(url)
    assert (link.status, vehicle.status) == ("fault", "note") and "refused" in link.detail
