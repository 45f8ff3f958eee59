import os
import shutil

import pytest

from edge_runtime.errors import SourceError
from edge_runtime.sources.card import fingerprint, list_recordings, url_name
from tests.geo import made

STAMPED = "DJI_2024050612000"


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(name))


def listed(*locations, kind="auto"):
    listing = list_recordings(locations, kind)
    read = [" + ".join(part.name for part in recording.parts) for recording in listing.recordings]
    return read, {problem.source: problem.message for problem in listing.left_out}


def test_a_card_gives_each_shot_once_and_says_why(tmp_path):
    read = [f"{STAMPED}0_0001_Z.JPG", f"{STAMPED}5_0002_V_塔1.jpg", f"{STAMPED}9_0003_W.JPG", "линия/a.JPG"]
    reasons = {
        f"{STAMPED}1_0001_W.JPG": f"wide-angle twin of {read[0]}",
        f"{STAMPED}0_0001_S.JPG": "screen twin",
        f"{STAMPED}0_0001_T.JPG": "Thermal",
        f"{STAMPED}4_0002_T_塔1.JPG": "Thermal",
        "IRX_0001.JPG": "Thermal",
        "линия/a.DNG": "same photo as линия/a.JPG",
        "линия/b.dng": "Export it as JPEG",
        "c.HEIC": "Export it as JPEG",
        "линия/._a.JPG": "macOS",
        "GX010001.THM": "thumbnail",
    }
    folders = {"MISC/THM/": "thumbnails", ".Trashes/": "hidden", "run/": "earlier run"}
    fill(tmp_path, *read, *reasons, *(f"{name}x.jpg" for name in folders))
    fill(tmp_path, "run/detections.jsonl", "run/summary.json", "notes.txt")
    found, left_out = listed(tmp_path)
    assert found == read and set(left_out) == {*reasons, *folders}
    assert all(words in left_out[name] for name, words in (reasons | folders).items())
    named = [tmp_path / name for name in reasons]
    assert len(listed(tmp_path, *named)[0]) == len(listed(*named, tmp_path)[0]) == len(read) + len(named)


def test_a_twin_stays_if_the_better_one_is_damaged_shorter_or_of_another_day(tmp_path):
    fill(tmp_path, "DJI_0001_Z.MP4", "DJI_20240506120000_0005_W.JPG", "DJI_20240507120000_0005_Z.JPG")
    for name, seconds in [("1_W", 3), ("2_W", 9), ("2_Z", 3), ("3_W", 3), ("3_Z", 3)]:
        made.video(tmp_path / f"DJI_000{name}.MP4", seconds)
    assert list(listed(tmp_path)[1]) == ["DJI_0003_W.MP4"]


def test_a_proxy_is_read_only_in_place_of_its_video(tmp_path):
    for name in (
        "DJI_0001.MP4",
        "DJI_0001.LRF",
        "DJI_0005.LRF",
        "DJI_0007.LRF",
        "GH010001.MP4",
        "GL010001.LRV",
    ):
        made.video(tmp_path / name)
    fill(tmp_path, "DJI_0007.MP4")
    assert list(listed(tmp_path, kind="video")[1]) == ["DJI_0001.LRF", "GL010001.LRV"]


def test_parts_are_joined_only_on_evidence(tmp_path):
    starts = {"DJI_0001": 0, "DJI_0002": 3, "DJI_0003": 7, "DJI_0004": 14, "DJI_0005": None, "DJI_0006": None}
    starts |= {
        "DJI_0008_001": None,
        "DJI_0008_002": None,
        f"{STAMPED}0_0011_D": None,
        f"{STAMPED}3_0012_D": None,
    }
    starts |= {"GX010001": 0, "GX010002": 3, "GX020001": 0, "GX020002": 500, "GOPR0009": 0, "GP010009": 3}
    starts |= {"clip1": 0, "clip2": 3}
    for name, after_noon_s in starts.items():
        made.video(tmp_path / f"{name}.MP4", after_noon_s=after_noon_s)
    assert [name.replace(".MP4", "") for name in listed(tmp_path)[0] if "+" in name] == [
        "DJI_0001 + DJI_0002 + DJI_0003",
        "DJI_0008_001 + DJI_0008_002",
        f"{STAMPED}0_0011_D + {STAMPED}3_0012_D",
        "GOPR0009 + GP010009",
        "GX010001 + GX020001",
    ]


