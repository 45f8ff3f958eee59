"""Against MediaMTX and ffmpeg, on loopback."""

import logging
import socket
import time
import traceback
from pathlib import Path

import av.logging
import pytest

from edge_bench.rig import HOST, free_port, wait_for
from edge_runtime.errors import SourceError
from edge_runtime.live import decoding, ffmpeg
from edge_runtime.live.feed import LiveFeed
from tests.live.conftest import LARGE, SMALL

PASSWORD = "hun@ter#2&"


def held():
    return [len(list(Path("/proc/self", part).iterdir())) for part in ("fd", "task")]


def test_one_timeline_runs_through_every_fault(make_rig, watch, clip, other_clip):
    rig = make_rig()
    run = watch(rig.url)
    run.goes_blind()
    rig.serve()
    rig.publish(clip)
    run.sees(SMALL)
    assert run.feed.blind[0].start_s < 0 and run.feed.blind[0].reason == "connection refused"
    before = held()

    rig.publish(other_clip)
    run.sees(LARGE)
    rig.publisher.freeze()
    run.goes_blind()
    asked_at = run.feed.asked_at
    wait_for(lambda: run.feed.asked_at > asked_at, "a sign of life")
    rig.publisher.thaw()
    run.sees(LARGE)
    rig.serve()
    rig.publish(clip)
    run.sees(SMALL)

    wait_for(lambda: all(now <= then for now, then in zip(held(), before, strict=True)), "no leak")
    run.stop()
    run.assert_one_timeline()
    assert len(run.feed.blind) >= 4 and "gave no picture for" in run.feed.problems[0].message
    assert not any(
        gap.start_s + 1e-3 < f.time_s < gap.end_s - 1e-3 for gap in run.feed.blind for f in run.frames
    )


def test_a_slow_consumer_of_rtsp_over_udp_gets_the_newest_frames(make_rig, watch, clip):
    rig = make_rig()
    rig.serve()
    rig.publish(clip)
    run = watch(rig.url.replace("rtsp", "rtspu"), work_s=0.15)
    run.sees(SMALL, 4)
    run.stop()
    run.assert_one_timeline()
    assert run.feed.dropped > 0 and run.feed.decoders == {"software"}
    assert "with UDP" in rig.server.log.read_text()


def test_udp_follows_a_change_of_codec(make_rig, watch, clip, other_clip):
    rig, port = make_rig(), free_port(socket.SOCK_DGRAM)
    run = watch(f"udp://{HOST}:{port}")
    rig.send(clip, port)
    run.sees(SMALL)
    rig.send(other_clip, port)
    run.sees(LARGE)
    run.assert_one_timeline()


def test_one_busy_core_brings_in_more(make_rig, watch, clip, monkeypatch, caplog):
    for name, value in {"_BUSY": 0, "_BUSY_OVER_S": 0, "cores": lambda: 2}.items():
        monkeypatch.setattr(decoding, name, value)
    rig, port = make_rig(), free_port(socket.SOCK_DGRAM)
    rig.send(clip, port)
    watch(f"udp://{HOST}:{port}").sees(SMALL, 8)
    assert caplog.text.count("needs several cores") == 1


def test_a_password_is_used_and_never_shown(make_rig, watch, clip, caplog, capfd):
    rig = make_rig(PASSWORD)
    rig.serve()
    rig.publish(clip)
    caplog.set_level(1, "libav")
    caplog.set_level(logging.DEBUG)
    av.logging.set_level(av.logging.TRACE)
    try:
        run = watch(rig.url.replace("//", f"//pilot:{PASSWORD}@") + "?key=hun")
        run.sees(SMALL)
        rig.server.kill()
        run.goes_blind()
        run.stop()
    finally:
        av.logging.set_level(None)
    rig.serve()
    with pytest.raises(SourceError, match="refuses the user name or password") as caught:
        next(LiveFeed(rig.url.replace("//", "//pilot:hun/ter@"), None, True).frames(False))
    said = [caplog.text, *capfd.readouterr(), run.frames[0].source, run.feed.blind, run.feed.problems]
    assert "=hun" not in str(said) and "hun%" not in str(said) and "hun@" not in str(said)
    assert "ter@" not in "".join(traceback.format_exception(caught.value.with_traceback(None)))
    assert caught.value.__context__ is None


def test_a_camera_that_never_appears_fails_at_the_end_of_the_duration():
    began, feed = time.monotonic(), LiveFeed("/dev/video-absent", 0.3, True)
    with pytest.raises(SourceError, match="/dev/video-absent gave no picture"):
        next(feed.frames(False))
    assert time.monotonic() - began >= 0.3 and feed.progress == 1


def test_stopping_does_not_wait_for_a_silent_server(watch, monkeypatch):
    monkeypatch.setattr(ffmpeg, "_ANSWER_S", 600)
    with socket.create_server((HOST, 0)) as server:
        run = watch(f"rtsp://{HOST}:{server.getsockname()[1]}/camera")
        server.accept()[0].close()  # the look at whether it can be reached
        with server.accept()[0]:
            run.stop()
    assert run.frames == [] and "gave no picture" in run.feed.problems[0].message
