import json
import zipfile
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge_runtime.errors import OutputError
from edge_runtime.frame import BGR_TO_RGB, Picture
from edge_runtime.handover import pictures, publish
from edge_runtime.handover.decisions import Answer
from edge_runtime.handover.names import preview_name
from edge_runtime.handover.register import read_register
from edge_runtime.handover.rows import as_text
from edge_runtime.position import Position
from edge_runtime.sinks import evidence
from edge_runtime.sinks import table as running
from edge_runtime.towers import Tower
from tests import drawn
from tests.handover.runs import asset, decide, line_of, table, write_run

KML = {"": "http://www.opengis.net/kml/2.2"}
AWKWARD = '=塔 <b>"&\x01]]> $[id]'


def placemarks(folder):
    with zipfile.ZipFile(folder / "assets.kmz") as archive:
        root = ElementTree.fromstring(archive.read("doc.kml"))
        return root.findall(".//Placemark", KML), archive.namelist()


def data_of(mark):
    return {item.get("name"): item.findtext("value", None, KML) for item in mark.iterfind(".//Data", KML)}


def features(folder):
    return json.loads((folder / "assets.geojson").read_bytes())["features"]


def test_every_export_holds_the_same_assets(tmp_path):
    found = replace(asset(2, "broken", source="Опора 7.mp4"), position=Position(-33.5, -70.25, 12.0))
    publish(write_run(tmp_path, [asset(1, None), found], [Tower(AWKWARD, -33.5001, -70.25, "north")]))

    assert (
        (tmp_path / "assets.csv")
        .read_text(encoding="utf-8")
        .startswith(
            "\ufeffasset,label,state,state_score,severity,tower,lat,lon,source,time_s,evidence,review,faults,score,"
            "frame,evidence_frame,"
        )
    )
    row = table(tmp_path / "assets.csv")[1]
    assert [
        row[column] for column in ("severity", "tower", "line", "lat", "lon", "source", "tower_distance_m")
    ] == [*("medium", f"'{AWKWARD}", "north", "-33.5", "-70.25", "Опора 7.mp4", "11.1")]
    assert [(row["tower"], row["coverage"]) for row in table(tmp_path / "towers.csv")] == [
        (f"'{AWKWARD}", "defects")
    ]

    without, placed = features(tmp_path)
    assert (without["geometry"], placed["geometry"]["coordinates"]) == (None, [-70.25, -33.5])
    assert placed["properties"]["tower"] == AWKWARD

    (defect, damper, tower), members = placemarks(tmp_path)
    assert defect.findtext("Point/coordinates", None, KML) == "-70.25,-33.5"
    assert data_of(defect)["tower"] == data_of(tower)["tower"] == AWKWARD.replace("\x01", "\ufffd")
    assert data_of(damper)["label"] == "damper"
    balloon = defect.findtext("description", None, KML)
    assert "<b>" not in balloon and "$[" not in balloon
    for name in ("evidence/00002.jpg", "evidence/00002_frame.jpg"):
        assert f'src="{name}"' in balloon and name in members


def test_a_review_shows_beside_the_machines_result(tmp_path):
    assets = [asset(1, "broken", 0), asset(2, "intact", 0)]
    write_run(tmp_path, assets, line_of("A"))
    decide(tmp_path, "reject", assets[0], Answer("insulator", "intact"), "@crew", "a shadow")
    missed = replace(asset(0, "flashover", frame=40), box=(0.0, 120.0, 50.0, 170.0))
    decide(tmp_path, "add", missed, Answer("insulator", "flashover", ["flashover"]))
    publish(tmp_path)
    columns = "state", "final_state", "review", "severity", "reviewed_at"
    expected = [
        ["broken", "intact", "rejected", None, "2026-05-04T10:20:30Z"],
        ["intact", "intact", None, None, None],
        [None, "flashover", "added", "low", "2026-05-04T10:20:30Z"],
    ]
    in_kml = sorted(
        filter(lambda row: "asset" in row, map(data_of, placemarks(tmp_path)[0])), key=lambda r: r["asset"]
    )
    for rows in (table(tmp_path / "assets.csv"), [f["properties"] for f in features(tmp_path)], in_kml):
        assert [[row.get(column) or None for column in columns] for row in rows] == expected
    assert table(tmp_path / "assets.csv")[0]["reviewer"] == "'@crew"


