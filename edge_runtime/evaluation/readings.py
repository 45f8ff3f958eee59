"""A state model on its own, reading each string along its labelled axis."""

from collections.abc import Iterator

from edge_runtime.datasets.labels import Sets
from edge_runtime.datasets.metrics import Curve, roc_auc, share_true
from edge_runtime.evaluation.observing import read_strings, verdict_of
from edge_runtime.evaluation.results import Plot, StateScore
from edge_runtime.evaluation.states import Outcome, grouped
from edge_runtime.states import FAULTS, UNKNOWN
from edge_runtime.vision.classifier import Classifier, Reading


class Readings:
    def __init__(self, classifier: Classifier, sets: Sets) -> None:
        self._thresholds = classifier.manifest.thresholds
        self._seen: list[tuple[Outcome, Reading]] = []
        for name, photos in sets.items():
            for photo in photos:
                strings = [string for string in photo.strings() if string.state != UNKNOWN]
                for string, reading in zip(strings, read_strings(classifier, photo, strings), strict=True):
                    verdict = verdict_of(classifier, reading)
                    defects = [defect for defect in reading.defects if defect.kind in verdict.faults]
                    self._seen.append((Outcome(name, photo, string, verdict.state, defects), reading))

    @property
    def outcomes(self) -> list[Outcome]:
        """Of the strings in photos that label a fault: of the others, the truth is not known."""
        return [outcome for outcome, _ in self._seen if not outcome.photo.classes.isdisjoint(FAULTS)]

    def scores(self) -> Iterator[StateScore]:
        """A fault that a set does not label is taken to be absent from its intact strings."""
        for name in dict.fromkeys(outcome.set for outcome, _ in self._seen):
            seen = [(o.true, o.photo.classes, reading) for o, reading in self._seen if o.set == name]
            for fault, threshold in self._thresholds.items():
                labelled = any(fault in classes for _, classes, _ in seen)
                faulty = [reading for true, _, reading in seen if fault in true]
                sound = [reading for true, _, reading in seen if fault not in true and (labelled or not true)]
                auc = roc_auc([r.scores[fault] for r in faulty], [r.scores[fault] for r in sound])
                found, false = (
                    share_true([r.clear and r.scores[fault] >= threshold for r in group])
                    for group in (faulty, sound)
                )
                unknown = share_true([not reading.clear for reading in faulty + sound])
                yield StateScore(name, fault, len(faulty), len(sound), auc, found, false, unknown)

    def plots(self) -> Iterator[Plot]:
        readings = {outcome.string: reading for outcome, reading in self._seen}
        for fault, threshold in self._thresholds.items():
            curves = {}
            for name, group in grouped([o for o in self.outcomes if fault in o.photo.classes]).items():
                ranked = [(readings[o.string].scores[fault], fault in o.true) for o in group]
                curves[name] = Curve.of(ranked, sum(hit for _, hit in ranked))
            yield Plot(fault, threshold, curves)
