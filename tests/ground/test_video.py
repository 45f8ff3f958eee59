import errno
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from edge_runtime.frame import Picture
from edge_runtime.sinks.drawing import draw, fitted
from edge_runtime.sinks.painter import Painter
from edge_runtime.sinks.video import AnnotatedVideo
from edge_runtime.sources.planes import Orientation, to_picture
from tests.ground.parts import BROKEN, SKY, flat, near, step, until

RED, LEAF = (255, 45, 45), (40, 190, 60)
FILMING = """
import resource, signal, sys, time, pathlib, numpy as np
from edge_runtime.sinks.video import AnnotatedVideo
from tests.ground.parts import flat, step
video = AnnotatedVideo(pathlib.Path(sys.argv[1]))
"""


def coded_as(layout, space, levels, rgb=SKY, size=(160, 96)):
    frame = av.VideoFrame.from_ndarray(flat(size, rgb).planes[0], "bgr24")
    frame = frame.reformat(format=layout, dst_colorspace=space, dst_color_range=levels)
    frame.colorspace, frame.color_range = {"itu709": 1, "itu601": 6}[space], {"MPEG": 1, "JPEG": 2}[levels]
    return to_picture(frame, Orientation())


def played(path):
    """Each frame's time and RGB pixels, by the file's own colour tags."""
    with av.open(path) as container:
        pictures = [(frame.time, to_picture(frame, Orientation())) for frame in container.decode(video=0)]
    return [(time_s, picture.scaled(picture.size)) for time_s, picture in pictures]


def child(script, path):
    line = [sys.executable, "-c", FILMING + script, path]
    return subprocess.Popen(line, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("first", range(3))
def test_every_kind_of_picture_keeps_its_colours_after_any_other_and_is_left_untouched(tmp_path, first):
    pictures = [
        coded_as("yuv420p", "itu709", "MPEG", LEAF),
        coded_as("yuv420p", "itu601", "MPEG", LEAF),
        flat(rgb=LEAF),
        coded_as("yuv422p", "itu601", "JPEG", LEAF),
        coded_as("yuv444p", "itu709", "JPEG", LEAF, (161, 97)),
        coded_as("yuv420p10le", "itu709", "MPEG", LEAF),
        Picture([flat(rgb=LEAF[::-1]).planes[0]], np.eye(3, 4)),
    ]
    pictures = pictures[first:] + pictures[:first]
    before = [[plane.copy() for plane in picture.planes] for picture in pictures]
    with closing(AnnotatedVideo(tmp_path / "a.mp4")) as video:
        for index, picture in enumerate(pictures):
            video.write(step(picture, index))
    frames = played(tmp_path / "a.mp4")
    assert len(frames) == len(pictures)
    assert all(near(image[88:, :24], LEAF) and near(image[81, 90], RED, 70) for _, image in frames)
    for picture, planes in zip(pictures, before, strict=True):
        assert all(map(np.array_equal, picture.planes, planes))


def test_another_shape_is_fitted_in_with_its_boxes_and_sources_follow_each_other(tmp_path):
    tall = structs.replace(BROKEN, box=(20, 100, 80, 180), defects=[])
    with closing(AnnotatedVideo(tmp_path / "a.mp4")) as video:
        video.write(step(still=True))
        video.write(step(flat((96, 192)), objects=[tall]))
        later_part = step(start_s=0.5)
        video.write(replace(later_part, frame=replace(later_part.frame, time_s=0.5)))
    times, images = zip(*played(tmp_path / "a.mp4"), strict=True)
    assert times == pytest.approx([0, 1, 1.5])
    assert near(images[1][:16, :32], SKY) and near(images[1][:, 64:], (0, 0, 0), 12)
    assert near(images[1][91, 24], RED, 70) and near(images[2][88:, 140:], SKY)


def test_the_last_photo_shows_as_long_as_the_others(tmp_path):
    with closing(AnnotatedVideo(tmp_path / "a.mp4")) as video:
        for _ in range(2):
            video.write(step(still=True))
    with av.open(tmp_path / "a.mp4") as container:
        assert container.duration == 2 * av.time_base


@given(st.tuples(*2 * [st.integers(1, 200)]), st.tuples(*2 * [st.integers(1, 200)]), st.data())
def test_any_size_and_any_box_can_be_painted(first, second, data):
    (x0, x1), (y0, y1) = (sorted(data.draw(st.tuples(*2 * [st.floats(0, side)]))) for side in second)
    objects = [structs.replace(BROKEN, box=(x0, y0, x1, y1))]
    painter = Painter(fitted(first, (128, 128)), flat(first))
    painter.paint(flat(second), objects, second)
    assert (painter.frame(0).width, painter.frame(0).height) == painter.size
    image = flat(second).scaled(second)
    draw(image, objects)
    assert (image != SKY).any()


def test_a_killed_run_whose_camera_had_died_keeps_every_frame(tmp_path):
    script = (
        "for i in range(40): video.write(step(index=i, arrived_at=1.0))\nprint(flush=True); time.sleep(99)"
    )
    with child(script, tmp_path / "a.mp4") as filming:
        try:
            filming.stdout.readline()
            until(lambda: len(played(tmp_path / "a.mp4")) >= 40)
        finally:
            filming.kill()
    assert [time_s for time_s, _ in played(tmp_path / "a.mp4")][-1] >= 39 / 30 - 1e-3


def test_a_full_disk_is_one_error_and_leaves_a_whole_file(tmp_path):
    script = """
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
noise = flat()
try:
    for i in range(999):
        noise.planes[0][:] = np.random.default_rng(i).integers(0, 255, (96, 160, 3))
        video.write(step(noise, i))
except OSError as error:
    video.close()
    print(error.errno, i)
"""
    number, written = map(int, child(script, tmp_path / "a.mp4").communicate()[0].split())
    assert number == errno.EFBIG and written - 16 <= len(played(tmp_path / "a.mp4")) > 0


def test_fragments_reach_the_disk_unasked_and_a_failure_there_is_raised(tmp_path, monkeypatch):
    def failing(_):
        raise OSError(errno.EIO, "The card is gone")

    monkeypatch.setattr("os.fsync", failing)
    with closing(AnnotatedVideo(tmp_path / "a.mp4")) as video, pytest.raises(OSError, match="card is gone"):
        until(lambda: video.write(step()))


def test_no_file_is_overwritten_and_no_empty_one_left(tmp_path):
    with closing(AnnotatedVideo(tmp_path / "a.mp4")), pytest.raises(FileExistsError):
        AnnotatedVideo(tmp_path / "a.mp4")
    assert not any(tmp_path.iterdir())
