import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge_runtime.errors import RunError
from edge_runtime.frame import Picture
from edge_runtime.handover import flight, publish
from edge_runtime.handover.names import crop_box, crop_region
from edge_runtime.handover.stored import read_run
from edge_runtime.handover.wording import warnings
from tests.handover.runs import BOX, FAULT_BOX, asset, frame_of, table, write_run

OLD_TABLE = (
    "\ufeffasset,label,state,state_score,severity,tower,lat,lon,source,time_s,evidence,review,faults,score,frame,"
    "evidence_frame\r\n"
    "1,insulator,missing_cap,0.8,,,,,'=飞行.mp4,0.0333,evidence/00001.jpg,,missing_cap,0.9,1,evidence/00001_frame.jpg\r\n"
    "2,damper,,,,,,,'=飞行.mp4,0.0667,evidence/00002.jpg,ask the crew,,0.9,2,\r\n"
)


@pytest.fixture
def old_run(tmp_path):
    """The fault is confirmed only after its best view, by when the string has moved."""
    assets = [asset(1, "missing_cap", source="=飞行.mp4"), asset(2, None, source="=飞行.mp4")]
    folder = write_run(tmp_path / "run", assets)
    moved = replace(assets[0].defects[0], box=tuple(v + 10 for v in FAULT_BOX))
    later = replace(assets[0], frame=5, box=tuple(v + 10 for v in BOX), defects=[moved])
    lines = map(frame_of, [replace(assets[0], state="unknown", defects=[]), assets[1], later])
    (folder / "detections.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))
    (folder / "assets.csv").write_bytes(OLD_TABLE.encode())
    (folder / "assets.jsonl").unlink()
    (folder / "severity.csv").unlink()
    return folder, assets


def test_an_older_run_opens_whole_and_keeps_its_table(old_run):
    folder, assets = old_run
    assert read_run(folder).assets == assets
    assert not (folder / "assets.jsonl").exists()
    for _ in range(2):
        assert publish(folder).run.assets == assets
        assert (folder / "assets.original.csv").read_bytes() == OLD_TABLE.encode()
    assert [row["severity"] for row in table(folder / "assets.csv")] == ["high", ""]


def test_an_older_table_that_was_saved_another_way_is_not_overwritten(old_run):
    folder, _ = old_run
    (folder / "assets.csv").write_bytes(changed := OLD_TABLE.replace(",", ";").encode())
    with pytest.raises(RunError, match="not as the run wrote it"):
        publish(folder)
    assert (folder / "assets.csv").read_bytes() == changed


def test_the_last_line_of_an_asset_holds(tmp_path):
    folder = write_run(tmp_path, [asset(2, "unknown"), asset(1, "intact"), asset(2, "broken")])
    assert [(found.asset, found.state) for found in read_run(folder).assets] == [(1, "intact"), (2, "broken")]


@pytest.mark.parametrize("tail", [b"", b"\0" * 4096])
def test_a_power_cut_costs_only_what_it_tore(tmp_path, tail):
    assets = [asset(number, "broken", 0) for number in (1, 2, 3, 4)]
    folder = write_run(tmp_path, assets, passed=[5], summary={"complete": False, "frames": 0})
    for name in ("assets.jsonl", "detections.jsonl"):
        (folder / name).write_bytes((folder / name).read_bytes()[:-20] + tail)
    (folder / "evidence/00001.jpg").write_bytes(b"")
    (folder / "evidence/00002.jpg").unlink()
    (folder / "evidence/00003.jpg").write_bytes(b"\0" * 900)
    register = publish(folder)
    assert register.run.assets == assets  # the fourth from its frame's line
    assert register.run.flight.frames == 4
    assert "did not finish" in warnings(register)[0]
    assert "1 line of assets.jsonl and 1 line of detections.jsonl" in warnings(register)[1]
    assert [row["evidence"] for row in table(folder / "assets.csv")][:2] == ["", ""]
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "The picture of 3 defect findings is missing" in page
    assert 'id="evidence/00004.jpg"' in page


def test_nothing_outside_the_folder_is_read(tmp_path):
    other = write_run(tmp_path / "other", [asset(1, "broken")])
    folder = write_run(tmp_path / "run", [asset(1, "broken")])
    (folder / "evidence/00001.jpg").unlink()
    (folder / "evidence/00001.jpg").symlink_to(other / "evidence/00001.jpg")
    assert list(publish(folder).pictures) == ["evidence/00001_frame.jpg"]
    (folder / "evidence").rename(tmp_path / "aside")
    (folder / "evidence").symlink_to(other / "evidence")
    assert not publish(folder).pictures
    assert b"base64,/9j" not in (folder / "report.html").read_bytes()
    for name in ("severity.csv", "detections.jsonl", "assets.jsonl", "summary.json"):
        (folder / name).unlink()
        (folder / name).symlink_to(other / name)
        with pytest.raises(RunError, match=f"{name} is a link"):
            publish(folder)


@pytest.mark.parametrize("name", ["summary.json", "towers.json"])
def test_a_newer_format_is_refused(tmp_path, name):
    (write_run(tmp_path, []) / name).write_text(json.dumps({"format": 2, "towers": {}}))
    with pytest.raises(RunError, match="Upgrade"):
        publish(tmp_path)


def test_a_long_track_is_thinned_evenly(monkeypatch):
    monkeypatch.setattr(flight, "_MOST_POINTS", 100)
    shots = (flight.Shot("a.mp4", n, 4, 4, flight.Fix(47 + n * 1e-5, 8)) for n in range(5000))
    lat = flight.follow(shots).points()[:, 0]
    assert 40 < len(lat) <= 102
    assert np.diff([47, *lat, 47.05]).max() < 0.002


@given(st.tuples(*[st.floats(0, 130)] * 4), st.integers(1, 121), st.integers(1, 121))
def test_crop_region_is_where_the_crop_was_cut(corners, width, height):
    (x0, x1), (y0, y1) = sorted(corners[::2]), sorted(corners[1::2])
    places = np.dstack([*np.meshgrid(range(width), range(height)), np.zeros((height, width))]).astype(
        np.uint8
    )
    crop = Picture([places], np.eye(3, 4)).crop(crop_box((x0, y0, x1, y1)))
    assert (*crop[0, 0, :2], *(crop[-1, -1, :2] + 1)) == crop_region((x0, y0, x1, y1), (width, height))
