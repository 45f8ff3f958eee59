"""Finds what a person saw among a run's sightings, whatever number and evidence frame it has there."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from edge_runtime.detections import iou
from edge_runtime.handover.decisions import Decision
from edge_runtime.handover.names import DETECTIONS
from edge_runtime.handover.reading import record_file
from edge_runtime.records import Box, FrameResult, Sighting

_NEAR_FRAMES = 6  # a track may start a little later, or end a little sooner, in another run
_SAME_IOU = 0.6
_SAME_TO_HIDE_IOU = 0.75  # a rejected box may have been a poor double of a true one
_IDENTICAL_IOU = 0.999
_CLEAR_LEAD = 0.1  # the boxes of parallel strings overlap almost as well as two of one string


class _Head(Struct):
    source: str
    frame: int


class Frames:
    """detections.jsonl, to look up. It is read through once, when first needed, and only offsets are kept."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / DETECTIONS

    @cached_property
    def offsets(self) -> dict[str, dict[int, int]]:
        """By source and frame, in the run's order."""
        offsets: dict[str, dict[int, int]] = {}
        if record_file(self._folder, DETECTIONS):
            decoder, offset = msgspec.json.Decoder(_Head), 0
            with self._path.open("rb") as file:
                for line in file:
                    with suppress(ValueError):  # torn, where a run was killed
                        head = decoder.decode(line)
                        offsets.setdefault(head.source, {})[head.frame] = offset
                    offset += len(line)
        return offsets

    def at(self, source: str, frame: int) -> FrameResult | None:
        if (offset := self.offsets.get(source, {}).get(frame)) is None:
            return None
        with self._path.open("rb") as file, suppress(ValueError):
            file.seek(offset)
            return msgspec.json.decode(file.readline(), type=FrameResult)
        return None


def sighting_of(decision: Decision, source: str, frames: Frames) -> Sighting | None:
    """The one object that lies where the decision's did. In doubt, none."""
    nearest: dict[int, Sighting] = {}
    for step in sorted(range(-_NEAR_FRAMES, _NEAR_FRAMES + 1), key=abs):
        result = frames.at(source, decision.seen.frame + step)
        for sighting in result.objects if result else ():
            if sighting.label in (decision.seen.label, decision.answer.label):
                nearest.setdefault(sighting.asset, sighting)
    fits = sorted(((overlap(decision.seen.box, s.box), s.asset) for s in nearest.values()), reverse=True)
    (best, asset), (second, _) = [*fits, (0.0, 0), (0.0, 0)][:2]
    needed = _SAME_IOU if decision.answer.label else _SAME_TO_HIDE_IOU
    is_clear = best - second >= _CLEAR_LEAD or best > _IDENTICAL_IOU > second
    return nearest[asset] if best >= needed and is_clear else None


def overlap(first: Box, second: Box) -> float:
    return float(iou(np.array([first], np.float32), np.array([second], np.float32))[0, 0])
