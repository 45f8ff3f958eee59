import json
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from edge_runtime import EdgeError, inspect
from tests import drawn
from tests.batch.conftest import results_in


@pytest.fixture(scope="module")
def interrupted(card, tmp_path_factory):
    """As a kill in the second video leaves it, with a torn line."""
    out = tmp_path_factory.mktemp("interrupted") / "run"
    with inspect(card, out=out, save_video=True) as run:
        list(islice(run, 6))
    for name in ("detections.jsonl", "assets.jsonl", "progress.jsonl"):
        with (out / name).open("ab") as file:
            file.write(b'{"source": "2.m\0\0\0')
    return out


@pytest.fixture
def out(interrupted, tmp_path):
    return shutil.copytree(interrupted, tmp_path / "run")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_frame_and_asset_has_the_position_of_its_subtitles(whole):
    for name in ("detections.jsonl", "assets.jsonl"):
        lines = [json.loads(line) for line in (whole / name).read_text().splitlines()]
        assert {(line["source"], line["position"]["lat"]) for line in lines} == {
            ("1.mp4", 48.0003),
            ("2.mp4", 48.0006),
            ("4.mp4", 48.0012),
        }


def test_a_resumed_run_skips_what_was_finished_and_equals_a_whole_one(card, whole, out):
    video = (out / "annotated.mp4").read_bytes()
    run = inspect(card, out=out, save_video=True)
    assert [result.source for result in run] == ["2.mp4"] * 4 + ["4.mp4"] * 4
    assert results_in(out) == results_in(whole)
    assert run.summary.frames_resumed == 4 and run.assets[0].source == "1.mp4"
    assert (out / "annotated.mp4").read_bytes() == video and (out / "annotated-2.mp4").exists()


def test_other_files_or_options_never_touch_an_interrupted_run(card, out, tmp_path):
    other = shutil.copytree(card, tmp_path / "other")
    drawn.write_video(other / "2.mp4", [drawn.ground(64, 48)])
    before = files_in(out)
    with pytest.raises(EdgeError, match="other files"):
        inspect(other, out=out)
    with pytest.raises(EdgeError, match="another --confidence"):
        inspect(card, out=out, confidence=0.3)
    with pytest.raises(EdgeError, match="never overwritten"):
        inspect([drawn.ground(64, 48)], out=out)
    assert files_in(out) == before


def test_a_run_that_is_still_going_is_not_resumed(card, out):
    with inspect(card, out=out) as first:
        next(first)
        with pytest.raises(EdgeError, match="Another run is writing"):
            list(inspect(card, out=out))


def test_a_finished_run_is_not_done_again(tmp_path):
    photo = drawn.write_photo(tmp_path / "a.jpg", drawn.ground(64, 48))
    list(inspect(photo, out=tmp_path / "run"))
    with pytest.raises(EdgeError, match="a finished run"):
        inspect(photo, out=tmp_path / "run")


def test_files_that_were_gone_are_read_when_the_card_is_back(tmp_path):
    for seed in range(6):
        drawn.write_photo(tmp_path / f"card/{seed}.jpg", drawn.ground(64, 48, seed))
    run = inspect(tmp_path / "card", out=tmp_path / "run")
    (tmp_path / "card/4.jpg").rename(tmp_path / "away")
    assert len(list(run)) == 5 and not run.summary.complete
    (tmp_path / "away").rename(tmp_path / "card/4.jpg")
    run = inspect(tmp_path / "card", out=tmp_path / "run")
    assert [result.source for result in run] == ["4.jpg"]
    assert (run.summary.complete, run.summary.frames) == (True, 6)


def test_an_asset_that_spans_a_split_recording_is_one_asset(tmp_path):
    for part in (0, 1):
        frames = [drawn.tower(2 * (6 * part + index)) for index in range(6)]
        drawn.write_video(tmp_path / f"DJI_0007_00{part + 1}.MP4", frames)
    run = inspect(tmp_path)
    results = list(run)
    assert [(it.source[-7:], it.frame, it.time_s) for it in results[5:7]] == [
        ("001.MP4", 5, 0.1667),
        ("002.MP4", 0, 0.0),
    ]
    assert sorted(asset.state for asset in run.assets if asset.state) == ["intact", "missing_cap"]


def test_a_program_that_exits_in_the_loop_still_gets_its_report(flight, tmp_path):
    code = f"import edge_runtime; run = edge_runtime.inspect({str(flight)!r}, out='run'); next(run)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr
    assert "missing_cap" in (tmp_path / "run/report.html").read_text()


def test_a_file_that_cannot_be_opened_is_a_problem_and_the_rest_are_read(tmp_path, monkeypatch):
    for seed in range(2):
        drawn.write_photo(tmp_path / f"card/{seed}.jpg", drawn.ground(64, 48, seed))
    opened = Path.open

    def failing(path, *arguments, **options):
        if path.name == "0.jpg":
            raise OSError(5, "Input/output error")
        return opened(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", failing)
    run = inspect(tmp_path / "card", out=tmp_path / "run")
    assert [result.source for result in run] == ["1.jpg"]
    assert [problem.source for problem in run.summary.problems] == ["0.jpg"]
