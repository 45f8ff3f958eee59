"""The shipped models, through the Python interface."""

import functools
import http.server
import json
import threading
import tracemalloc

import cv2
import numpy as np
import pytest

from edge_runtime import EdgeError, inspect
from tests import drawn

TOWER = drawn.tower()[..., ::-1]


def strings(result):
    return sorted((item for item in result.objects if item.label == "insulator"), key=lambda item: item.box)


def test_the_missing_cap_is_found_where_it_is_in_every_frame(flight):
    gap = drawn.draw_string(drawn.ground(960, 540), *drawn.FAULTY, missing=7)
    results = list(inspect(flight))
    assert [result.frame for result in results] == list(range(30))
    for result in results:
        faulty, sound = strings(result)
        assert (faulty.state, sound.state, sound.defects) == ("missing_cap", "intact", [])
        x0, y0, x1, y1 = faulty.defects[0].box
        assert x0 < gap[0] + 2 * result.frame < x1 < x0 + 100 and y0 < gap[1] < y1


def test_every_frame_gives_the_same_assets(flight):
    default, every = inspect(flight), inspect(flight, every_frame=True)
    assert (sum(r.detected for r in default), sum(r.detected for r in every)) == (10, 30)
    assert default.assets == every.assets


def test_an_upright_frame_gives_the_boxes_of_the_wide_one():
    wide, upright = (strings(next(inspect(image))) for image in (TOWER, TOWER.transpose(1, 0, 2)))
    assert np.array([s.box for s in upright])[:, [1, 0, 3, 2]] == pytest.approx(
        np.array([s.box for s in wide]), abs=4
    )
    assert [s.state for s in upright] == ["missing_cap", "intact"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda i: cv2.GaussianBlur(i, (0, 0), 5),
        lambda i: cv2.resize(i, (128, 72), interpolation=cv2.INTER_AREA),
    ],
)
def test_blurred_or_tiny_strings_are_unknown(spoil):
    assert {string.state for string in strings(next(inspect(spoil(TOWER), confidence=0.05)))} == {"unknown"}


def test_a_sharp_view_later_settles_the_state_and_becomes_the_evidence():
    inspection = inspect([cv2.GaussianBlur(TOWER, (0, 0), 4)] * 6 + [TOWER] * 30)
    results = list(inspection)
    [asset] = [asset for asset in inspection.assets if asset.state == "missing_cap"]
    assert asset.frame >= 6 and asset.defects and strings(results[-1])[0].asset == asset.asset


def test_a_string_across_both_halves_of_a_square_photo_is_one_box(tmp_path):
    photo = drawn.ground(1000, 1000)
    drawn.draw_string(photo, (480, 150), (540, 850), 60)
    drawn.draw_string(photo, (700, 880), (880, 900), 22)
    tall, low = strings(next(inspect(drawn.write_photo(tmp_path / "square.png", photo))))
    assert tall.box == pytest.approx((450, 150, 570, 850), abs=45)
    assert low.box == pytest.approx((700, 869, 880, 911), abs=20)


def test_a_reused_buffer_is_safe():
    def camera(buffer):
        for image in (TOWER, 0 * TOWER, 0 * TOWER):
            buffer[:] = image
            yield buffer

    assert [len(strings(result)) for result in inspect(camera(TOWER.copy()))] == [2, 0, 0]


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 3000, 3), (3000, 2, 3)])
def test_frames_of_any_shape_give_a_result(shape):
    assert len(list(inspect([np.zeros(shape, np.uint8)] * 3))) == 3


def test_wrong_arrays_and_options_are_refused():
    with pytest.raises(EdgeError, match="uint8 BGR"):
        list(inspect([np.zeros((9, 9), np.float32)]))
    for option in ({"confidence": 0}, {"duration": -1}, {"fps": float("nan")}, {"save_video": True}):
        with pytest.raises(ValueError, match=next(iter(option))):
            inspect([TOWER], **option)


def test_leaving_early_completes_the_files_and_stops_the_threads(tmp_path, flight):
    before = set(threading.enumerate())
    for result in inspect(flight, out=tmp_path / "run"):
        if result.frame == 4:
            break
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["complete"], summary["frames"]) == (False, 5)
    assert len((tmp_path / "run/detections.jsonl").read_text().splitlines()) == 5
    assert not [t for t in set(threading.enumerate()) - before if not t.name.startswith("edge-gpu")]


def test_a_full_disk_is_an_error_and_the_summary_says_so(tmp_path, flight, monkeypatch):
    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("edge_runtime.sinks.evidence.write_atomically", full)
    with pytest.raises(EdgeError, match="No space left"):
        list(inspect(flight, out=tmp_path / "run"))
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert not summary["complete"] and "No space left" in summary["problems"][0]["message"]


def test_a_url_is_read_and_its_password_is_not_recorded(flight):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=flight.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            address = f"127.0.0.1:{server.server_port}"
            results = list(inspect(f"http://pilot:secret@{address}/flight.mp4?token=secret"))
            with pytest.raises(EdgeError) as failure:
                list(inspect(f"http://pilot:secret@{address}/absent.mp4"))
        finally:
            server.shutdown()
    assert (len(results), results[0].source) == (30, f"http://{address}/flight.mp4")
    assert "secret" not in str(failure.value)


def test_memory_does_not_grow_with_the_video(tmp_path):
    used = {}
    tracemalloc.start()
    for result in inspect((TOWER for _ in range(600)), out=tmp_path / "run"):
        used[result.frame] = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert min(used[i] for i in range(500, 570)) < max(used[i] for i in range(100, 170)) + 2e6
