import threading
import time
from contextlib import ExitStack

import av
import numpy as np
import pytest

from edge_bench.rig import Rig, missing_programs, wait_for
from edge_runtime.live.feed import LiveFeed
from tests import drawn

SMALL, LARGE, KEY_EVERY = (160, 96), (224, 128), 6


def moving(size, count=30):
    ground = drawn.ground(size[0] + 4 * count, size[1])
    return [ground[:, 4 * index : 4 * index + size[0]] for index in range(count)]


def write_clip(path, images, codec="libx264", options=None):
    """As a camera codes: no B-frames, and frequent key frames."""
    usual = {"g": str(KEY_EVERY), "bf": "0", "sc_threshold": "0", "x265-params": "log-level=none:open-gop=0"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=30, options=usual | (options or {}))
        stream.height, stream.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")))
        container.mux(stream.encode(None))
    return path


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "small.mp4", moving(SMALL))


@pytest.fixture(scope="session")
def other_clip(tmp_path_factory):
    """Of another size and codec."""
    return write_clip(tmp_path_factory.mktemp("clips") / "large.mp4", moving(LARGE), "libx265")


@pytest.fixture
def make_rig(tmp_path):
    if missing := missing_programs():
        pytest.skip(f"needs {' and '.join(missing)} on PATH")
    with ExitStack() as rigs:
        yield lambda password=None: rigs.enter_context(Rig(tmp_path, password))


class Watcher:
    """Takes a feed's frames on a thread, as the frame loop would."""

    def __init__(self, feed, work_s):
        self.feed, self.frames = feed, []
        self._thread = threading.Thread(target=self._run, args=(work_s,))
        self._thread.start()

    def _run(self, work_s):
        for frame in self.feed.frames(False):
            self.frames.append(frame)
            time.sleep(work_s)

    def sees(self, size, count=3):
        known = len(self.frames)
        wait_for(lambda: [f.picture.size for f in self.frames[known:]].count(size) >= count, f"{size} frames")

    def goes_blind(self):
        wait_for(lambda: not self.feed.seeing, "blindness")

    def stop(self):
        self.feed.stop()
        self._thread.join()

    def assert_one_timeline(self):
        indices, times = [f.index for f in self.frames], [f.time_s for f in self.frames]
        assert (indices[0], times[0]) == (0, 0)
        assert (np.diff(indices) > 0).all() and (np.diff(times) > 0).all()
        assert indices[-1] < len(indices) + self.feed.dropped


@pytest.fixture
def watch():
    with ExitStack() as watchers:

        def start(camera, work_s=0.0):
            watcher = Watcher(LiveFeed(camera, None, hardware=True), work_s)
            watchers.callback(watcher.stop)
            return watcher

        yield start
    wait_for(lambda: not {"edge-camera", "edge-decode"} & {t.name for t in threading.enumerate()}, "threads")
