import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.assets.camera import Similarity
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.detections import iou, same_string
from edge_runtime.frame import BGR_TO_RGB, GREY, Picture
from edge_runtime.timing import Latencies
from edge_runtime.vision.classifier import straighten
from edge_runtime.vision.detector import centre_lines

coordinate, side, angle = st.floats(-500, 500), st.floats(1, 500), st.floats(-3.14, 3.14)
box = st.builds(
    lambda x, y, w, h: np.array([[x, y, x + w, y + h]], np.float32), coordinate, coordinate, side, side
)


@given(box, box)
def test_iou_is_symmetric_and_bounded(first, second):
    assert iou(first, second) == pytest.approx(iou(second, first), abs=1e-6)
    assert 0 <= iou(first, second) <= 1 + 1e-6
    assert iou(first, first) == pytest.approx(1)


@given(angle, st.floats(60, 900), st.floats(4, 50))
def test_a_bar_is_recovered_from_its_box(angle, length, width):
    half = np.abs([[np.cos(angle), np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ [length, width] / 2
    [line] = centre_lines(np.array([[*-half, *half]]), np.array([angle]), np.array([width]))
    assert line[2:4] == pytest.approx(np.array([np.cos(angle), np.sin(angle)]) * length / 2, abs=0.01)


@given(angle)
def test_a_piece_belongs_to_its_string_and_a_neighbour_does_not(angle):
    def axis(start, end, aside):
        points = np.array([start + 1j * aside, end + 1j * aside]) * np.exp(1j * angle)
        return [*points.view(float), 20]

    others = np.array([axis(50, 150, 3), axis(300, 450, 0), axis(0, 400, 45), axis(420, 600, 0)])
    assert same_string(np.array([axis(0, 400, 0)]), others).tolist() == [[True, True, False, False]]


@given(angle, st.floats(0.5, 2), coordinate, coordinate)
def test_a_similarity_undoes_its_inverse(angle, zoom, x, y):
    step = Similarity(zoom * np.exp(1j * angle), complex(x, y))
    assert step.after(step.inverse())(30 + 40j) == pytest.approx(30 + 40j)


def ramps():
    """Red is x / 4 and green is y / 4."""
    y, x = np.mgrid[:1000, :1000] + 0.5
    return Picture([np.stack([0 * x, y / 4, x / 4], -1).round().astype(np.uint8)], BGR_TO_RGB)


RAMPS = ramps()


@given(angle, st.floats(10, 600), st.floats(8, 300))
def test_a_straightened_string_shows_what_its_matrix_says(angle, length, width):
    half = np.array([np.cos(angle), np.sin(angle)]) * length / 2
    manifest = open_bundle("compact-state").manifest
    strip = straighten(RAMPS, np.array([*(500 - half), *(500 + half), width]), manifest)
    column, row = int(strip.span[0]), manifest.input_size[1] // 2
    assert strip.canvas.to_picture @ [strip.span[0], row, 1] == pytest.approx(500 - half)
    assert strip.canvas.to_picture @ [strip.span[1], row, 1] == pytest.approx(500 + half)
    expected = strip.canvas.to_picture @ [column + 0.5, row + 0.5, 1] / 4
    assert strip.canvas.image[row, column, :2] == pytest.approx(expected, abs=1.5)


@given(box, st.integers(1, 70), st.integers(1, 70))
def test_any_crop_of_any_planes_has_pixels(box, width, height):
    chroma = np.zeros((-(-height // 2), -(-width // 2)), np.uint8)
    crop = Picture([np.zeros((height, width), np.uint8), chroma, chroma], BGR_TO_RGB).crop(box[0])
    assert 0 < crop.shape[0] <= height and 0 < crop.shape[1] <= width


def test_outside_a_picture_is_grey():
    assert (RAMPS.warp(np.array([[1.0, 0, -900], [0, 1, 0]]), (8, 8)) == GREY).all()


@given(st.lists(st.floats(0.5, 5000), min_size=1), st.sampled_from([50, 95]))
def test_latency_percentiles_are_within_a_percent(values, percent):
    latencies = Latencies()
    for value in values:
        latencies.add(value)
    expected = np.percentile(values, percent, method="inverted_cdf")
    assert latencies.percentile(percent) == pytest.approx(expected, rel=0.02)
