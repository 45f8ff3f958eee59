"""edge-run, the peers and bare decoding, in turn on the same frames."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from edge_bench import workloads
from edge_bench.peer import Peer, Request
from edge_bench.results import (
    DEFAULT,
    DETECT,
    DETECT_640,
    EVERY_FRAME,
    KEY_FRAMES,
    OURS,
    TILES,
    WHOLE_JOB,
    Round,
    Timing,
)
from edge_bench.rounds import Case, in_turn, metered
from edge_bench.settings import Settings
from edge_bench.timing import time_run
from edge_runtime.bundles.bundle import DEFAULT_DETECTOR, open_bundle
from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.frame import Size
from edge_runtime.inspection import DETECT_RATE
from edge_runtime.records import FrameResult
from edge_runtime.states import INSULATOR
from edge_runtime.vision.tiling import levels

_YOLOS = {"YOLO26n": "yolo26n", "YOLO11n": "yolo11n"}
_REFERENCES = {"SSD300": ("ssd300", (300, 300)), "Faster R-CNN R50-FPN": ("faster-rcnn", (1024, 608))}
_DEFAULT_SIDE, _STRIDE = 640, 32  # Ultralytics' own
_TRIAL_FRAMES, _WARM_UP_FRAMES = 30, 6
_REFERENCE_SHARE = 1 / 4  # of --seconds, for a round of one of torchvision's
_log = logging.getLogger(__name__)


class Contest:
    def __init__(self, settings: Settings, peer: Peer, weights: Sequence[Path]) -> None:
        self._settings, self._peer, self._flight = settings, peer, settings.flight
        self._models = {str(path): str(path.absolute()) for path in weights} or _YOLOS
        self._manifest = open_bundle(DEFAULT_DETECTOR).expect(DetectorManifest).manifest
        _log.info("Finding the flight's objects")
        self._found = time_run(settings, self._flight)[1]
        self._boxes = None if weights else [_boxes(result) for result in self._found]

    def trials(self) -> list[Timing]:
        """Each of the peer's back ends, on a few frames."""
        cases = [
            self._case(name, DETECT, self._on_flight(model, backend, _TRIAL_FRAMES))
            for name, model in self._models.items()
            for backend in self._peer.backends
        ]
        return in_turn(cases, self._settings.rounds)

    def timings(self, trials: Sequence[Timing]) -> list[Timing]:
        backends = {}
        for name in self._models:
            rates = [trial.fps or 0 for trial in trials if trial.name == name]
            backends[name] = self._peer.backends[rates.index(max(rates))]
        cases = [
            *self._flight_cases(backends),
            *workloads.cases(self._settings, "4k"),
            *self._photo_cases(backends),
        ]
        return in_turn(cases, self._settings.rounds)

    def _flight_cases(self, backends: dict[str, str]) -> Iterator[Case]:
        settings, flight, frames = self._settings, self._flight, len(self._found)
        fps = (frames - 1) / self._found[-1].time_s if frames > 1 else DETECT_RATE
        stride = max(round(fps / DETECT_RATE), 1)
        yield workloads.decoding_case(settings, settings.flight_name, flight)
        yield Case(OURS, DEFAULT, settings.flight_name, lambda: time_run(settings, flight)[0])
        yield Case(
            OURS, EVERY_FRAME, settings.flight_name, lambda: time_run(settings, flight, [EVERY_FRAME])[0]
        )
        for name, model in self._models.items():
            detect = self._on_flight(model, backends[name], frames)
            track = msgspec.structs.replace(detect, job="track", fps=fps, boxes=self._boxes)
            yield self._case(name, DETECT, detect)
            yield self._case(
                name, DETECT_640, msgspec.structs.replace(detect, size=_default_size(flight.size))
            )
            yield self._case(name, WHOLE_JOB, track)
            yield self._case(
                name,
                KEY_FRAMES,
                msgspec.structs.replace(track, stride=stride, frames=frames - frames % stride),
            )
        for name, (model, size) in _REFERENCES.items():
            source, patience_s = str(flight.path.absolute()), settings.seconds * _REFERENCE_SHARE
            yield self._case(
                name,
                f"{DETECT}, torchvision",
                Request("reference", model, "torch", size, source, frames, patience_s),
            )

    def _photo_cases(self, backends: dict[str, str]) -> Iterator[Case]:
        yield from workloads.cases(self._settings, workloads.LARGE_PHOTOS)
        photos = workloads.WORKLOADS[workloads.LARGE_PHOTOS].footage(self._settings.inputs)
        size, source, count = self._manifest.input_size, str(photos.path.absolute()), self._settings.seconds
        passes = levels(photos.size, size, self._manifest.zooms)
        for name, model in self._models.items():
            request = Request("tiles", model, backends[name], size, source, count, levels=passes)
            yield replace(self._case(name, TILES, request), source=workloads.LARGE_PHOTOS)

    def _on_flight(self, model: str, backend: str, frames: int) -> Request:
        (width, height), size = self._flight.size, self._manifest.input_size
        upright = size[::-1] if height > width else size  # as ours is transposed for such a video
        return Request(
            "detect",
            model,
            backend,
            upright,
            str(self._flight.path.absolute()),
            min(frames, len(self._found)),
        )

    def _case(self, name: str, job: str, request: Request) -> Case:
        few = 1 if request.job in ("tiles", "reference") else min(_WARM_UP_FRAMES, request.frames)
        warm_ups = [msgspec.structs.replace(request, frames=few)]

        def measure() -> Round:
            if warm_ups:
                self._peer.time(warm_ups.pop())
            return metered(partial(self._peer.time, request))

        return Case(name, job, self._settings.flight_name, measure, request.backend)


def _default_size(picture: Size) -> Size:
    """What Ultralytics pads this picture to by default. The square of a default export would be slower."""
    width, height = (-(-side * _DEFAULT_SIDE // (max(picture) * _STRIDE)) * _STRIDE for side in picture)
    return width, height


def _boxes(result: FrameResult) -> list[list[float]]:
    return [[*item.box, item.score, float(item.label != INSULATOR)] for item in result.objects]
