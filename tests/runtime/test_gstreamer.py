"""The Jetson's decoding path on real GStreamer, with a software element in place of nvv4l2decoder."""

from contextlib import closing

import numpy as np
import pytest

from edge_runtime import inspect
from edge_runtime.errors import SourceError
from edge_runtime.sources import gstreamer
from edge_runtime.sources.decoders import HardwareError
from edge_runtime.sources.hardware import NVV4L2
from edge_runtime.sources.video import Video
from tests import drawn

FRAMES = [drawn.tower(index)[:270, :482] for index in range(45)]


@pytest.fixture(autouse=True)
def elements(monkeypatch):
    def use(text="avdec_{codec} ! videoconvert"):
        monkeypatch.setattr(gstreamer, "ELEMENTS", text)

    use()
    try:
        gstreamer.build_pipeline(gstreamer.import_gstreamer()[0], "h264")
    except HardwareError:
        pytest.skip("needs PyGObject, and GStreamer with its libav plugin")
    return use


def read(path, hardware):
    """Each frame's time and pixels; the last decoder; and the complaint, if any."""
    frames, complaint = [], None
    with closing(Video(path, path.name)) as video:
        try:
            for frame in video.frames(hardware):
                frames.append((frame.index, frame.time_s, frame.picture.scaled(frame.picture.size)))
        except SourceError as error:
            complaint = str(error)
    return frames, video.decoder, complaint


def assert_as_in_software(path, decoder):
    (frames, used, complaint), (expected, _, its_complaint) = read(path, NVV4L2), read(path, None)
    assert (used, complaint) == (decoder, its_complaint)
    assert [frame[:2] for frame in frames] == [frame[:2] for frame in expected] != []
    assert all(np.abs(a[2].astype(int) - b[2]).mean() < 1.5 for a, b in zip(frames, expected, strict=True))


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("plain.mp4", {}),
        ("stream.ts", {"colours": ("itu709", "MPEG")}),
        ("hevc.mkv", {"codec": "libx265", "pix_fmt": "yuv420p10le"}),
        ("turned.mp4", {"matrix": (0, 1, -1, 0)}),
        ("uneven.mp4", {"times": 1.4 + np.r_[0:20, 80:105] / 30}),
    ],
)
def test_frames_and_times_equal_softwares(tmp_path, name, coding):
    assert_as_in_software(drawn.write_video(tmp_path / name, FRAMES, **coding), NVV4L2)


def test_a_cut_file_gives_the_same_frames_and_complaint(tmp_path):
    path = drawn.write_video(tmp_path / "cut.mp4", FRAMES, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert_as_in_software(path, "software")


@pytest.mark.parametrize(
    "chain",
    [
        "no_such_element",
        "avdec_{codec} ! videoconvert ! videoflip video-direction=vert",
        "avdec_{codec} ! identity error-after=20 ! videoconvert",
        "avdec_{codec} ! identity eos-after=20 ! videoconvert",
    ],
)
def test_software_takes_over_from_a_missing_wrong_or_failing_decoder(tmp_path, elements, chain, caplog):
    elements(chain)
    assert_as_in_software(drawn.write_video(tmp_path / "clip.mp4", FRAMES), "software")
    assert "is decoded in software from frame" in caplog.text


def test_a_jetsons_summary_names_the_decoder(flight, monkeypatch):
    monkeypatch.setattr("edge_runtime.sources.hardware.is_jetson", lambda: True)
    for choice, used in (("auto", NVV4L2), ("software", "software")):
        with inspect(flight, decoder=choice, duration=0.1) as run:
            assert len(list(run)) == 3 and run.summary.decoder == used
