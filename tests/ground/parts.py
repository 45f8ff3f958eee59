"""Steps as the pipeline makes them, and waiting for other threads."""

import time

import numpy as np

from edge_runtime.assets.ledger import Finding
from edge_runtime.frame import BGR_TO_RGB, Frame, Picture
from edge_runtime.records import Asset, Defect, FrameResult, Sighting
from edge_runtime.sinks.sink import Step

BROKEN = Sighting(
    (40, 40, 120, 80), "insulator", 0.9, 7, "broken", 0.9, [Defect((70, 52, 90, 68), "broken", 0.9)]
)
SKY = (70, 130, 200)


def flat(size=(160, 96), rgb=SKY):
    return Picture([np.full((size[1], size[0], 3), rgb[::-1], np.uint8)], BGR_TO_RGB)


def step(picture=None, index=0, objects=(BROKEN,), findings=(), source="flight", **frame):
    picture = picture or flat()
    result = FrameResult(source, index, index / 30, *picture.size, True, None, list(objects))
    return Step(Frame(source, index, index / 30, picture, **frame), result, list(findings))


def found(asset, *faults, position=None):
    state = faults[0] if faults else "intact"
    record = Asset(
        asset, "insulator", 0.9, state, 0.9, [], list(faults), "flight", 0, 0.0, BROKEN.box, position
    )
    return step(findings=[Finding(record, None)])


def until(condition, patience_s=30):
    deadline = time.monotonic() + patience_s
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return outcome


def near(pixels, rgb, levels=6):
    return np.abs(np.asarray(pixels, int) - rgb).max() <= levels


class OnGpu:
    """Stands for a picture in device memory, and counts its downloads."""

    def __init__(self, picture):
        self._picture, self.size, self.fetched = picture, picture.size, []

    def scaled(self, size):
        self.fetched.append(size)
        return self._picture.scaled(size)
