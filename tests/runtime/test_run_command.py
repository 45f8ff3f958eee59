import csv
import json
import shutil
import signal
import subprocess
import time

import av
import cv2
import pytest

from tests import drawn
from tests.conftest import installed


def read_run(folder):
    summary = json.loads((folder / "summary.json").read_text())
    lines = [json.loads(line) for line in (folder / "detections.jsonl").read_text().splitlines()]
    with (folder / "assets.csv").open(encoding="utf-8-sig", newline="") as file:
        return summary, lines, list(csv.DictReader(file))


def video_times(path):
    with av.open(str(path)) as container:
        return [frame.time for frame in container.decode(video=0)]


def test_a_flight_ends_in_a_defect_list(command, flight, tmp_path):
    done = command("edge-run", "--video", flight, "--save-video")
    assert done.returncode == 0, done.stderr
    [folder] = (tmp_path / "runs").iterdir()
    summary, lines, rows = read_run(folder)
    assert (summary["format"], summary["complete"], summary["frames"], summary["frames_detected"]) == (
        1,
        True,
        30,
        10,
    )
    assert summary["fps"] == pytest.approx(30 / summary["seconds"], rel=0.01)
    assert {item["asset"] for line in lines for item in line["objects"]} == {
        int(row["asset"]) for row in rows
    }
    assert sorted(row["state"] for row in rows if row["label"] == "insulator") == ["intact", "missing_cap"]
    for row in rows:
        assert cv2.imread(str(folder / row["evidence"])) is not None
        assert bool(row["evidence_frame"]) == (row["state"] == "missing_cap")
        if row["evidence_frame"]:
            assert cv2.imread(str(folder / row["evidence_frame"])).shape == (540, 960, 3)
            assert cv2.imread(str(folder / row["evidence"])).shape[1] > 430
    assert video_times(folder / "annotated.mp4") == pytest.approx(
        [line["time_s"] for line in lines], abs=1e-3
    )
    for text in ("amSSD", "38", "2080 Ti", "compact 608x352", summary["backend"]):
        assert text in done.stdout


def test_several_videos_have_their_own_frames_times_and_assets(command, flight, tmp_path):
    second = shutil.copy(flight, tmp_path / "12:30 [red] линия.MP4")
    done = command(
        "edge-run", "--video", flight, second.name, "--duration", 0.5, "--out", "run", "--save-video"
    )
    assert done.returncode == 0, done.stderr
    _, lines, rows = read_run(tmp_path / "run")
    assert [line["frame"] for line in lines] == [*range(15)] * 2
    assert [row["source"] for row in rows if row["state"] == "missing_cap"] == ["flight.mp4", second.name]
    assert len(video_times(tmp_path / "run/annotated.mp4")) == 30


def test_a_file_name_is_never_a_formula(command, tmp_path):
    drawn.write_photo(tmp_path / "photos/=1+1.jpg", drawn.tower())
    assert command("edge-run", "--images", "photos", "--out", "run").returncode == 0
    _, [line], rows = read_run(tmp_path / "run")
    assert (line["source"], rows[0]["source"]) == ("=1+1.jpg", "'=1+1.jpg")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent.mp4", "does not exist"), ("empty.mp4", "is empty"), ("notes.txt", "not a video"),
     ("photo.jpg", "--images"), ("no-index.mp4", "no index"), ("folder", "holds no file")],
)  # fmt: skip
def test_bad_input_gets_one_line_and_no_folder(command, tmp_path, name, cause):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "notes.txt").write_text("tower 7\n" * 500)
    drawn.write_photo(tmp_path / "photo.jpg", drawn.ground(64, 48))
    cut = drawn.write_video(tmp_path / "no-index.mp4", [drawn.ground(320, 180)] * 9)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    done = command("edge-run", "--video", name)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and name in line and cause in line
    assert not (tmp_path / "runs").exists()


def test_a_cut_recording_exits_3_with_what_decodes(command, flight, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(flight.read_bytes()[:-2000])
    assert command("edge-run", "--video", "cut.mp4", "--out", "run").returncode == 3
    summary, lines, _ = read_run(tmp_path / "run")
    assert not summary["complete"] and "cut short" in summary["problems"][0]["message"]
    assert 10 < summary["frames"] == len(lines) < 30


def test_an_existing_run_is_never_overwritten(command, flight, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/assets.csv").write_text("reviewed")
    done = command("edge-run", "--video", flight, "--out", "run")
    assert done.returncode == 1 and "never overwritten" in done.stderr
    assert [path.read_text() for path in (tmp_path / "run").iterdir()] == ["reviewed"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["a.mp4"],
        ["--video", "a", "--images", "b"],
        ["--video", "a", "--confidence", "2"],
        ["--video", "a", "--backend", "x"],
    ],
)
def test_wrong_usage_exits_2(command, arguments):
    assert command("edge-run", *arguments).returncode == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_complete_files(flight, tmp_path, stop):
    copies = [shutil.copy(flight, tmp_path / f"{index}.mp4") for index in range(200)]
    lines_file = tmp_path / "run/detections.jsonl"
    arguments = [installed("edge-run"), "--video", *copies, "--out", tmp_path / "run", "--save-video"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (lines_file.exists() and lines_file.stat().st_size):
            time.sleep(0.02)
        process.send_signal(stop)
    summary, lines, rows = read_run(tmp_path / "run")
    assert (process.returncode, summary["complete"]) == (3, False)
    assert summary["frames"] == len(lines) == len(video_times(tmp_path / "run/annotated.mp4"))
    assert rows and all((tmp_path / "run" / row["evidence"]).is_file() for row in rows)
