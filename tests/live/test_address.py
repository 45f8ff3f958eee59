from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.errors import SourceError
from edge_runtime.live.address import parse_address


@pytest.mark.parametrize(
    ("camera", "kind", "name", "target"),
    [
        ("2", "usb", "/dev/video2", None),
        ("/dev/v4l/by-id/usb-cam:1", "usb", "/dev/v4l/by-id/usb-cam:1", None),
        ("udp://@:5600", "udp", "udp://:5600", None),
        (" RTSP://cam/main.264\n", "rtsp", "rtsp://cam/main.264", None),
        ("rtspu://[::1]:8554/a", "rtspu", "rtspu://[::1]:8554/a", "rtsp://[::1]:8554/a"),
        ("rtsps://u:a%40b@cam/a", "rtsp", "rtsps://cam/a", "rtsps://u:a%40b@cam/a"),
        ("rtsp://u:p@s/s#1@cam/a", "rtsp", "rtsp://cam/a", "rtsp://u:p%40s%2Fs%231@cam/a"),
        ("rtsp://cam/a?token=x@y", "rtsp", "rtsp://cam/a", "rtsp://cam/a?token=x@y"),
        ("rtsp://u:p@cam/a/user=u&password=x@y/0", "rtsp", "rtsp://cam/a", "="),
        ("rtsp://cam:554/user=u_password=x_channel=1", "rtsp", "rtsp://cam:554", "="),
        ("rtsp://127.0.0.1:554/live/a@1", "rtsp", "rtsp://127.0.0.1:554/live", "="),
        ("gst:videotestsrc ! queue", "gst", "gst:videotestsrc", "videotestsrc ! queue"),
    ],
)
def test_each_kind_is_named_without_secrets(camera, kind, name, target):
    address = parse_address(camera)
    assert (address.kind, address.name) == (kind, name)
    assert address.target == {None: name, "=": camera}.get(target, target)


def test_a_csi_camera_is_a_pipeline():
    address = parse_address("csi://1")
    assert address.name == "csi://1" and address.target.startswith("nvarguscamerasrc sensor-id=1 ")


@given(st.text("aZ9@/#?:&+ !$'é[]", min_size=1, max_size=12), st.sampled_from(["cam", "127.0.0.1:8554"]))
def test_any_pasted_password_is_sent_whole_and_never_shown(password, host):
    address = parse_address(f"rtsp://admin:{password}@{host}/main?x=1")
    sent = urlsplit(address.target)
    assert (unquote(sent.password), sent.hostname) == (password, host.partition(":")[0])
    assert address.name == f"rtsp://{host}/main" and "admin" not in repr(address)


@pytest.mark.parametrize(
    "camera",
    [
        *("", "gst:", "csi://x", "udp://", "flight.mp4", "env:EDGE_UNSET", "rtsp://cam/\0"),
        *("http://u:hunter2@cam", "u:hunter2@cam/a", "rtsp://u:hunter2", "rtsp://u:hunter2@cam:99999"),
        pytest.param("rtsp://" + "@" * 5000, id="long"),
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(camera):
    with pytest.raises(SourceError) as caught:
        parse_address(camera)
    assert "hunter2" not in str(caught.value)


def test_the_address_may_come_from_a_variable(monkeypatch):
    monkeypatch.setenv("EDGE_RUN_CAMERA", "rtsp://u:p@cam/a")
    assert parse_address("env") == parse_address("env:EDGE_RUN_CAMERA") == parse_address("rtsp://u:p@cam/a")
