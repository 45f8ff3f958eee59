"""annotated.mp4, encoded on a thread of its own."""

import itertools
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_runtime.sinks.disk import VIDEO, Disk
from edge_runtime.sinks.sink import Step
from edge_runtime.sinks.video import AnnotatedVideo
from edge_runtime.threads import Behind
from edge_runtime.timing import Stopwatch


class Recorder:
    """In flight, frames are left out while it is behind. A resumed run gets a further file."""

    def __init__(self, folder: Path, disk: Disk, backlog: int, watch: Stopwatch) -> None:
        self._folder, self._disk, self._backlog, self._watch = folder, disk, backlog, watch
        names = itertools.chain(["annotated.mp4"], (f"annotated-{n}.mp4" for n in itertools.count(2)))
        self._path = next(folder / name for name in names if not (folder / name).exists())
        self._video: AnnotatedVideo | None = None
        self._thread = Behind("edge-record")

    def write(self, step: Step) -> None:
        if self._disk.takes(VIDEO) and (self._disk.waits or len(self._thread) < self._backlog):
            kept = Step(replace(step.frame, picture=step.frame.picture.on_host()), step.result, [])
            self._thread.put(partial(self._encode, kept), self._backlog)

    def _encode(self, step: Step) -> None:
        if self._disk.takes(VIDEO):
            with self._watch.stage("write"), self._disk.writing(VIDEO, self._folder):
                self._video = self._video or AnnotatedVideo(self._path)
                self._video.write(step)

    def close(self) -> None:
        try:
            self._thread.close()
        finally:
            if self._video:
                with self._disk.writing(VIDEO, self._folder):
                    self._video.close()
