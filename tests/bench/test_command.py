import subprocess
import sys
from xml.etree import ElementTree

import msgspec
import pytest
from typer import BadParameter

from edge_bench.cli import bench
from edge_bench.results import FORMAT, Report
from edge_runtime.errors import EdgeError

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from edge_bench.cli import main; main()"


def test_without_torch_it_writes_tables_json_and_a_chart(flight, tmp_path):
    video = tmp_path / "[red] <a&b>.mp4"
    video.write_bytes(flight.read_bytes())
    options = ["amssd", "--video", video, "--seconds", "1", "--rounds", "1", "--backend", "onnxruntime"]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    [folder] = (tmp_path / "runs/benchmarks").iterdir()
    report = msgspec.json.decode((folder / "results.json").read_bytes(), type=Report)
    assert (report.format, report.complete) == (FORMAT, True)

    rows = {(it.name, it.job): it for it in report.models}
    assert 'pip install ".[train]"' in rows.pop(("amssd", "network alone")).failure
    assert len(rows) == 4
    assert all(it.fps > 0 and it.typical.p95_ms >= it.typical.median_ms > 0 for it in rows.values())
    whole = rows["compact", "default run"].typical
    assert (whole.frames, whole.input_size, whole.backend) == (30, (608, 352), "onnxruntime fp32")
    assert whole.objects >= 2 and whole.stages_ms["classify"] > 0

    assert (folder / "results.txt").read_text() in done.stdout
    assert video.name in done.stdout and "not stated" in done.stdout
    assert "compact, onnxruntime fp32" in ElementTree.parse(folder / "chart.svg").getroot().itertext()


def test_mistakes_are_refused_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (taken := tmp_path / "taken").mkdir()
    (text := taken / "notes.mp4").write_text("no video")
    for options, message in (
        ({"out": taken}, "never overwritten"),
        ({"models": ["yolo"]}, "is not a model"),
        ({"names": "4k,8k"}, "no workload named '8k'"),
        ({"video": text}, "is not a video"),
        ({"peers": tmp_path / "python"}, "is not a program"),
        ({"peer_weights": [text]}, "needs --peers"),
        ({"names": "4k", "video": text}, "Leave out --video"),
    ):
        with pytest.raises((EdgeError, BadParameter), match=message):
            bench(**options)
    assert list(tmp_path.iterdir()) == [taken]
