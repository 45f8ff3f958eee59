import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.assets.camera import Motion, Similarity
from edge_runtime.assets.schedule import Look, Schedule
from edge_runtime.detections import iou
from edge_runtime.frame import BGR_TO_RGB, Frame, Picture
from edge_runtime.vision.tiling import levels
from tests.runtime.test_tracking import assets, detector_of, follow

side = st.integers(1, 9000)


@given(side, side, st.sampled_from([(640, 384), (300, 300), (96, 96)]), st.lists(st.floats(1, 8), max_size=3))
def test_tiles_cover_each_level_and_overlap(width, height, window, zooms):
    whole, *closer = levels((width, height), window, zooms)
    assert whole.tiles == [(0, 0)] and whole.size[0] <= window[0] and whole.size[1] <= window[1]
    for level in closer:
        for axis in (0, 1):
            starts = sorted({tile[axis] for tile in level.tiles})
            assert starts[0] == 0 and starts[-1] + window[axis] >= level.size[axis]
            assert np.diff(starts).max(initial=0) <= window[axis] - 47
        assert level.size[0] <= 1.25 * width + 1 and len(level.tiles) <= 400


def photo_of(boxes, size=(2560, 1440)):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for x0, y0, x1, y1 in boxes:
        cv2.rectangle(image, (x0, y0), (x1 - 1, y1 - 1), (0, 0, 255), -1)
    return Picture([image], BGR_TO_RGB)


@pytest.mark.parametrize("label", ["insulator", "damper"])
@given(st.integers(0, 1200), st.integers(0, 1390), st.integers(60, 1350))
def test_an_object_is_one_box_wherever_the_tiles_cut_it(label, x, y, length):
    box = (x, y, x + length, y + 40)
    found = detector_of(classes=(label,), zooms=(1.85, 3))(photo_of([box]), 0.3)
    assert len(found) == 1 and iou(found.boxes, np.float32([box])) > 0.7


def test_a_tall_photo_gives_boxes_in_its_own_pixels():
    boxes = [(100, 2000, 160, 2100), (900, 300, 930, 330)]
    found = detector_of(zooms=(1.85,))(photo_of(boxes, (1440, 2560)), 0.3)
    assert len(found) == 2 and (iou(np.float32(boxes), found.boxes).max(1) > 0.75).all()


def test_what_only_tiles_can_see_is_one_asset_in_every_frame():
    from tests.drawn import ground

    scene = ground(1500, 720)[..., ::-1].copy()
    scene[301:303, 701:721] = (0, 0, 255)  # blurred away at half the size
    results = follow([scene[:, 2 * index : 2 * index + 1280] for index in range(70)])
    assert assets(results) == {1}
    for result in results:
        [item] = result.objects
        assert item.box[0] == pytest.approx(701 - 2 * result.frame, abs=3)


@pytest.mark.parametrize(("shift", "sweeps"), [(0, 3), (12, 5), (200, 10)])
def test_a_sweep_comes_every_second_and_sooner_over_new_ground(shift, sweeps):
    schedule, picture = Schedule(10), photo_of([], (1000, 600))
    looks = [schedule.look(Frame("", i, i / 30, picture), Motion(0, Similarity(1, shift))) for i in range(90)]
    assert looks[0] is Look.SWEEP and looks.count(Look.SWEEP) == sweeps


def test_a_deep_level_shrinks_a_little_to_save_a_row_and_never_grows():
    assert [len(level.tiles) for level in levels((8000, 6000), (608, 352), (1, 1.9, 2.8))] == [1, 2, 6, 12]
    assert max(level.size[0] for level in levels((1_000_000, 1), (608, 352), (1, 1.9, 2.8))) < 1703
