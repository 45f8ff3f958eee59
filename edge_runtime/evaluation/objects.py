"""How well a detector finds each class, and what it gets wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.datasets.labels import LabelledPhoto, Sets, boxes_of
from edge_runtime.datasets.metrics import AP_IOU, Curve, detection_curve, in_crowd, match, share, share_true
from edge_runtime.datasets.sets import Labelling
from edge_runtime.detections import Detections, Floats, areas, iou
from edge_runtime.evaluation.results import (
    MISSED,
    NOTHING,
    POOLED,
    ClassScore,
    Details,
    DetectionScore,
    Mistake,
    Plot,
)
from edge_runtime.records import Box


@dataclass(frozen=True)
class Objects:
    manifest: DetectorManifest
    sets: Sets
    found: Mapping[Path, Detections]

    def scores(self, labelling: Labelling) -> Iterator[DetectionScore]:
        for label in self.manifest.classes:
            if found := self._of(label, labelling.photos):
                curve = detection_curve(found, label)
                false = [
                    bool((scores >= self.manifest.confidence).any())
                    for photo, _, scores in found
                    if all(a.label != label for a in photo.annotations)
                ]
                name = f"{labelling.set}/{labelling.name}"
                yield DetectionScore(name, label, curve.wanted, curve.area, share_true(false))

    def classes(self) -> Iterator[ClassScore]:
        for label in self.manifest.classes:
            if found := self._of(label, self._photos()):
                curve = detection_curve(found, label)
                kept = curve.hits[curve.scores >= self.manifest.confidence].tolist()
                recall = share(sum(kept), curve.wanted)
                yield ClassScore(
                    label,
                    len(found),
                    curve.wanted,
                    curve.area,
                    share_true(kept),
                    recall,
                    curve.calibration_error,
                )

    def details(self) -> Details:
        confusion: Counter[tuple[str, str]] = Counter()
        mistakes: list[Mistake] = []
        for name, photos in self.sets.items():
            for photo in (photo for photo in photos if photo.path in self.found):
                confusion.update(self._pairs(photo))
                for label in photo.classes.intersection(self.manifest.classes):
                    mistakes += self._mistakes(name, photo, label)
        plots = [
            Plot(label, self.manifest.confidence, self._curves(label)) for label in self.manifest.classes
        ]
        return Details(plots, {"Objects": confusion}, mistakes)

    def _photos(self) -> list[LabelledPhoto]:
        return [photo for photos in self.sets.values() for photo in photos]

    def _of(self, label: str, photos: Sequence[LabelledPhoto]) -> list[tuple[LabelledPhoto, Floats, Floats]]:
        """The boxes and scores of one class, in those of the photos that label it."""
        index = self.manifest.classes.index(label)
        found = [(photo, self.found[photo.path]) for photo in photos if label in photo.classes]
        return [(photo, d.boxes[d.labels == index], d.scores[d.labels == index]) for photo, d in found]

    def _curves(self, label: str) -> dict[str, Curve]:
        groups = {**self.sets, POOLED: self._photos()}
        return {name: detection_curve(self._of(label, photos), label) for name, photos in groups.items()}

    def _pairs(self, photo: LabelledPhoto) -> Iterator[tuple[str, str]]:
        """True and given labels. Only what has no partner of its own class may pair with another."""
        classes, found = self.manifest.classes, self.found[photo.path]
        found = found.where(found.scores >= self.manifest.confidence)
        spare, left = np.ones(len(found), bool), []
        for index, label in enumerate(classes):
            own, truths = np.flatnonzero(found.labels == index), photo.of(label)
            hits = match(found.boxes[own], found.scores[own], boxes_of(truths), AP_IOU)
            yield from [(label, label)] * len(hits)
            spare[own] = ~in_crowd(found.boxes[own], photo, label) & (label in photo.classes)
            spare[own[list(hits)]] = False
            left += [truth for number, truth in enumerate(truths) if number not in hits.values()]
        found = found.where(spare)
        mixed = match(found.boxes, found.scores, boxes_of(left), AP_IOU)
        for number, index in enumerate(found.labels):
            yield left[mixed[number]].label if number in mixed else NOTHING, classes[index]
        yield from ((a.label, MISSED) for number, a in enumerate(left) if number not in mixed.values())

    def _mistakes(self, name: str, photo: LabelledPhoto, label: str) -> Iterator[Mistake]:
        """The surest false boxes are the worst, and the largest objects that got the lowest scores."""
        [(_, boxes, scores)], truths = self._of(label, [photo]), boxes_of(photo.of(label))
        kept = scores >= self.manifest.confidence
        hits, ignored = match(boxes[kept], scores[kept], truths, AP_IOU), in_crowd(boxes[kept], photo, label)
        true, given = as_boxes(truths), as_boxes(boxes[kept])
        for index, score in enumerate(scores[kept].tolist()):
            if index not in hits and not ignored[index]:
                yield Mistake("false", score, name, photo, given[index], f"{label} {score:.2f}", true, given)
        best = ((iou(truths, boxes) >= AP_IOU) * scores).max(1, initial=0)
        gravity = np.sqrt(areas(truths) / (photo.width * photo.height)) * (1 - best)
        for index in set(range(len(true))) - set(hits.values()):
            caption = f"{label}, best {best[index]:.2f}"
            yield Mistake("missed", float(gravity[index]), name, photo, true[index], caption, true, given)


def as_boxes(boxes: Floats) -> list[Box]:
    return [tuple(box) for box in boxes.tolist()]
