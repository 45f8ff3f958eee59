import json
import shutil
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_runtime.datasets import folder
from edge_runtime.datasets.names import ClassNames
from edge_runtime.datasets.sets import read_labellings, read_sets
from edge_runtime.errors import DataError
from tests.labelling import OBJECTS, blank, coco, labelme, layouts, save, voc, write_layout, yolo


def photos_of(data, split="train"):
    return [photo for labelling in read_labellings(data, split) for photo in labelling.photos]


def objects_of(data, split="train"):
    [photo] = photos_of(data, split)
    return [(a.label, tuple(round(side, 2) for side in a.box.tolist())) for a in photo.annotations]


def names_in(data, split):
    return {photo.path.stem for photo in photos_of(data, split)}


boxes = st.tuples(st.integers(0, 99), st.integers(0, 49), st.integers(101, 200), st.integers(51, 100))
class_names = st.sampled_from(["insulator", "bird nest", "绝缘子", "no", "1.10", "dämpfer"])


@pytest.mark.parametrize("layout", layouts())
def test_every_layout_gives_back_what_was_labelled(tmp_path, layout):
    @settings(max_examples=8)
    @given(st.dictionaries(class_names, boxes, min_size=2, max_size=2))
    def check(objects):
        data = write_layout(tmp_path / "lines", *layouts(list(objects.items()))[layout])
        assert objects_of(data) == list(objects.items())
        assert [(p.classes, p.strings()) for p in photos_of(data)] == [(objects.keys(), [])]

    check()


@pytest.mark.parametrize("layout", layouts())
def test_a_damaged_file_is_read_or_refused_clearly(tmp_path, layout):
    photo, files = layouts()[layout]
    noise = st.binary(max_size=3) | st.sampled_from(
        [b"nan", b"1e999", b"-", b"null", b"[]", b"\n", b"9" * 30]
    )

    @settings(max_examples=40)
    @given(st.sampled_from(sorted(files)), st.floats(0, 1), st.integers(0, 4), noise)
    def check(name, where, length, insert):
        content = (write_layout(tmp_path, photo, files) / name).read_bytes()
        at = int(where * len(content))
        (tmp_path / name).write_bytes(content[:at] + insert + content[at + length :])
        with suppress(DataError):
            for box in (a.box for photo in photos_of(tmp_path) for a in photo.annotations):
                assert (box[2:] > box[:2]).all() and box.min() >= -1 and box.max() <= 201

    check()


def test_a_folder_may_hold_sets_of_different_formats(tmp_path):
    for name, layout in layouts().items():
        write_layout(tmp_path / name, *layout)
    counts = {name: len(photos[0].annotations) for name, photos in read_sets(tmp_path, "train").items()}
    assert counts == dict.fromkeys(layouts(), 2)


def test_a_description_or_one_split_may_be_given_instead_of_the_folder(tmp_path):
    data = write_layout(tmp_path / "lines", *layouts()["Roboflow YOLO"])
    apart = save(
        tmp_path / "configs/lines.yaml", "path: ../lines\ntrain: train/images\nnames: [insulator, damper]"
    )
    assert objects_of(data / "data.yaml") == objects_of(data / "train") == objects_of(apart) == OBJECTS
    data = write_layout(tmp_path / "coco", *layouts()["COCO 2017"])
    assert objects_of(data / "annotations/instances_train2017.json") == OBJECTS


@pytest.mark.parametrize(
    ("head", "encoding"),
    [("", "gbk"), ('<?xml version="1.0" encoding="gb2312"?>', "gbk"), ("", "utf-8-sig"), ("", "utf-16")],
)
def test_chinese_names_are_read_and_can_be_renamed(tmp_path, head, encoding):
    blank(tmp_path / "12号塔.JPG")
    save(tmp_path / "12号塔.xml", head + voc([("绝缘子", OBJECTS[0][1])]), encoding)
    assert objects_of(tmp_path) == [("绝缘子", OBJECTS[0][1])]
    save(tmp_path / "rename.yaml", "绝缘子: Insulator")
    assert objects_of(tmp_path) == OBJECTS[:1]