@pytest.mark.parametrize(("second_s", "count"), [(3.03, 1), (3.9, 2)])
def test_the_subtitles_clock_is_finer(tmp_path, second_s, count):
    for name, start_s in (("DJI_0001", 0), ("DJI_0002", second_s)):
        path = made.video(tmp_path / f"{name}.MP4", after_noon_s=int(start_s))
        path.with_suffix(".SRT").write_text(made.srt([made.cue(47, 8, start_s)]))
    assert len(listed(tmp_path)[0]) == count


def test_of_copies_the_one_with_subtitles_or_the_plain_name_is_read(tmp_path):
    fill(tmp_path, "a.jpg", "b.jpg", "card/c.mp4", "card/c.srt")
    for name in ("a (1).jpg", "a - Copy (2).JPG", "a copy 2.jpg", "renamed.jpg"):
        shutil.copy(tmp_path / "a.jpg", tmp_path / name)
    shutil.copy(tmp_path / "card/c.mp4", tmp_path / "c.mp4")
    read, left_out = listed(tmp_path)
    assert read == ["a.jpg", "b.jpg", "renamed.jpg", "card/c.mp4"]
    assert left_out["a (1).jpg"] == "A copy of a.jpg, which is read."


def test_photos_that_differ_between_the_sampled_blocks_are_no_copies(tmp_path):
    for mark in (0, 1):
        (tmp_path / f"a ({mark}).bmp").write_bytes(bytes(20_000) + bytes([mark]) + bytes(1 << 20))
    assert listed(tmp_path) == (["a (0).bmp", "a (1).bmp"], {})


def test_fingerprints_never_change(tmp_path):
    (path := tmp_path / "a").write_bytes(bytes(range(251)) * 4000)
    assert fingerprint(path) == "0506203e6073d96915d0fab0bbeabad6"


def test_the_other_kind_is_mentioned(tmp_path):
    fill(tmp_path, "a.jpg", "videos/b.mp4")
    assert "--images" in listed(tmp_path, kind="video")[1]["a.jpg"]
    assert "--video" in listed(tmp_path, kind="images")[1]["videos/b.mp4"]
    with pytest.raises(SourceError, match=r"holds no file that ends in .*--video"):
        listed(tmp_path / "videos", kind="images")


def test_a_folder_with_nothing_to_read_says_why(tmp_path):
    fill(tmp_path, "DJI_0001_T.JPG")
    with pytest.raises(SourceError, match=r"DJI_0001_T\.JPG: Thermal"):
        listed(tmp_path)


def test_names_are_unique_and_a_file_is_read_once_however_it_is_reached(tmp_path):
    fill(tmp_path, "one/a.jpg", "two/a.jpg")
    read, _ = listed(tmp_path / "one", tmp_path / "two", tmp_path / "two/../one/a.jpg")
    assert read == [str(tmp_path / "one/a.jpg"), str(tmp_path / "two/a.jpg")]


def test_urls_are_named_without_secrets():
    for login in ("", "me:secret@", "me:se/cret@", "me:se@cret@", "me:12/secret@"):
        assert listed(f"http://{login}camera:80/a.mp4?key=secret")[0] == ["http://camera:80/a.mp4"]
    assert url_name("http://me:secret@camera/a?to=a@secret") == "http://camera/a"
    assert url_name("http://me:secret?1@camera/a") == url_name("http://camera:80?to=a@secret") == "http://..."
    assert url_name("rtsp://camera/h264/user=admin&password=secret") == "rtsp://camera/h264"
