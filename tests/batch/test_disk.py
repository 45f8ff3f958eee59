"""A flight's folder on a disk that fills up, fails or stalls."""

import json
import shutil
import threading

import pytest
from msgspec.structs import replace

from edge_runtime.handover import Settings, publish
from edge_runtime.handover.stored import read_assets, read_summary
from edge_runtime.handover.wording import warnings
from edge_runtime.records import Asset, FrameResult, Problem
from edge_runtime.sinks import evidence
from edge_runtime.sinks.disk import EVIDENCE, VIDEO, FlightDisk
from edge_runtime.sinks.folder import RunFolder
from edge_runtime.sinks.growing import GrowingFile
from edge_runtime.sinks.journal import Journal
from edge_runtime.sinks.sink import Change, Entry, Proof
from edge_runtime.timing import Stopwatch


@pytest.fixture
def flying(tmp_path, whole):
    said = []
    disk, journal, summary = (
        FlightDisk("cam", said.append),
        Journal(tmp_path, None, False),
        replace(read_summary(whole), complete=False, problems=[Problem("cam", "It was lost for a time.")]),
    )
    Settings.read().save(tmp_path)
    yield RunFolder(journal, disk, lambda: summary, 5, Stopwatch()), disk, said
    journal.close()


def entry(frame, number, state="intact"):
    faults = [] if state == "intact" else [state]
    asset = Asset(number, "insulator", 0.9, state, 0.9, [], faults, "cam", frame, frame / 30, (0, 0, 9, 9))
    result = FrameResult("cam", frame, frame / 30, 64, 48, True, None, [])
    return Entry(result, [Change(asset, lambda: Proof(b"frame %d" % frame, None))])


def test_a_filling_disk_warns_then_stops_video_then_evidence(tmp_path, monkeypatch):
    said, takes = [], []
    disk = FlightDisk("cam", said.append)
    for free in (2e9, 9e8, 4e8, 9e7, 2e9):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=int(free): (64 * 10**9, 0, free))
        disk.look(tmp_path)
        takes.append((disk.takes(VIDEO), disk.takes(EVIDENCE)))
    assert takes == [(True, True), (True, True), (False, True), (False, False), (False, True)]
    assert said == [
        "Disk nearly full: 900 MB left",
        "Not saving video: disk full",
        "Not saving evidence: disk full",
    ]
    assert len(disk.problems) == 2


def test_when_evidence_fails_the_verdict_is_kept_with_the_older_picture(flying, tmp_path, monkeypatch):
    folder, disk, _ = flying
    save = evidence.save

    def only_the_first(path, proof, *names):
        if proof.crop != b"frame 0":
            raise OSError(28, "No space left on device")
        save(path, proof, *names)

    monkeypatch.setattr(evidence, "save", only_the_first)
    folder.write(entry(0, 1))
    folder.write(entry(1, 1, "broken"))
    folder.close()
    [asset] = read_assets(tmp_path)
    assert (asset.state, asset.frame) == ("broken", 0)
    assert (tmp_path / "evidence/00001.jpg").read_bytes() == b"frame 0"
    assert "No space left" in disk.problems[0].message and not disk.takes(VIDEO)


def test_a_stalled_disk_holds_up_no_frame_and_keeps_records_and_defects(flying, tmp_path, monkeypatch):
    folder, _, said = flying
    save, wake = evidence.save, threading.Event()
    monkeypatch.setattr(evidence, "save", lambda *arguments: (wake.wait(), save(*arguments)))
    for frame in range(100):
        folder.write(entry(frame, frame + 1, "broken" if frame == 90 else "intact"))
    wake.set()
    folder.close()
    lines = (tmp_path / "detections.jsonl").read_text().splitlines()
    assert [json.loads(line)["frame"] for line in lines] == list(range(100))
    assert len(read_assets(tmp_path)) == 100 and (tmp_path / "evidence/00091.jpg").exists()
    assert len(list((tmp_path / "evidence").iterdir())) < 30 and "Not saving evidence: disk too slow" in said


def test_a_defect_found_while_records_fail_is_written_afterwards(flying, tmp_path, monkeypatch):
    folder, _, said = flying
    append, failed = GrowingFile.append, []

    def full_for_a_moment(file, content):
        if b"broken" in content and not failed:
            failed.append(content)
            raise OSError(28, "No space left on device")
        append(file, content)

    monkeypatch.setattr(GrowingFile, "append", full_for_a_moment)
    folder.write(entry(0, 1))
    folder.write(entry(1, 1, "broken"))
    folder.close()
    assert [asset.state for asset in read_assets(tmp_path)] == ["broken"]
    assert "Not saving records: No space left on device" in said


def test_a_killed_run_says_so_even_if_it_had_another_problem(flying, tmp_path):
    flying[0].close()
    first, second = warnings(publish(tmp_path))
    assert "did not finish" in first and "1 problem" in second
