import sys
from contextlib import closing

import pytest

from edge_bench.peer import Peer, Request
from edge_bench.published import amssd_to_ssd, claims
from edge_bench.report import new_report, write_report
from edge_bench.results import DECODE, DEFAULT, DETECT, DETECT_640, EVERY_FRAME, NETWORK, OURS, Round, Timing
from edge_bench.rounds import Case, in_turn
from edge_bench.targets import targets
from edge_runtime.errors import EdgeError


def timing(name, job, source, fps, backend="openvino fp32", frames=100, peak_mb=None):
    taken = Round(frames, frames / fps, backend, "A CPU", peak_mb=peak_mb)
    return Timing(name, job, source, backend, fps, None, [taken])


def test_cases_take_turns_and_a_failure_is_a_row():
    order, seconds = [], iter([1, 4, 2])

    def measure(name):
        order.append(name)
        if name == "broken":
            raise RuntimeError("no\n  driver")
        return Round(100, next(seconds) if name == "varied" else 1, "cpu")

    cases = [Case(name, "", "", lambda name=name: measure(name)) for name in ("varied", "broken", "even")]
    varied, broken, even = in_turn(cases, 3)
    assert order == ["varied", "broken", "even", "varied", "even", "varied", "even"]
    assert (varied.fps, varied.spread, varied.typical.seconds, even.spread) == (50, 1.5, 2, 0)
    assert (broken.fps, broken.failure) == (None, "no driver")


def test_targets_are_against_the_fastest_peer(tmp_path):
    report = new_report()
    report.peers = [
        timing(OURS, EVERY_FRAME, "1080p", 45),
        timing(OURS, DEFAULT, "1080p", 90),
        timing("bare decoding", DECODE, "1080p", 100),
        timing("slow", DETECT, "1080p", 20),
        timing("fast", DETECT, "1080p", 25),
        timing("fast", DETECT_640, "1080p", 20),
        Timing("broken", DETECT, "1080p", "onnx", failure="no [bold]onnx"),
    ]
    report.workloads = [
        timing(OURS, DEFAULT, "1080p", 50, peak_mb=400),
        timing(OURS, DEFAULT, "1080p-x10", 50, frames=1000, peak_mb=500),
    ]
    report.targets = targets(report.peers, report.workloads, "1080p")
    measured = [(it.value, it.met, it.against.split(",")[0]) for it in report.targets if it.value]
    assert measured == [
        (4.5, True, "fast"),
        (1.8, False, "fast"),
        (2.25, None, "fast"),
        (0.9, True, "bare decoding"),
        (10, True, "1080p"),
        (1.25, False, "1080p"),
    ]
    text = write_report(report, tmp_path)
    assert "no [bold]onnx" in text and "not measured: use --workloads folder-x10" in text


def test_a_claim_stands_beside_the_same_model_on_one_back_end():
    models = [
        timing("amssd", NETWORK, "", 3),
        timing("amssd", NETWORK, "", 2, "onnxruntime fp32"),
        timing("amssd", EVERY_FRAME, "1080p", 2.5),
        timing("ssd", NETWORK, "", 4),
        timing("ssd", NETWORK, "", 5, "onnxruntime fp32"),
        timing("compact", NETWORK, "", 90),
    ]
    rows = {it.model: (it.published_fps, it.network_fps, it.end_to_end_fps) for it in claims(models, 2)}
    assert (rows["amSSD"], rows["Faster R-CNN"], rows["MRMSRN"]) == (
        (38, 3, 2.5),
        (16, None, None),
        (None,) * 3,
    )
    ratio = amssd_to_ssd(models)
    assert (ratio.published, ratio.ours) == (0.809, 0.75)


def script(path, body):
    path.write_text(f"#!{sys.executable} -S\n{body}")
    path.chmod(0o755)
    return path


def test_the_peer_outlives_a_failed_job(tmp_path):
    answers = [
        {"versions": {"ultralytics": "8", "six": "1"}, "gpu": None},
        {"error": "no lap"},
        {"frames": 30, "seconds": 2, "objects": 0, "precision": "bf16"},
    ]
    body = f"import json\nfor answer in {answers}:\n    input()\n    print(json.dumps(answer), flush=True)"
    request = Request("track", "yolo26n", "openvino", (608, 352), "flight.mp4", 30)
    with closing(Peer(script(tmp_path / "python", body), tmp_path)) as peer:
        assert peer.versions == {"ultralytics": "8"}
        with pytest.raises(EdgeError, match="no lap"):
            peer.time(request)
        taken = peer.time(request)
    assert (taken.fps, taken.backend) == (15, "openvino bf16")


def test_an_environment_without_the_peer_says_what_to_install(tmp_path):
    python = script(tmp_path / "python", "import ultralytics")
    with pytest.raises(EdgeError, match=r"No module named 'ultralytics'.*pip install ultralytics"):
        Peer(python, tmp_path)
