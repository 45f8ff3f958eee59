import json
import shutil

import numpy as np
import pytest

from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.datasets.sets import read_labellings
from edge_runtime.errors import DataError
from edge_runtime.evaluation import axes, evaluate
from tests import drawn
from tests.labelling import voc, write_layout


@pytest.fixture
def plain(labelled, tmp_path):
    """The drawn set as a user would label it: boxes only."""
    data = shutil.copytree(labelled, tmp_path / "plain")
    coco = json.loads((data / "val.json").read_text())
    coco["annotations"] = [item | {"attributes": {}} for item in coco["annotations"]]
    for split in ("train", "val"):
        (data / f"{split}.json").write_text(json.dumps(coco))
    return data


def strings_of(data, split):
    return axes.with_axes(read_labellings(data, split), "auto")[0].photos[0].strings()


def test_the_detector_gives_plain_boxes_their_axes(plain):
    for string, (start, end, width) in zip(
        strings_of(plain, "val"), (drawn.FAULTY, drawn.SOUND), strict=True
    ):
        ends = sorted(string.axis[:, :2].tolist(), key=sum)
        assert np.abs(np.subtract(ends, [start, end])).max() < width / 2
    [score] = evaluate(open_bundle("compact-state"), plain, "val", "auto", "auto").faults
    assert (score.faulty, score.sound) == (3, 3)


def test_an_unseen_string_lies_along_its_box_only_if_that_is_long(tmp_path):
    labels = voc([("insulator", (20, 5, 40, 95)), ("insulator", (100, 20, 180, 70))])
    [string] = strings_of(write_layout(tmp_path, "a.jpg", {"a.xml": labels}), "all")
    assert np.allclose(string.axis, [[30, 5, 20], [30, 95, 20]], atol=0.01)


def test_a_set_with_axes_of_its_own_is_left_alone(labelled, plain, monkeypatch):
    shutil.copy(labelled / "train.json", plain)
    monkeypatch.delattr(axes, "open_engine")
    assert strings_of(plain, "val") == []


def test_whole_photos_with_only_fault_boxes_are_not_taken_for_strings(plain):
    (plain / "val.json").write_text((plain / "val.json").read_text().replace("insulator", "chain"))
    with pytest.raises(DataError, match="Label each string as insulator"):
        evaluate(open_bundle("compact-state"), plain, "val", "auto", "auto")
