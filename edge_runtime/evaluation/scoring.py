"""`evaluate`: from bundles and a folder of labels to every measure."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import DetectorManifest, Manifest, StateManifest
from edge_runtime.datasets.metrics import share
from edge_runtime.datasets.sets import Labelling, merged, read_labellings
from edge_runtime.engines.selection import open_engine
from edge_runtime.errors import BundleError, DataError
from edge_runtime.evaluation import observing, states
from edge_runtime.evaluation.axes import require_strings, with_axes
from edge_runtime.evaluation.objects import Objects
from edge_runtime.evaluation.readings import Readings
from edge_runtime.evaluation.report import write_report
from edge_runtime.evaluation.results import FORMAT, Details, Evaluation
from edge_runtime.states import FAULTS
from edge_runtime.vision.classifier import Classifier
from edge_runtime.vision.detector import Detector


def evaluate(
    bundle: Bundle[Manifest],
    data: Path,
    split: str,
    backend: str,
    precision: str,
    classifier: Bundle[Manifest] | None = None,
    only: Sequence[str] = (),
    out: Path | None = None,
) -> Evaluation:
    """With a `classifier`, a detector's strings are judged as in a run. `only` names the sets to score."""
    if classifier and not isinstance(bundle.manifest, DetectorManifest):
        raise BundleError(f"{bundle.folder} is a classifier. With --classifier, name a detector first.")
    judge = classifier.expect(StateManifest) if classifier else None
    labellings = _chosen(read_labellings(data, split), only)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    result, details = measure(bundle, labellings, backend, precision, judge)
    if out:
        write_report(out, result, details)
    return result


def measure(
    bundle: Bundle[Manifest],
    labellings: Sequence[Labelling],
    backend: str,
    precision: str,
    judge: Bundle[StateManifest] | None = None,
) -> tuple[Evaluation, Details]:
    if judge or isinstance(bundle.manifest, StateManifest):
        require_strings(merged(labellings))
    with ExitStack() as engines:
        engine = engines.enter_context(closing(open_engine(bundle, backend, precision)))
        result = Evaluation(
            FORMAT, bundle.manifest.name, engine.backend, engine.precision, engine.device, 0, []
        )
        if isinstance(bundle.manifest, DetectorManifest):
            second = None
            if judge:
                opened = engines.enter_context(closing(open_engine(judge, engine.backend, precision)))
                second = Classifier(judge.manifest, opened)
            result, details = _of_detector(result, Detector(bundle.manifest, engine), second, labellings)
        else:
            alone = Classifier(bundle.expect(StateManifest).manifest, engine)
            result, details = _of_classifier(result, alone, with_axes(labellings, engine.backend))
    if not result.scores and not result.faults:
        raise DataError(
            f"The data labels none of {', '.join(bundle.manifest.classes)}. Check the class names."
        )
    return result, details


def _chosen(labellings: list[Labelling], only: Sequence[str]) -> list[Labelling]:
    names = dict.fromkeys(labelling.set for labelling in labellings)
    if absent := [name for name in only if name not in names]:
        raise DataError(f"There is no set named {absent[0]} in this split. Choose from: {', '.join(names)}.")
    return [labelling for labelling in labellings if not only or labelling.set in only]


def _of_detector(
    result: Evaluation, detector: Detector, classifier: Classifier | None, labellings: Sequence[Labelling]
) -> tuple[Evaluation, Details]:
    sets, details = merged(labellings), Details()
    wanted = {*detector.manifest.classes, *(FAULTS if classifier else ())}
    photos = list({p.path: p for photos in sets.values() for p in photos if p.classes & wanted}.values())
    if classifier:
        found, reported = observing.run(detector, classifier, photos)
        result, details = _with_states(result, list(states.run_outcomes(sets, reported)))
        empty = list(states.empty_photos(sets, reported)) if photos else []
        result = replace(result, classifier=classifier.manifest.name, empty_photos=empty)
    else:
        found = observing.detect(detector, photos)
    objects = Objects(detector.manifest, sets, found)
    scores = [score for labelling in labellings for score in objects.scores(labelling)]
    mean = _weighted((s.ap50, s.objects) for s in scores if s.objects)
    return replace(
        result, mean=mean, scores=scores, classes=list(objects.classes())
    ), objects.details() + details


def _of_classifier(
    result: Evaluation, classifier: Classifier, labellings: Sequence[Labelling]
) -> tuple[Evaluation, Details]:
    readings = Readings(classifier, merged(labellings))
    scores = list(readings.scores())
    mean = _weighted((s.auc, s.faulty) for s in scores if s.faulty and s.sound)
    result, details = _with_states(replace(result, mean=mean, scores=scores), readings.outcomes)
    return result, Details(list(readings.plots())) + details


def _with_states(result: Evaluation, outcomes: Sequence[states.Outcome]) -> tuple[Evaluation, Details]:
    faults, alarms = list(states.fault_scores(outcomes)), list(states.false_alarms(outcomes))
    return replace(result, faults=faults, false_alarms=alarms), states.state_details(outcomes)


def _weighted(rows: Iterable[tuple[float, int]]) -> float:
    listed = list(rows)
    return share(sum(value * count for value, count in listed), sum(count for _, count in listed))
