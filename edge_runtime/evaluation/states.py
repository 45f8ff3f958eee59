"""How often each string ends with the right state."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_runtime.datasets.labels import Annotation, LabelledPhoto, Sets, boxes_of
from edge_runtime.datasets.metrics import match, share, share_true
from edge_runtime.evaluation.objects import as_boxes
from edge_runtime.evaluation.results import (
    MISSED,
    POOLED,
    Details,
    EmptyPhotos,
    FalseAlarms,
    FaultScore,
    Mistake,
)
from edge_runtime.records import Defect, Sighting
from edge_runtime.states import FAULTS, INSULATOR, INTACT, UNKNOWN

STATE_IOU = 0.4
_MISSING_CAP, _BROKEN, _FLASHOVER = FAULTS


@dataclass(frozen=True)
class Outcome:
    """One labelled string whose true state is known, and what it was given."""

    set: str
    photo: LabelledPhoto
    string: Annotation
    state: str  # or MISSED
    defects: Sequence[Defect]
    pooled: bool = True

    @property
    def true(self) -> frozenset[str]:
        return self.photo.true_faults(self.string)

    @property
    def given(self) -> frozenset[str]:
        """In the photo's own terms: where broken is labelled and missing_cap is not, both are broken."""
        kinds = {self.state, *(defect.kind for defect in self.defects)}.intersection(FAULTS)
        if _BROKEN in self.photo.classes and _MISSING_CAP not in self.photo.classes:
            return frozenset(_BROKEN if kind == _MISSING_CAP else kind for kind in kinds)
        return frozenset(kinds)

    @property
    def judged(self) -> bool:
        return self.state not in (MISSED, UNKNOWN)


def run_outcomes(sets: Sets, reported: Mapping[Path, Sequence[Sighting]]) -> Iterator[Outcome]:
    """Crops of single strings are not what a run is given, so they stay out of the pool."""
    for name, photos in sets.items():
        for photo in (photo for photo in photos if not photo.classes.isdisjoint(FAULTS)):
            strings, seen = photo.insulators(), [s for s in reported[photo.path] if s.label == INSULATOR]
            boxes = np.array([s.box for s in seen], np.float32).reshape(-1, 4)
            pairs = match(boxes, np.array([s.score for s in seen], np.float32), boxes_of(strings), STATE_IOU)
            partners = {string: seen[index] for index, string in pairs.items()}
            for index, string in enumerate(strings):
                if string.state != UNKNOWN:
                    found = partners.get(index)
                    state, defects = (found.state or UNKNOWN, found.defects) if found else (MISSED, [])
                    yield Outcome(name, photo, string, state, defects, pooled=not photo.is_strip)


def fault_scores(outcomes: Sequence[Outcome]) -> Iterator[FaultScore]:
    for fault in FAULTS:
        for name, group in grouped([o for o in outcomes if fault in o.photo.classes]).items():
            caught = [fault in o.given for o in group if fault in o.true]
            cleared = [o.judged and fault not in o.given for o in group if fault not in o.true]
            states = Counter(o.state for o in group)
            counts = len(caught), sum(caught), len(cleared), sum(cleared), states[MISSED], states[UNKNOWN]
            yield FaultScore(name, fault, *counts, (share_true(caught) + share_true(cleared)) / 2)


def false_alarms(outcomes: Sequence[Outcome]) -> Iterator[FalseAlarms]:
    kinds = {_BROKEN, _FLASHOVER}
    intact = [o for o in outcomes if not o.true and kinds - o.photo.classes]
    for name, group in grouped(intact).items():
        called = sum(not o.given.isdisjoint(kinds - o.photo.classes) for o in group)
        yield FalseAlarms(name, len(group), called, share(called, len(group)))


def empty_photos(sets: Sets, reported: Mapping[Path, Sequence[Sighting]]) -> Iterator[EmptyPhotos]:
    for name, photos in sets.items():
        if false := [
            any(sighting.label == INSULATOR for sighting in reported[photo.path])
            for photo in photos
            if INSULATOR in photo.classes and all(a.label != INSULATOR for a in photo.annotations)
        ]:
            yield EmptyPhotos(name, len(false), sum(false), share_true(false))


def state_details(outcomes: Sequence[Outcome]) -> Details:
    pairs = [(_gravest(o.true), _gravest(o.given) if o.judged else o.state, o.pooled) for o in outcomes]
    confusion = Counter((true, given) for true, given, pooled in pairs if pooled)
    wrong = [_mistake(o) for o in outcomes if not o.judged or o.true != o.given]
    return Details([], {"States": confusion} if confusion else {}, wrong)


def grouped(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    """By set, and then pooled if that adds anything."""
    groups = {name: [o for o in outcomes if o.set == name] for name in dict.fromkeys(o.set for o in outcomes)}
    pool = [o for o in outcomes if o.pooled]
    return groups | {POOLED: pool} if len({o.set for o in pool}) > 1 else groups


def _gravest(faults: frozenset[str]) -> str:
    return min(faults, key=FAULTS.index, default=INTACT)


def _mistake(outcome: Outcome) -> Mistake:
    """A fault that is passed as sound is the worst, then one not judged, then a false alarm."""
    photo, true, given = outcome.photo, outcome.true, outcome.given
    if true and not given:
        gravity = 4.0 if outcome.judged else 3.0
    else:
        gravity = (not true) + max((defect.score for defect in outcome.defects), default=-1.0)
    caption = f"{'+'.join(sorted(true)) or INTACT} as {'+'.join(sorted(given)) or outcome.state}"
    faults = [box for fault in FAULTS for box in photo.faults_on(outcome.string, fault)]
    boxes, spots = as_boxes(boxes_of([outcome.string, *faults])), [d.box for d in outcome.defects]
    return Mistake("state", gravity, outcome.set, photo, boxes[0], caption, boxes, spots)
