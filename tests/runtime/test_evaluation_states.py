import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

import edge_runtime
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.detections import Detections
from edge_runtime.errors import BundleError, DataError
from edge_runtime.evaluation import evaluate, states
from edge_runtime.evaluation.objects import Objects
from edge_runtime.evaluation.results import MISSED, NOTHING, POOLED
from edge_runtime.records import Defect, Sighting


def row(index, right=100):
    return (0, 20 * index, right, 20 * index + 10)


def photo(name, classes, *annotations):
    return LabelledPhoto(Path(name), 200, 200, frozenset(classes), annotations)


def label(name, box, **more):
    return Annotation(name, np.float32(box), **more)


def seen(box, state, *kinds):
    return Sighting(box, "insulator", 0.9, 1, state, 0.9, [Defect(box, kind, 0.9) for kind in kinds])


def test_a_missed_or_unknown_string_is_wrong_and_a_truly_unknown_one_is_left_out():
    truths = ["missing_cap"] * 3 + ["intact"] * 4 + ["unknown"]
    strings = [label("insulator", row(i), state=state) for i, state in enumerate(truths)]
    reported = [
        seen(row(0, right=41), "missing_cap"),
        seen(row(1, right=39), "missing_cap"),
        seen(row(2), "unknown"),
        seen(row(3), "intact"),
        seen(row(4), "flashover", "flashover"),
        seen(row(5), "unknown"),
        seen(row(7), "broken"),
    ]
    sets = {"a": [photo("1", ["insulator", "missing_cap"], *strings)]}
    outcomes = list(states.run_outcomes(sets, {Path("1"): reported}))
    [score] = states.fault_scores(outcomes)
    assert (score.faulty, score.caught, score.sound, score.cleared) == (3, 1, 4, 2)
    assert (score.missed, score.unknown, score.balanced) == (2, 2, pytest.approx(5 / 12))
    assert [(a.intact, a.called) for a in states.false_alarms(outcomes)] == [(4, 1)]


@pytest.mark.parametrize(("also", "caught"), [([], 1), (["missing_cap"], 0)])
def test_a_missing_cap_counts_as_broken_only_where_it_has_no_label_of_its_own(also, caught):
    labels = label("insulator", row(0)), label("broken", (40, 0, 50, 10)), label("flashover", (0, 0, 9, 9))
    sets = {"a": [photo("1", ["insulator", "broken", "flashover", *also], *labels)]}
    reported = {Path("1"): [seen(row(0), "missing_cap", "missing_cap", "flashover")]}
    outcomes = list(states.run_outcomes(sets, reported))
    scores = {score.label: score.caught for score in states.fault_scores(outcomes)}
    assert (scores["broken"], scores["flashover"], list(states.false_alarms(outcomes))) == (caught, 1, [])


def test_crops_stay_out_of_the_pool():
    whole = [photo("1", ["insulator", "missing_cap"], label("insulator", row(0)))]
    sets = {"a": whole, "b": whole, "crops": [photo("1", ["missing_cap"])]}
    scores = states.fault_scores(list(states.run_outcomes(sets, {Path("1"): []})))
    assert {score.set: score.sound for score in scores} == {"a": 1, "b": 1, "crops": 1, POOLED: 2}


def test_only_photos_known_to_be_empty_count_as_empty():
    crowded = photo("3", ["insulator"], label("insulator", row(0), crowd=True))
    photos = [photo("1", ["insulator"]), photo("2", ["insulator"]), crowded, photo("4", ["ring"])]
    reported = {p.path: [seen(row(0), "intact")] for p in photos} | {Path("2"): []}
    assert [(e.photos, e.false) for e in states.empty_photos({"a": photos}, reported)] == [(2, 1)]


def test_classes_are_pooled_and_confused_only_where_they_are_labelled():
    manifest = open_bundle("compact").manifest
    both = photo("1", ["ring", "damper"], label("ring", row(0)), label("ring", row(1)), label("ring", row(2)))
    sets = {"a": [both], "b": [photo("2", ["ring"], label("ring", row(0)))]}

    def found(*names):
        labels = np.array([manifest.classes.index(name) for name in names])
        boxes = np.float32([row(0), row(1), row(5)])
        return Detections(boxes, np.float32([0.99, 0.98, 0.97]), labels, np.zeros((3, 5), np.float32))

    objects = Objects(
        manifest,
        sets,
        {Path("1"): found("ring", "damper", "ring"), Path("2"): found("ring", "damper", "spacer")},
    )
    ring = next(score for score in objects.classes() if score.label == "ring")
    assert (ring.photos, ring.objects, ring.ap50, ring.precision, ring.recall) == (2, 4, 0.5, 2 / 3, 0.5)
    details = objects.details()
    pairs = {("ring", "ring"): 2, ("ring", "damper"): 1, ("ring", MISSED): 1, (NOTHING, "ring"): 1}
    assert details.confusions["Objects"] == pairs
    assert sorted(m.kind for m in details.mistakes) == ["false", "false", "missed", "missed"]


def test_the_states_are_those_of_a_run_and_the_boxes_those_of_the_detector_alone(labelled):
    detector, classifier = open_bundle("compact"), open_bundle("compact-state")
    both = evaluate(detector, labelled, "val", "auto", "auto", classifier)
    given = [s.state for result in edge_runtime.inspect(labelled / "images") for s in result.objects]
    [score] = both.faults
    assert (score.caught, score.cleared) == (given.count("missing_cap"), given.count("intact")) != (0, 0)
    assert both.classes == evaluate(detector, labelled, "val", "auto", "auto").classes


def test_wrong_requests_name_the_remedy(labelled):
    detector, classifier = open_bundle("compact"), open_bundle("compact-state")
    with pytest.raises(BundleError, match="name a detector first"):
        evaluate(classifier, labelled, "val", "auto", "auto", classifier)
    with pytest.raises(DataError, match="Choose from: drawn"):
        evaluate(detector, labelled, "val", "auto", "auto", only=["other"])


def test_the_report_shows_each_kind_of_mistake_and_keeps_names_as_text(command, labelled, tmp_path):
    data = shutil.copytree(labelled, tmp_path / "<b>塔&")
    coco = json.loads((data / "val.json").read_text())
    coco["annotations"][0]["bbox"] = [10, 400, 200, 40]
    (data / "val.json").write_text(json.dumps(coco))
    done = command("edge-eval", "compact", "--classifier", "compact-state", "--data", data, "--out", "report")
    out = tmp_path / "report"
    assert "Balanced accuracy per string, end to end" in done.stdout
    assert json.loads((out / "evaluation.json").read_text("utf-8"))["faults"][0]["missed"] == 1
    assert all(cv2.imread(str(out / f"mistakes-{k}.jpg")).std() > 10 for k in ("false", "missed", "state"))
    page = (out / "evaluation.html").read_text("utf-8")
    assert "&lt;b&gt;塔&amp;/0.jpg" in page and "<b>" not in page
    assert "<b>塔&: " in "".join(ElementTree.parse(out / "precision-recall.svg").getroot().itertext())
    assert MISSED in ElementTree.parse(out / "confusion.svg").getroot().itertext()
