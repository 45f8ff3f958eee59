import json
import shutil

from edge_runtime.board import Jetson
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.doctor import examine


def test_with_no_arguments_it_names_the_back_end_and_decoder_and_tests_both_models(command):
    done = command("edge-doctor")
    lines = {line[6:20].strip(): line for line in done.stdout.splitlines()}
    assert done.returncode == 0, done.stdout
    assert "the fastest that" in lines["Back end"] and lines["Decoder"].startswith("ok")
    assert all("right on" in lines[name] for name in ("compact", "compact-state"))


def test_a_damaged_model_is_a_fault_with_its_remedy(command, tmp_path):
    folder = shutil.copytree(open_bundle("compact").folder, tmp_path / "mine")
    (folder / "fp16.onnx").write_bytes(b"cut")
    done = command("edge-doctor", "--detector", "mine", "--backend", "onnxruntime", "--json")
    [fault] = [check for check in json.loads(done.stdout) if check["status"] == "fault"]
    assert done.returncode == 1 and fault["subject"] == "mine" and "Copy the whole bundle" in fault["detail"]


def test_a_jetson_that_would_run_on_its_cpu_is_a_fault(monkeypatch):
    monkeypatch.setattr("edge_runtime.doctor.jetson", lambda: Jetson("Orin", "36.4.0", "6.1/6.2", "15W"))
    monkeypatch.setattr("edge_runtime.sources.hardware.is_jetson", lambda: True)
    monkeypatch.setattr("edge_runtime.engines.selection.find_spec", lambda name: name == "onnxruntime")
    checks = {check.subject: check for check in examine([], "auto", "auto", False)}
    assert checks["tensorrt"].status == "fault" and "nvidia-jetpack" in checks["tensorrt"].detail
    assert "15W" in checks["Board"].detail and checks["Back end"].detail.startswith("onnxruntime")
    assert checks["Decoder"].status == "note" and "sudo apt install" in checks["Decoder"].detail
