from contextlib import closing

import numpy as np
import pytest

from edge_bench import drawn, workloads
from edge_bench.encoding import kept
from edge_bench.inputs import FULL_HD, SMALL_PHOTO, Inputs
from edge_bench.settings import Settings
from edge_bench.timing import time_decoding, time_run
from edge_runtime import inspect
from edge_runtime.sources.video import Video


@pytest.mark.parametrize(
    ("grid", "fewest", "most"), [(drawn.USUAL, 5, 9), (drawn.CROWDED, 32, 48), (drawn.EMPTY, 0, 0)]
)
def test_the_shipped_detector_finds_the_drawn_strings(grid, fewest, most):
    [view] = drawn.views(drawn.scene(grid, 1), FULL_HD, [0.4])
    [result] = inspect([view[..., ::-1]])
    assert fewest <= sum(item.label == "insulator" for item in result.objects) <= most


def test_a_looped_video_decodes_whole_and_in_order(tmp_path):
    footage = Inputs(tmp_path, seconds=1).video((192, 108), "hevc10", times=3)
    with closing(Video(footage.path, "loop")) as video:
        frames = list(video.frames())
    assert np.allclose([frame.time_s for frame in frames], np.arange(90) / 30)
    assert frames[0].picture.bits == 10
    assert np.array_equal(frames[5].picture.planes[0], frames[65].picture.planes[0])


def test_a_run_and_bare_decoding_read_the_same_photos(tmp_path):
    settings = Settings(tmp_path, seconds=1, rounds=1)
    photos = settings.inputs.photos(SMALL_PHOTO, 3)
    taken, _ = time_run(settings, photos)
    assert taken.frames == time_decoding(settings, photos).frames == 3
    assert taken.objects > 0 and taken.peak_mb > 50 and taken.process_s > taken.seconds


def test_only_what_was_finished_is_kept(tmp_path):
    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kept(tmp_path / "clip", interrupted)
    assert not any(tmp_path.iterdir())
    kept(tmp_path / "clip", lambda path: path.write_text("whole"))
    assert kept(tmp_path / "clip", interrupted).read_text() == "whole"


def test_a_tenfold_workload_brings_its_tenth():
    assert workloads.chosen(["folder-x10", " 4K"]) == ["4k", "folder", "folder-x10"]
    assert workloads.chosen(["all"]) == list(workloads.WORKLOADS)
