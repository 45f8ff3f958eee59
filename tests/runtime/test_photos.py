import os

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime import inspect
from edge_runtime.errors import SourceError
from edge_runtime.sources.feed import Feed
from edge_runtime.sources.headers import is_cut_jpeg
from edge_runtime.sources.photos import decode_photo, read_photo
from tests.drawn import ground, write_photo


def test_mpo_is_read_and_exif_orientation_applied(shared):
    upright, turned = (
        read_photo(shared / "samples/photos" / name)
        for name in ("phantom3_north_west_mpo.JPG", "derived_orientation6.JPG")
    )
    assert upright.size == turned.size == (1000, 562)
    assert np.abs(upright.planes[0].astype(int) - turned.planes[0]).mean() < 4


def test_a_real_truncated_photo_is_named_and_the_rest_are_read(shared):
    results = list(inspection := inspect(shared / "samples/photos"))
    assert len(results) == 5
    assert [problem.source for problem in inspection.summary.problems] == ["xts_insulators_truncated.jpg"]


def test_a_folder_gives_each_photo_once_and_is_left_as_it_was(tmp_path):
    names = ("100/A.JPG", "101/A.JPG", "101/绝缘子.png", "101/._A.JPG", ".Trashes/B.JPG", "cut.jpg")
    for seed, name in enumerate(names):
        write_photo(tmp_path / name, ground(64, 48, seed))
    os.truncate(tmp_path / "cut.jpg", 700)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    results = list(inspection := inspect([tmp_path, tmp_path / "100/A.JPG"]))
    assert [result.source for result in results] == ["100/A.JPG", "101/A.JPG", "101/绝缘子.png"]
    assert [problem.source for problem in inspection.summary.problems] == ["cut.jpg"]
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_files_of_one_name_are_told_apart(tmp_path):
    paths = [write_photo(tmp_path / folder / "A.JPG", ground(64, 48)) for folder in ("100", "101")]
    assert len({result.source for result in inspect(paths)}) == 2


def test_an_earlier_runs_evidence_is_not_taken_for_photos(tmp_path, flight):
    write_photo(tmp_path / "a.jpg", ground(64, 48))
    list(inspect(flight, out=tmp_path / "run"))
    assert [result.source for result in inspect(tmp_path)] == ["a.jpg"]


def test_an_enormous_photo_is_refused(tmp_path):
    path = write_photo(tmp_path / "huge.bmp", ground(64, 48))
    content = bytearray(path.read_bytes())
    content[18:26] = np.array([60_000, 60_000], "<i4").tobytes()
    path.write_bytes(content)
    with pytest.raises(SourceError, match=r"huge\.bmp"):
        read_photo(path)


@given(st.floats(0.01, 0.999), st.booleans(), st.binary(max_size=20))
def test_a_jpeg_is_cut_wherever_it_ends_early_whatever_its_thumbnail_or_trailer(share, progressive, trailer):
    plain = cv2.imencode(".jpg", ground(96, 64), [cv2.IMWRITE_JPEG_PROGRESSIVE, int(progressive)])[
        1
    ].tobytes()
    whole = plain[:2] + b"\xff\xe1" + (len(plain) + 2).to_bytes(2, "big") + plain + plain[2:]
    assert not is_cut_jpeg(whole + trailer)
    assert is_cut_jpeg(whole[: int(len(whole) * share)])


def with_orientation(jpeg, orientation):
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0%c\0\0\0\0\0\0" % orientation
    return jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2, "big") + exif + jpeg[2:]


@pytest.mark.parametrize(("orientation", "grey", "planes"), [(1, False, 3), (6, False, 1), (1, True, 1)])
def test_a_large_jpeg_kept_in_planes_shows_the_same(monkeypatch, orientation, grey, planes):
    pytest.importorskip("av", reason="needs PyAV")
    image = ground(321, 181)
    content = with_orientation(
        cv2.imencode(".jpg", image[..., 0] if grey else image)[1].tobytes(), orientation
    )
    usual = decode_photo(content, "a.jpg")
    monkeypatch.setattr("edge_runtime.sources.photos._LARGE_JPEG_BYTES", 0)
    large = decode_photo(content, "a.jpg")
    assert (large.size, len(large.planes)) == (usual.size, planes)
    assert cv2.absdiff(large.scaled(large.size), usual.scaled(usual.size)).mean() < 1


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_motion_jpeg_with_exif_is_upright(tmp_path, orientation):
    pytest.importorskip("av", reason="needs PyAV")
    image = ground(64, 48)
    image[:20, :20] = 255
    content = with_orientation(cv2.imencode(".jpg", image)[1].tobytes(), orientation)
    (tmp_path / "a.mjpeg").write_bytes(content * 5)
    picture = next(Feed(tmp_path / "a.mjpeg", "video", None, 30, False).frames(False)).picture
    photo = decode_photo(content, "a.jpg")
    assert cv2.absdiff(picture.scaled(picture.size), photo.scaled(photo.size)).mean() < 2
