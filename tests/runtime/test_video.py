import json
import os
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime import inspect
from edge_runtime.errors import SourceError
from edge_runtime.sources.feed import Feed
from edge_runtime.sources.video import Video
from tests.drawn import ground, tower, write_video

SMALL = [np.roll(ground(320, 180), index, 1) for index in range(60)]


def read(path):
    feed = Feed(path, "video", None, 30, hardware=False)
    return list(feed.frames(for_gpu=False)), feed.problems


def pixels(frame):
    return frame.picture.scaled(frame.picture.size).astype(float)


def boxes(path):
    """In FP32, as INT8's rounding can move a string's end by 25 px between two codings."""
    with inspect(path, precision="fp32") as results:
        return np.array(sorted(item.box for item in next(results).objects if item.label == "insulator"))


def test_real_samples_give_their_frames_times_and_upright_size(shared):
    for name, right in json.loads((shared / "samples/expected.json").read_text())["video"].items():
        frames, problems = read(shared / "samples/video" / name)
        assert (len(frames), problems) == (right["frames"], []), name
        assert frames[0].time_s == 0
        assert frames[-1].time_s == pytest.approx(right["last_pts_s"] - right["first_pts_s"], abs=1e-3), name
        assert list(frames[0].picture.size) == right["stored_size"][:: -1 if right["rotation"] else 1], name


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((0, 1, -1, 0), np.rot90),
        ((0, -1, 1, 0), lambda image: np.rot90(image, -1)),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda image: image.transpose(1, 0, 2)),
        ((0, -1, -1, 0), lambda image: np.rot90(image, 2).transpose(1, 0, 2)),
    ],
)
def test_rotation_and_mirror_tags_give_the_upright_picture(tmp_path, matrix, stored):
    frames, _ = read(write_video(tmp_path / "turned.mp4", [stored(SMALL[0])] * 2, matrix=matrix))
    assert np.abs(pixels(frames[1]) - SMALL[0]).mean() < 3


@pytest.mark.parametrize(
    "coding",
    [
        {"codec": "libx265", "pix_fmt": "yuv420p10le", "colours": ("itu709", "MPEG")},
        {"pix_fmt": "yuv444p"},
        {"pix_fmt": "yuv422p", "colours": ("itu709", "JPEG")},
        {"colours": ("itu601", "JPEG")},
        {"colours": ("itu709", "MPEG")},
        {"codec": "ffv1", "pix_fmt": "yuv440p"},
    ],
    ids=str,
)
def test_every_coding_gives_the_colours_and_boxes_of_the_plain_copy(tmp_path, coding):
    image = tower()
    image[-40:, :120] = np.repeat([[220, 30, 30], [30, 200, 40], [20, 20, 20]], 40, 0)
    coded = write_video(tmp_path / "coded.mkv", [image], **coding)
    seen = pixels(read(coded)[0][0])
    assert seen[-20, 20:120:40] == pytest.approx(image[-20, 20:120:40], abs=4)
    plain = boxes(write_video(tmp_path / "plain.mp4", [image]))
    assert len(plain) == 2
    assert boxes(coded) == pytest.approx(plain, abs=6)


@pytest.mark.parametrize(("codec", "pix_fmt"), [("libx264", "yuv444p"), ("libvpx-vp9", "yuv420p")])
def test_odd_sizes(tmp_path, codec, pix_fmt):
    image = SMALL[0][:177, :319]
    [frame], _ = read(write_video(tmp_path / "odd.mkv", [image], codec, pix_fmt))
    assert np.abs(pixels(frame) - image).mean() < 3


def test_a_long_run_of_audio_in_stream_0_is_not_the_end(tmp_path):
    frames, problems = read(write_video(tmp_path / "a.mkv", SMALL[:3], times=[0, 30, 30.1], audio=40))
    assert ([round(frame.time_s, 1) for frame in frames], problems) == ([0, 30, 30.1], [])


def test_joined_files_change_size_and_time_goes_on(tmp_path):
    parts = [
        write_video(tmp_path / "a.ts", SMALL[:10]),
        write_video(tmp_path / "b.ts", [ground(640, 480)] * 10),
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    results = list(inspection := inspect(tmp_path / "joined.ts"))
    assert [(r.width, r.height) for r in results] == [(320, 180)] * 10 + [(640, 480)] * 10
    assert [r.time_s for r in results] == pytest.approx(np.arange(20) / 30, abs=1e-3)
    assert results[10].detected and inspection.summary.complete


def test_a_stream_without_timestamps_is_timed_by_its_rate(tmp_path):
    frames, _ = read(write_video(tmp_path / "raw.h264", SMALL[:10]))
    assert frames[-1].time_s == pytest.approx(9 / 30, abs=0.07)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mkv", {}),
        ("a.avi", {}),
        ("a.mp4", {"frag_duration": "300000"}),
    ],
)
@pytest.mark.parametrize("share", [0.6, 1.0])
def test_a_cut_recording_keeps_what_decodes_and_a_whole_one_has_no_problem(tmp_path, name, options, share):
    path = write_video(tmp_path / name, [ground(320, 180, seed) for seed in range(60)], options=options)
    os.truncate(path, int(path.stat().st_size * share))
    frames, problems = read(path)
    assert len(frames) == pytest.approx(60 * share, abs=3)
    assert len(problems) == (share < 1)


def test_a_playlist_is_not_followed(tmp_path, flight):
    (tmp_path / "flight.mp4").write_bytes(flight.read_bytes())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile flight.mp4\n")
    with pytest.raises(SourceError, match="not a video"):
        read(tmp_path / "list.mp4")


def test_corrupted_bytes_give_ordered_frames_or_a_source_error(tmp_path):
    healthy = write_video(tmp_path / "healthy.mp4", SMALL[:8], options={"movflags": "faststart"}).read_bytes()

    @given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 255)), min_size=1, max_size=12))
    def check(changes):
        content, times = bytearray(healthy), []
        for at, value in changes:
            content[at] = value
        (tmp_path / "bad.mp4").write_bytes(content)
        with suppress(SourceError), closing(Video(tmp_path / "bad.mp4", "bad")) as video:
            for frame in video.frames():
                times.append(frame.time_s)
        assert times == sorted(times)

    check()
