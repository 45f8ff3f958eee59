"""Gives each physical object one asset number, however the camera moves."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from edge_runtime.assets.camera import Motion
from edge_runtime.assets.matching import Matcher, Moment, best_pairs, looks_of, loose_iou
from edge_runtime.assets.track import Fix, Track, cut_sides
from edge_runtime.detections import Detections, clipped
from edge_runtime.frame import Frame, Image
from edge_runtime.records import Box

WEAK = 0.2  # of the confidence: a detection this weak keeps a track alive, but starts none
_CERTAIN = 0.85  # a score that confirms an object at once
_HITS = 3  # confident key frames that otherwise confirm it
_SWEEP_HITS = 2  # what a sweep counts for
_SHOW_S = 0.55  # an object is reported for this long after its last confident detection
_FORGET_S = 10.0
_FORGET_UNCONFIRMED_S = 0.35


class Tracker:
    """Follows the objects of one source."""

    def __init__(self, matcher: Matcher, numbers: Iterator[int]) -> None:
        self.tracks: list[Track] = []
        self._matcher, self._numbers = matcher, numbers
        self._now = Moment(0, 0.0, (1, 1))

    def fork(self) -> "Tracker":
        """A copy to carry forward, which leaves this one where it is."""
        twin = copy(self)
        twin.tracks = [copy(track) for track in self.tracks]
        return twin

    def carry(self, frame: Frame, motion: Motion) -> None:
        for track in self.tracks:
            if track.scene == motion.scene:
                track.carry(motion.step, frame.time_s - self._now.time_s, frame.time_s)
        self._now = Moment(motion.scene, frame.time_s, frame.picture.size)

    def correct(self, found: Detections, view: Image, sweep: bool, first: bool) -> None:
        """Takes in a key frame. The `first` confirms its objects at once, as it may be the only one."""
        now, confidence = self._now, self._matcher.confidence
        looks = looks_of(found.boxes, view, now.size)
        fixes = [
            Fix(box, axis, score, cut_sides(box, now.size), now.time_s, look)
            for box, axis, score, look in zip(
                _boxes(found), found.axes, found.scores.tolist(), looks, strict=True
            )
        ]
        pairs, new = self._matcher.match(self.tracks, found, looks, now)
        for track, index in pairs:
            track.correct(fixes[index], now.scene)
        for index in np.flatnonzero(new & (found.scores >= confidence)):
            self.tracks.append(Track(int(found.labels[index]), now.scene, fixes[index]))
        for track in self.tracks:
            found_now = track.fix in fixes
            sure = found_now and track.fix.score >= confidence
            # What a sweep found may be too small for the whole view, so only a sweep can lose it.
            track.swept = sure if sweep else track.swept and track.scene == now.scene
            track.matched = found_now or track.swept
            if sure:
                track.score, track.sure_s = track.fix.score, now.time_s
                track.hits += _SWEEP_HITS if sweep else 1
                if not track.asset and (first or track.hits >= _HITS or track.score >= _CERTAIN):
                    track.asset = next(self._numbers)
        self.tracks = [track for track in self.tracks if self._remembered(track)]

    def in_view(self) -> list[tuple[Track, Box]]:
        return [
            (track, track.box)
            for track in self.tracks
            if track.asset
            and track.matched
            and track.scene == self._now.scene
            and (track.swept or self._now.time_s - track.sure_s < _SHOW_S)
        ]

    def measured(self, found: Detections) -> list[tuple[Track, Box]]:
        """The objects in view, with the boxes detected in a frame between key frames.

        No track changes, so the list of assets is the same with and without --every-frame.
        """
        shown, boxes = self.in_view(), _boxes(found)
        carried = np.array([box for _, box in shown], np.float32).reshape(-1, 4)
        overlap = loose_iou(clipped(carried, self._now.size), found.boxes, self._now.size)
        labels = np.array([track.label for track, _ in shown])[:, None]
        for row, column in best_pairs(overlap * (overlap > 0.4) * (labels == found.labels)):
            shown[row] = shown[row][0], boxes[column]
        return shown

    def _remembered(self, track: Track) -> bool:
        if track.asset:
            return self._now.time_s - track.fix.time_s < _FORGET_S
        return track.swept or self._now.time_s - track.sure_s < _FORGET_UNCONFIRMED_S


def _boxes(found: Detections) -> list[Box]:
    return [tuple(box) for box in found.boxes.tolist()]