def test_a_run_without_assets_is_published_and_again_gives_the_same_bytes(tmp_path):
    publish(write_run(tmp_path, [], line_of("A"), passed=[0, 10]))
    first = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    publish(tmp_path)
    assert first == {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert (features(tmp_path), table(tmp_path / "towers.csv")[0]["coverage"]) == ([], "not_judged")


def locked_table():
    """As on Windows while Excel has it open."""
    replace_file = Path.replace

    def refusing(self, target):
        if target.name == "assets.csv":
            raise PermissionError(13, "Permission denied")
        replace_file(self, target)

    return patch.object(Path, "replace", refusing)


def test_a_locked_file_does_not_hold_back_the_others(tmp_path):
    write_run(tmp_path, [asset(1, "broken")])
    with locked_table(), pytest.raises(OutputError, match=r"assets\.csv.*Close"):
        publish(tmp_path)
    assert len(features(tmp_path)) == 1


def test_names_that_a_spreadsheet_would_change_are_marked():
    changed = [
        "=1+1",
        " +7",
        "-T",
        "@a",
        "007",
        "1-2",
        "12/3",
        "1.10",
        "1E5",
        "4:5",
        "MAR1",
        "3-Dec",
        "TRUE",
        "1" * 12,
    ]
    assert [as_text(name) for name in changed] == [f"'{name}" for name in changed]
    kept = ["12", "0", "T-007", "12A", "0001.jpg", "Market 3", "东线 12", "May", "2026-05-04T10:20:30Z"]
    assert [as_text(name) for name in kept] == kept
    assert as_text("a;=1+1") == "a;'=1+1"


@given(st.text("=+-@ \t\n;'\"a1", max_size=8))
def test_no_cell_starts_a_formula_and_only_marks_are_added(name):
    text = as_text(name)
    assert not any(part.lstrip().startswith(tuple("=+-@")) for part in text.split(";"))
    assert text.replace("'", "") == name.replace("'", "")


@pytest.fixture(scope="module")
def large_jpeg():
    return cv2.imencode(".jpg", drawn.ground(1000, 500), [cv2.IMWRITE_JPEG_QUALITY, 100])[1].tobytes()


def album_of(folder):
    register = read_register(folder)
    return pictures.Album(folder, register.entries, register.pictures)


def test_pictures_shrink_to_the_budget_and_every_group_gets_one_first(tmp_path, monkeypatch, large_jpeg):
    assets = [*(asset(n, "missing_cap", 0) for n in range(1, 9)), asset(9, "flashover", 300)]
    for path in (write_run(tmp_path, assets, line_of("A", "B")) / "evidence").iterdir():
        path.write_bytes(large_jpeg)
    assert set(album_of(tmp_path).pictures.values()) == {large_jpeg}
    monkeypatch.setattr(pictures, "BUDGET", 40_000)
    taken = album_of(tmp_path).pictures
    assert list(taken)[:3] == ["evidence/00001.jpg", "evidence/00009.jpg", "evidence/00002.jpg"]
    assert len(taken) < 9 and sum(map(len, taken.values())) <= 40_000
    assert pictures.jpeg_size(taken["evidence/00001.jpg"]) == (480, 240)
    publish(tmp_path)
    assert b"To stay small enough to mail" in (tmp_path / "report.html").read_bytes()


def test_a_large_frame_travels_as_its_small_copy(tmp_path):
    found, names = asset(1, "broken"), ("evidence/00001.jpg", "evidence/00001_frame.jpg")
    red = np.random.default_rng(0).integers((0, 0, 128), (128, 128, 256), (1200, 1600, 3), np.uint8)
    evidence.save(write_run(tmp_path, [found]), evidence.prove(found, Picture([red], BGR_TO_RGB)), *names)
    small = cv2.imdecode(np.frombuffer(album_of(tmp_path).pictures[names[1]], np.uint8), cv2.IMREAD_COLOR)
    assert (small.shape, small.mean((0, 1)).argmax()) == ((960, 1280, 3), 2)
    evidence.save(tmp_path, evidence.prove(found, Picture([red[:200, :300]], BGR_TO_RGB)), *names)
    assert not (tmp_path / preview_name(names[1])).exists()


def test_a_picture_that_claims_billions_of_pixels_is_not_decoded(large_jpeg):
    at = large_jpeg.index(b"\xff\xc0") + 5
    assert pictures.jpeg_size(large_jpeg) == (1000, 500)
    assert pictures.jpeg_size(large_jpeg[:at] + b"\xf0\x00" * 2 + large_jpeg[at + 4 :]) is None
    assert pictures.jpeg_size(large_jpeg[:-50]) is None


def test_the_table_of_a_running_inspection_has_the_rows_that_it_will_end_with(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "time", SimpleNamespace(monotonic=count(1, 10).__next__))
    assets = [asset(1, "intact", 0), asset(2, "broken", 290)]
    sink = running.AssetTable(write_run(tmp_path, assets, line_of("A", "007")), earlier=assets[:1])
    sink.write([asset(2, "unknown")])
    with locked_table():
        sink.write(assets[1:])
    assert table(tmp_path / "assets.csv")[1]["state"] == "unknown"
    sink.write([])
    during = table(tmp_path / "assets.csv")
    publish(tmp_path)
    assert during == [row | {"group": "", "group_size": ""} for row in table(tmp_path / "assets.csv")]
    assert (during[1]["tower"], during[1]["severity"]) == ("'007", "medium")
