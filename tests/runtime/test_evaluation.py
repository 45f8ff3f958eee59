import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.datasets.metrics import detection_curve, roc_auc
from edge_runtime.datasets.sets import read_sets
from edge_runtime.errors import DataError
from edge_runtime.evaluation import evaluate

A, B, CROWD, NOWHERE = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 90, 90], [0, 40, 10, 50]


@pytest.mark.parametrize(
    ("boxes", "expected"),
    [
        ([A, B], 1),
        ([A], 0.5),
        ([], 0),
        ([NOWHERE, A, B], 2 / 3),
        ([A, A, B], 5 / 6),
        ([[60, 60, 70, 70], A, B], 1),
    ],
)
def test_average_precision(boxes, expected):
    truths = tuple(Annotation("x", np.float32(box), crowd=box is CROWD) for box in (A, B, CROWD))
    photo = LabelledPhoto(Path(), 100, 100, frozenset("x"), truths)
    found = (photo, np.float32(boxes).reshape(-1, 4), np.linspace(0.9, 0.5, len(boxes)))
    assert detection_curve([found], "x").area == pytest.approx(expected)


def test_roc_auc():
    assert [roc_auc([0.9], [0.1]), roc_auc([0.5], [0.5]), roc_auc([0.3, 0.9], [0.1, 0.5])] == [1, 0.5, 0.75]


@pytest.fixture
def data(labelled, tmp_path):
    return shutil.copytree(labelled, tmp_path / "set")


def test_a_second_file_relabels_its_photos_and_casts_doubt_on_the_rest(data):
    coco = json.loads((data / "train.json").read_text())
    coco |= {
        "images": coco["images"][:1],
        "categories": coco["categories"][:1],
        "annotations": coco["annotations"][:1],
    }
    (data / "objects_train.json").write_text(json.dumps(coco))
    photos = read_sets(data, "train")["set"]
    assert [(len(p.of("insulator")), len(p.of("missing_cap")), p.exhaustive) for p in photos[:2]] == [
        (1, 1, True),
        (2, 1, False),
    ]


def test_a_byte_order_mark_and_untidy_class_names_change_nothing(data):
    text = (data / "val.json").read_text().replace('"insulator"', '" Insulator "')
    (data / "val.json").write_text(text, "utf-8-sig")
    assert len(read_sets(data / "val.json", "val")["set"][0].strings()) == 2


def test_a_missing_or_resized_photo_is_named(data):
    (data / "val.json").write_text((data / "val.json").read_text().replace("960", "961"))
    with pytest.raises(DataError, match=r"0\.jpg is 960x540"):
        read_sets(data / "val.json", "val")["set"][0].read()
    (data / "images/1.jpg").unlink()
    with pytest.raises(DataError, match=r"1\.jpg, which does not exist"):
        read_sets(data, "val")


def test_any_value_in_any_field_is_read_or_refused_clearly(data):
    healthy = (data / "val.json").read_text()
    values = st.recursive(
        st.none() | st.integers() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=4)
    )

    @given(st.sampled_from(["images", "categories", "annotations"]), st.integers(0, 3), values)
    def check(table, field, value):
        coco = json.loads(healthy)
        row = coco[table][0]
        row[list(row)[field % len(row)]] = value
        (data / "val.json").write_text(json.dumps(coco))
        with suppress(DataError):
            assert len(read_sets(data / "val.json", "val")["set"]) == 3

    check()


def test_the_command_scores_both_kinds_of_model(command, labelled):
    done = command("edge-eval", "compact", "--data", labelled, "--json")
    assert [(s["set"], s["objects"], s["ap50"]) for s in json.loads(done.stdout)["scores"]] == [
        ("drawn/val", 6, 1)
    ]
    table = command("edge-eval", "compact-state", "--data", labelled).stdout
    assert table.splitlines()[2].split()[:5] == ["drawn", "missing_cap", "3", "3", "1.000"]


# What two short baseline runs reached on the same photos.
FLOORS = {
    "compact": {
        "cplid/val": 0.96,
        "idd/val": 0.97,
        "dvdi/val": 0.78,
        "glass/val": 0.70,
        "field/objects_val": 0.70,
        "frames/val": 0.72,
    },
    "compact-state": {
        "strips": 0.97,
        "dvdi": 0.80,
        "glass": 0.89,
        "field": 0.91,
        "frames": 0.66,
        "idd broken": 0.85,
        "idd flashover": 0.84,
    },
}


@pytest.mark.parametrize("name", FLOORS)
def test_the_shipped_models_beat_the_baselines(shared, name):
    scores = {
        s.set if s.label in ("insulator", "missing_cap") else f"{s.set} {s.label}": s.ap50
        if name == "compact"
        else s.auc
        for s in evaluate(open_bundle(name), shared / "data", "val", "auto", "auto").scores
    }
    assert {key: scores[key] for key, floor in FLOORS[name].items() if not scores[key] > floor} == {}