def test_spellings_meet_the_shipped_classes():
    spellings = [" Insulators", "Missing-Cap", "missing cap", "MissingCap", "flash_over", "Bird Nest"]
    expected = ["insulator", *["missing_cap"] * 3, "flashover", "bird nest"]
    assert list(map(ClassNames(), spellings)) == expected


def test_a_polygon_gives_a_string_its_axis(tmp_path):
    blank(tmp_path / "a.jpg")
    shape = {"label": "insulator", "points": [[23, 6], [103, 66], [97, 74], [17, 14]]}
    save(tmp_path / "a.json", json.dumps({"shapes": [shape]}))
    [string] = photos_of(tmp_path)[0].strings()
    assert np.allclose(sorted(string.axis.tolist()), [[20, 10, 10], [100, 70, 10]], atol=0.01)


def test_a_turned_box_gives_its_bounds_and_axis(tmp_path):
    blank(tmp_path / "a.jpg")
    turned = "<robndbox><cx>100</cx><cy>50</cy><w>80</w><h>10</h><angle>1.2</angle></robndbox>"
    save(tmp_path / "a.xml", f"<annotation><object><name>insulator</name>{turned}</object></annotation>")
    (x0, y0, width), (x1, y1, _) = photos_of(tmp_path)[0].strings()[0].axis
    assert np.allclose([np.arctan((y1 - y0) / (x1 - x0)), np.hypot(x1 - x0, y1 - y0), width], [1.2, 80, 10])


def test_class_folders_give_each_crop_its_state(tmp_path):
    for name in ("train/Good/a", "train/Missing Cap/a", "valid/broken/b"):
        blank(tmp_path / f"{name}.jpg")
    crops = photos_of(tmp_path)
    assert [crop.true_faults(*crop.insulators()) for crop in crops] == [set(), {"missing_cap"}]
    assert all(crop.is_strip for crop in crops) and names_in(tmp_path, "val") == {"b"}
    blank(tmp_path / "train/defective/c.jpg")
    with pytest.raises(DataError, match=r"(?s)rename\.yaml.*defective has no label files"):
        photos_of(tmp_path)


def test_every_bad_file_is_named_at_once(tmp_path):
    bad = {
        "empty.xml": (voc([("ring", (5, 5, 5, 20))]), "has an empty ring box"),
        "outside.xml": (voc([("ring", (190, 5, 260, 20))]), "mostly outside"),
        "cut.xml": (voc()[:-30], "is not a VOC file"),
        "resized.xml": (voc(size=(400, 200)), "is 200x100 when upright"),
        "class.txt": ("2 0.5 0.5 0.1 0.1", "has class 2 on line 1"),
        "pixels.txt": ("\n0 100 50 20 20", "pixels on line 2"),
        "short.txt": ("0 0.5 0.5 0.1", "has 4 numbers"),
        "point.json": ('{"shapes": [{"label": "x", "points": [[1, 1]], "shape_type": "point"}]}', "a point"),
        "lost.json": (labelme(image="gone.jpg"), "gone.jpg, which does not exist"),
        "damaged.xml": (voc(), "is unreadable"),
    }
    save(tmp_path / "classes.txt", "insulator\ndamper")
    for name, (text, _) in bad.items():
        blank(save(tmp_path / name, text).with_suffix(".jpg"))
    (tmp_path / "lost.jpg").unlink()
    (tmp_path / "damaged.jpg").write_bytes((tmp_path / "damaged.jpg").read_bytes()[:-20])
    with pytest.raises(DataError) as refusal:
        photos_of(tmp_path, "all")
    lines = str(refusal.value).splitlines()
    for name, (_, cause) in bad.items():
        assert any(f"/{name.partition('.')[0]}." in line and cause in line for line in lines), name


