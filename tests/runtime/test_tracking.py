"""The real pipeline round a detector of red blocks, so that every error is the tracker's."""

import dataclasses
import functools
import threading
import time

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge_runtime.bundles.bundle import Bundle, open_bundle
from edge_runtime.detections import iou
from edge_runtime.engines.engine import Choice
from edge_runtime.engines.host import HostEngine
from edge_runtime.pipeline import Pipeline
from edge_runtime.sources.feed import Feed
from edge_runtime.timing import Latencies, Stopwatch
from edge_runtime.vision.detector import Detector
from tests.drawn import ground

BLOCKS = [(500, 300, 560, 330), (620, 300, 680, 330), (740, 420, 764, 436)]


class RedBlocks:
    device, lanes = "test", 1

    def run(self, inputs):
        stats = cv2.connectedComponentsWithStats((inputs["images"][0, ..., 0] > 240).astype(np.uint8))[2][1:]
        return {
            "boxes": np.c_[stats[:, :2], stats[:, :2] + stats[:, 2:4]].astype(np.float32),
            "scores": np.full(len(stats), 0.6, np.float32),
            "labels": np.zeros(len(stats), np.int32),
            "axes": np.tile(np.float32([1, 0, 10]), (len(stats), 1)),
        }


fields = functools.cache(ground)


def view(x, y, seed=0, blocks=BLOCKS):
    image = fields(1280, 720, seed)[y : y + 360, x : x + 640, ::-1].copy()
    for x0, y0, x1, y1 in blocks:
        cv2.rectangle(image, (x0 - x, y0 - y), (x1 - x - 1, y1 - y - 1), (0, 0, 255), -1)
    return image


def detector_of(**rules):
    bundle = open_bundle("compact")
    manifest = replace(
        bundle.manifest, **{"classes": ("damper",), "input_size": (640, 384), "calibration": {}} | rules
    )
    choice = Choice(Bundle(bundle.folder, manifest), "test", "fp32", manifest.weights)
    return Detector(manifest, HostEngine(choice, RedBlocks()))


def follow(frames, fps=30, every_frame=False):
    pipeline = Pipeline(
        detector_of(zooms=(2,)), lambda *_: [], 0.35, 10, every_frame, Stopwatch(), Latencies()
    )
    return [step.result for step in pipeline.run(Feed(frames, "auto", None, fps, False).frames(False), 4)]


def assets(results):
    return {item.asset for result in results for item in result.objects}


@pytest.mark.parametrize("every_frame", [False, True])
def test_a_swaying_camera_keeps_numbers_and_carried_boxes_stay_on_their_objects(every_frame):
    path = [(int(320 + 110 * np.sin(i / 6)), int(180 + 50 * np.sin(i / 4))) for i in range(60)]
    results = follow([view(*place) for place in path], every_frame=every_frame)
    assert len(assets(results)) == 3
    for result, (x, y) in zip(results, path, strict=True):
        assert (
            iou(np.subtract(BLOCKS, [x, y, x, y]), np.array([o.box for o in result.objects])).max(1) > 0.75
        ).all()


def test_a_jerk_by_the_distance_between_two_twins_does_not_swap_them():
    results = follow([view(320, 180)] * 10 + [view(440, 180)] * 10)
    assert results[10].detected
    assert len(assets(results)) == 3
    assert {o.asset: round(o.box[0]) - 120 for o in results[0].objects} == {
        o.asset: round(o.box[0]) for o in results[-1].objects
    }


@pytest.mark.parametrize("cover", ["black", "noise", "branch"])
def test_a_blocked_lens_gives_no_boxes_and_then_the_same_numbers(cover):
    rng = np.random.default_rng(0)
    covers = {
        "black": lambda i: np.zeros((360, 640, 3), np.uint8),
        "noise": lambda i: rng.integers(0, 60, (360, 640, 3), np.uint8),
        "branch": lambda i: view(5 * i, 0, seed=5, blocks=[]),
    }
    results = follow([view(320, 180)] * 10 + [covers[cover](i) for i in range(45)] + [view(420, 140)] * 10)
    assert not assets(results[10:55])
    assert assets(results[55:]) == assets(results[:10]) == {1, 2, 3}


def test_an_object_that_leaves_the_frame_and_returns_is_one_asset():
    out = list(range(320, 0, -8)) + [0] * 30
    results = follow([view(x, 180) for x in out + out[::-1]])
    assert len(results[55].objects) == 2
    assert len(assets(results)) == 3


def test_objects_that_move_against_the_ground_are_followed():
    frames = [
        view(320, 180, blocks=np.add(BLOCKS, [4 * i - 100, 0, 4 * i - 100, 0]).tolist()) for i in range(60)
    ]
    assert len(assets(follow(frames))) == 3


def test_a_bare_sky_has_no_motion_to_measure_but_its_objects_are_followed():
    sky = np.full((360, 640, 3), 200, np.uint8)
    frames = [
        cv2.rectangle(sky.copy(), (100 + 3 * i, 100), (140 + 3 * i, 120), (0, 0, 255), -1) for i in range(60)
    ]
    assert assets(follow(frames)) == {1}


def test_a_cut_to_another_tower_starts_new_assets():
    other = view(320, 180, seed=9, blocks=[(495, 285, 565, 340)])
    results = follow([view(320, 180)] * 10 + [other] * 15)
    assert results[10].detected
    assert assets(results[10:]) == {4}


def test_a_flicker_is_no_asset():
    assert not assets(follow([view(320, 180, blocks=BLOCKS if i == 6 else []) for i in range(20)]))


@pytest.mark.parametrize("fps", [5, 24, 25, 29.97, 30, 60])
def test_the_detector_runs_ten_times_a_second(fps):
    results = follow([view(320, 180)] * int(2 * fps), fps)
    assert sum(result.detected for result in results) == min(20, len(results))


def test_a_cameras_frames_get_results_while_a_sweep_runs_and_the_same_assets():
    def run(live):
        go, detector = threading.Event(), detector_of(zooms=(1.2,))
        submit, calls = detector.engine.submit, []

        def held_tiles(canvas, origin):
            calls.append(canvas.size)
            if live and canvas.size != calls[0] and len(calls) > 10:
                detector.engine._threads.submit(go.wait, 30)
            return submit(canvas, origin)

        detector.engine.submit = held_tiles
        views = [view(300 + i, 200, blocks=BLOCKS[: 2 + (i >= 30)]) for i in range(40)]
        frames = Feed(views, "auto", None, 30, False).frames(False)
        arriving = (dataclasses.replace(f, arrived_at=time.perf_counter() if live else None) for f in frames)
        pipeline = Pipeline(detector, lambda *_: [], 0.35, 10, False, Stopwatch(), Latencies())
        results, found = [], []
        for step in pipeline.run(arriving, 0):
            results.append(step.result)
            found += [finding.asset for finding in step.findings]
            if step.frame.index == 32:
                results.append(go.is_set() or pipeline.detector.engine._threads._work_queue.qsize() > 0)
                go.set()
        return results, found

    (stored, expected), (live, found) = run(False), run(True)
    assert live.pop(33) is True  # the tiles of frame 30 were still waiting
    assert found == expected and len({asset.asset for asset in found}) == 3
    for got, wanted in zip(live, stored[:33] + stored[34:], strict=True):
        boxes = [np.array([item.box for item in result.objects]) for result in (got, wanted)]
        assert boxes[0] == pytest.approx(boxes[1], abs=3)
