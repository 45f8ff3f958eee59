"""On real GStreamer. A software element stands in for the Jetson's decoder."""

import traceback

import numpy as np
import pytest

from edge_runtime.errors import SourceError
from edge_runtime.live.feed import LiveFeed
from edge_runtime.sources import gstreamer
from edge_runtime.sources.decoders import HardwareError
from edge_runtime.sources.hardware import NVV4L2
from tests.live.conftest import LARGE, SMALL


@pytest.fixture(autouse=True)
def _needs_gstreamer():
    try:
        gst = gstreamer.import_gstreamer()[0]
    except HardwareError:
        pytest.skip("needs PyGObject and GStreamer")
    if not all(map(gst.ElementFactory.find, ("videotestsrc", "rtspsrc", "avdec_h264"))):
        pytest.skip("needs GStreamer's base, good and libav plugins")


@pytest.mark.parametrize(
    "caps", ["format=I420,colorimetry=bt709", "format=NV12,colorimetry=bt601", "format=BGR ! appsink drop=1"]
)
def test_a_finite_pipeline_ends_the_run_and_keeps_its_colours(caps):
    source = "videotestsrc num-buffers=2 pattern=solid-color foreground-color=0xffc85028"
    feed = LiveFeed(f"gst:{source} ! video/x-raw,width=162,height=91,{caps}", None, True)
    picture = list(feed.frames(False))[-1].picture
    assert picture.size == (162, 91) and feed.decoders == {"gstreamer"}
    assert np.abs(picture.scaled((4, 4)) - np.array([200, 80, 40])).max() <= 3


@pytest.mark.parametrize(
    "pipeline",
    [
        "no_such_element",
        "videotestsrc ! fakesink",
        "rtspsrc user-pw=hunter two2 ! fakesink",
        "rtspsrc user-pw=hunter!two2 ! fakesink",
        "rtspsrc location=rtsp://u:hunter two2@127.0.0.1/a ! fakesink",
        "videotestsrc pattern=rtsp://127.0.0.1/user=u&password=hunter",
    ],
)
def test_a_bad_pipeline_is_refused_at_once_without_its_password(pipeline, capfd):
    with pytest.raises(SourceError, match="gst-launch") as caught:
        LiveFeed(f"gst:{pipeline}", None, True)
    said = str([traceback.format_exception(caught.value), capfd.readouterr()])
    assert "hunter" not in said and "two2" not in said and caught.value.__context__ is None


def test_a_pipeline_reconnects_and_reports_a_wrong_password(make_rig, watch, clip):
    rig = make_rig("hunter2")
    source = f"gst:rtspsrc location={rig.url} protocols=tcp latency=0 user-id=pilot user-pw=hunter2"
    pipeline = f"{source} ! rtph264depay ! avdec_h264 max-threads=1"
    run = watch(pipeline)
    for _ in range(2):
        run.goes_blind()
        rig.serve()
        rig.publish(clip)
        run.sees(SMALL)
        rig.publisher.kill()
    run.stop()
    run.assert_one_timeline()
    with pytest.raises(SourceError, match="refuses the user name or password"):
        next(LiveFeed(pipeline.replace("hunter2", "wrong"), None, True).frames(False))


@pytest.mark.parametrize(
    ("elements", "used"), [("avdec_{codec} max-threads=1 ! videoconvert", NVV4L2), ("absent", "software")]
)
def test_a_jetson_decodes_in_hardware_or_says_why_not(
    make_rig, watch, clip, other_clip, monkeypatch, caplog, elements, used
):
    monkeypatch.setattr(gstreamer, "LIVE_ELEMENTS", elements)
    monkeypatch.setattr("edge_runtime.sources.hardware.is_jetson", lambda: True)
    rig = make_rig()
    rig.serve()
    rig.publish(clip)
    run = watch(rig.url)
    run.sees(SMALL)
    rig.publish(other_clip)
    run.sees(LARGE)
    assert run.feed.decoders == {used}
    assert caplog.text.count("is decoded in software") == (used == "software")
