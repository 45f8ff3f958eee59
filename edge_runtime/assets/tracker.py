"""Gives each physical object one asset number, however the camera moves."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge_runtime.assets.camera import Motion
from edge_runtime.assets.track import Fix, Track, cut_sides
from edge_runtime.detections import Detections, Floats, along, iou, share_inside
from edge_runtime.frame import Frame, Image, Size

WEAK = 0.4  # of the confidence: a detection this weak keeps a track alive, but starts none
_CERTAIN = 0.7  # a score that confirms an object at once
_HITS = 3  # confident key frames that otherwise confirm it
_SHOW_S = 0.5  # an object is reported for this long after its last confident detection
_FORGET_S = 10.0
_FORGET_UNCONFIRMED_S = 0.55
_SLACK = 0.008  # of the frame's long side: how far off a prediction may be after one key frame
_LOOK = (12, 12)


class Tracker:
    """Follows the objects of one source."""

    def __init__(self, confidence: float, string_label: int | None, numbers: Iterator[int]) -> None:
        self.tracks: list[Track] = []
        self._confidence, self._string_label, self._numbers = confidence, string_label, numbers
        self._scene, self._time_s, self._size = 0, 0.0, (1, 1)

    def carry(self, frame: Frame, motion: Motion) -> None:
        for track in self.tracks:
            if track.scene == motion.scene:
                track.carry(motion.step, frame.time_s - self._time_s, frame.time_s)
        self._scene, self._time_s, self._size = motion.scene, frame.time_s, frame.picture.size

    def correct(self, frame: Frame, found: Detections, view: Image, key: bool) -> None:
        """Only key frames start and confirm objects, so the asset list does not depend on --every-frame."""
        fixes = [self._fix(found, index, view) for index in range(len(found))]
        affinity, claimed = self._affinity(found, fixes)
        for track in self.tracks:
            track.matched = False
        for row, column in _best_pairs(affinity):
            claimed[column] = True
            self.tracks[row].correct(fixes[column], self._scene)
            self._count(self.tracks[row], frame, key)
        if not key:
            return
        for column in np.flatnonzero(~claimed & (found.scores >= self._confidence)):
            fix = fixes[column]
            self.tracks.append(Track(int(found.labels[column]), self._scene, fix, fix.score, fix.time_s))
            self._count(self.tracks[-1], frame, key)
        self.tracks = [
            track
            for track in self.tracks
            if (track.matched
            and track.asset)
            or frame.time_s - track.hit_s < (_FORGET_S if track.asset else _FORGET_UNCONFIRMED_S)
        ]

    def in_view(self) -> list[Track]:
        return [
            track
            for track in self.tracks
            if track.asset
            and track.matched
            and track.scene == self._scene
            and self._time_s - track.sure_s < _SHOW_S
        ]

    def _count(self, track: Track, frame: Frame, key: bool) -> None:
        track.matched = True
        confident = track.fix.score >= self._confidence
        if confident:
            track.score, track.sure_s = track.fix.score, frame.time_s
        if key and (confident or track.asset):
            track.hits, track.hit_s = track.hits + 1, frame.time_s
            if not track.asset and (frame.index == 0 or track.hits >= _HITS or track.score >= _CERTAIN):
                track.asset = next(self._numbers)

    def _fix(self, found: Detections, index: int, view: Image) -> Fix:
        x0, y0, x1, y1 = found.boxes[index].tolist()
        box = (x0, y0, x1, y1)
        look = _look(view, box, self._size)
        return Fix(
            box, found.axes[index], float(found.scores[index]), cut_sides(box, self._size), self._time_s, look
        )

    def _affinity(self, found: Detections, fixes: list[Fix]) -> tuple[Floats, np.ndarray]:
        """How well [tracks, detections] fit, 0 meaning not at all; and which detections are a tracked object's part."""
        tracks = self.tracks
        if not tracks or not fixes:
            return np.zeros((0, 0), np.float32), np.zeros(len(fixes), bool)
        whole = np.array([track.box for track in tracks], np.float32)
        boxes = whole.clip(0, np.array(self._size * 2, np.float32))
        here = np.array([track.scene == self._scene for track in tracks])[:, None]
        labels = np.array([track.label for track in tracks])[:, None]
        same_label, strings = (
            labels == found.labels,
            (labels == self._string_label) & (found.labels == self._string_label),
        )
        confident = found.scores >= self._confidence

        margin = np.array([-1, -1, 1, 1], np.float32) * _SLACK * max(self._size)
        visible = (boxes[:, 2:] > boxes[:, :2]).all(1, keepdims=True)
        overlap = iou(boxes + margin, found.boxes + margin) * (here & visible)
        exact = iou(boxes, found.boxes) * here
        axes = np.array([track.axis for track in tracks])
        in_track = (share_inside(found.boxes, boxes + margin) > 0.7).T & along(found.axes, axes).T
        holds_track = (share_inside(boxes, found.boxes + margin) > 0.7) & along(axes, found.axes)
        part = (in_track | holds_track) & strings & here & visible
        placed = np.where(confident, (overlap > 0.25) | part, overlap > 0.45) & (same_label | (exact > 0.6))

        # Where the camera's motion was lost or is in doubt, an object is known by its look.
        sizes, new_sizes = whole[:, None, 2:] - whole[:, None, :2], found.boxes[:, 2:] - found.boxes[:, :2]
        alike = (np.abs(np.log(new_sizes / sizes)) < 0.4).all(2)
        likeness = np.array([track.fix.look for track in tracks]) @ np.array([fix.look for fix in fixes]).T
        apart = np.linalg.norm(
            (whole[:, None, :2] + whole[:, None, 2:] - found.boxes[:, :2] - found.boxes[:, 2:]) / 2, axis=2
        )
        unseen_s = np.array([self._time_s - track.fix.time_s for track in tracks])[:, None]
        reach = np.where(here, np.minimum(0.04 + 0.1 * unseen_s, 0.2), 0.5) * max(self._size)
        known = same_label & confident & alike & (likeness > 0.75) & (apart < reach)

        confirmed = np.array([track.asset > 0 for track in tracks])[:, None]
        affinity = (placed | known) * (
            1 + overlap + 0.3 * likeness + 0.3 * confident + 0.3 * confirmed + 0.5 * placed
        )
        fresh = confirmed & (unseen_s < _SHOW_S)
        return affinity.astype(np.float32), (((in_track & part) | (exact > 0.7)) & fresh).any(0)


def _look(view: Image, box: tuple[float, float, float, float], frame_size: Size) -> Floats:
    x0, y0, x1, y1 = (side * view.shape[1] / frame_size[0] for side in box)
    pad = 4 + 0.15 * min(x1 - x0, y1 - y0)
    patch = view[max(int(y0 - pad), 0) : int(y1 + pad) + 1, max(int(x0 - pad), 0) : int(x1 + pad) + 1]
    sampled = cv2.resize(patch, (4 * _LOOK[0], 4 * _LOOK[1]))
    tiny = cv2.resize(sampled, _LOOK, interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(np.float32)
    tiny -= tiny.mean(0)
    return np.asarray(tiny.ravel() / (np.linalg.norm(tiny) + 1e-3), np.float32)


def _best_pairs(affinity: Floats) -> Iterator[tuple[int, int]]:
    affinity = affinity.copy()
    while affinity.size and affinity.max() > 0:
        row, column = divmod(int(affinity.argmax()), affinity.shape[1])
        affinity[row] = affinity[:, column] = 0
        yield row, column