def test_a_box_that_overhangs_is_cut_to_the_photo(tmp_path):
    write_layout(tmp_path, "a.jpg", {"a.xml": voc([("ring", (-5, 10, 30, 104))])})
    assert objects_of(tmp_path) == [("ring", (0, 10, 30, 100))]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": yolo()}, "Add classes.txt"),
        ({"a.txt": yolo(), "classes.txt": "a\nb", "data.yaml": "names: [b, a]"}, "list different classes"),
        ({"notes.txt": "2 towers"}, "There are no labels"),
        ({"a.xml": voc(), "other/a.xml": voc()}, "has no photo"),
        ({"x.json": coco(files=["north/a.jpg", "south/a.jpg"])}, "a second time"),
        ({"train.json": coco()}, "There are no val photos"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        photos_of(write_layout(tmp_path, "a.jpg", files), "val")


def test_a_label_never_takes_the_photo_of_another_split(tmp_path):
    write_layout(tmp_path, "val/1.jpg", {"val/1.xml": voc(), "train/1.xml": voc(filename="1")})
    with pytest.raises(DataError, match=r"train/1\.xml labels the photo 1, which does not exist"):
        photos_of(tmp_path)


def test_a_folder_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "MOST_FILES", 1)
    with pytest.raises(DataError, match="Give the data set's own folder"):
        photos_of(write_layout(tmp_path, *layouts()["LabelImg"]))


@pytest.mark.parametrize("val", ["", "images", "nowhere"])
def test_without_a_validation_split_the_same_photos_are_always_held_out(tmp_path, val):
    def add(numbers):
        for number in numbers:
            write_layout(tmp_path, f"images/{number}.jpg", {f"labels/{number}.txt": yolo()})

    save(tmp_path / "data.yaml", f"train: images\nval: {val}\nnames: [insulator, damper]")
    add(range(100))
    train, held = names_in(tmp_path, "train"), names_in(tmp_path, "val")
    assert 5 <= len(held) <= 25 and len(train | held) == len(train) + len(held) == 100
    add(range(100, 130))
    assert names_in(tmp_path, "train") > train and names_in(tmp_path, "val") >= held


def test_holding_out_leaves_every_class_a_training_photo(tmp_path):
    for name in "abc":
        write_layout(tmp_path, f"{name}.jpg", {f"{name}.xml": voc([(name.replace("b", "a"), OBJECTS[0][1])])})
    assert names_in(tmp_path, "val") < {"a", "b"} and len(names_in(tmp_path, "train")) == 2


def test_lists_of_photos_make_the_splits(tmp_path):
    for name in "abc":
        write_layout(tmp_path, f"JPEGImages/{name}.jpg", {f"Annotations/{name}.xml": voc()})
    save(tmp_path / "ImageSets/Main/trainval.txt", "a\nb\n")
    save(tmp_path / "ImageSets/Main/test.txt", "c\n")
    assert (names_in(tmp_path, "train"), names_in(tmp_path, "val")) == ({"a", "b"}, {"c"})


def test_scoring_on_training_photos_is_never_silent(labelled, command):
    assert "3 of the val photos are training" in command("edge-eval", "compact", "--data", labelled).stderr


SAMPLES = {
    "voc_labelimg/cplid_0049.xml": ("0049.jpg", (1152, 864), 1, "insulator", (84, 260, 1044, 520)),
    "voc_labelimg/cplid_000_defect.xml": ("000.jpg", (1152, 864), 1, "defect", (834, 490, 906, 538)),
    "voc_float/2007_000027.xml": ("2007_000027.jpg", (486, 500), 1, "person", (174, 101, 349, 351)),
    "yolo_boxes/2007_000027.txt": ("2007_000027.jpg", (486, 500), 1, "person", (174, 101, 349, 351)),
    "coco/terrain2_coco.json": ("terrain2.png", (1024, 682), 5, "car", (218, 448, 440, 609)),
} | {
    f"voc_made_chinese/{name}.xml": ("12号塔.JPG", (1152, 864), 3, "绝缘子", (80, 250, 1000, 500))
    for name in ("utf8", "gbk_undeclared", "gb2312_declared")
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_real_label_files(shared, tmp_path, sample):
    photo, size, count, *first = SAMPLES[sample]
    shutil.copy(shared / "samples/annotations" / sample, tmp_path)
    blank(tmp_path / photo, size)
    save(tmp_path / "classes.txt", "person")
    objects = objects_of(tmp_path)
    assert (len(objects), *objects[0]) == (count, *first)


def test_an_accent_saved_in_two_parts_makes_no_second_class():
    assert ClassNames()("Da\u0308mpfer") == "dämpfer"
