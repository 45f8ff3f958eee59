import shutil

import numpy as np
import pytest

from edge_runtime.datasets.sets import merged, read_labellings
from edge_runtime.errors import DataError, OutputError
from edge_runtime.review.dataset import export_data
from edge_runtime.review.desk import Desk
from edge_runtime.sources.photos import read_photo
from tests.review.runs import GAP, INTACT, LEFT, NO_OBJECT, RIGHT, SIZE, faulty, found, rule


def exported(run, data, split="all"):
    if not data.exists():
        export_data(Desk(run), data)
    [photos] = merged(read_labellings(data, split)).values()
    return photos


def taught(photo):
    return {(a.label, a.state, tuple(a.box), a.crowd) for a in photo.annotations}


def test_only_what_a_person_ruled_on_is_taught(tmp_path, run, card, assets):
    rule(run, assets[1])
    rule(run, assets[2], NO_OBJECT)
    rule(run, assets[3], INTACT)
    rule(run, assets[4])
    rule(run, found(0, LEFT, source="c.jpg"), faulty("flashover", None))
    photos = exported(run, tmp_path / "data")
    a, b, c = (min(photos, key=lambda photo: differ(photo.read(), read_photo(path))) for path in card)
    assert taught(a) == {
        ("insulator", "missing_cap", LEFT, False),
        ("missing_cap", None, GAP, False),
        ("insulator", None, RIGHT, True),
    }
    assert taught(b) == {("insulator", "intact", LEFT, False), ("insulator", "unknown", RIGHT, False)}
    assert taught(c) == {("insulator", None, LEFT, True)}
    assert [photo.exhaustive for photo in (a, b, c)] == [False, True, False]
    assert {"damper", "broken"} <= b.classes  # or the rejections would be no negatives
    assert differ(a.read(), read_photo(card[0])) < 40  # nothing is drawn on it


def differ(first, second):
    return np.abs(first.scaled(SIZE).astype(int) - second.scaled(SIZE)).max()


def test_the_only_example_of_a_fault_trains(tmp_path, run, assets):
    rule(run, assets[0])
    rule(run, assets[1])
    rule(run, assets[3], INTACT)
    [train], [val] = (exported(run, tmp_path / "data", split) for split in ("train", "val"))
    assert train.of("missing_cap") and not val.of("missing_cap")


def test_without_the_source_the_crops_stand_in(tmp_path, run, card, assets, caplog):
    rule(run, assets[1])
    shutil.rmtree(card[0].parent)
    [crop] = exported(run, tmp_path / "data")
    assert crop.of("missing_cap")[0].box.tolist() == [76, 21, 101, 51]
    assert "--source" in caplog.text


def test_nothing_is_overwritten_and_nothing_is_no_set(tmp_path, run, card, assets):
    with pytest.raises(DataError, match="no decisions"):
        export_data(Desk(run), tmp_path / "data")
    rule(run, assets[0])
    with pytest.raises(OutputError, match="--export"):
        export_data(Desk(run), card[0].parent)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["card", "runs"]
