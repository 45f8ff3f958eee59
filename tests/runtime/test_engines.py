import os
import subprocess
import sys

import numpy as np
import pytest

from edge_runtime import inspect
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.canvas import WholeCanvas
from edge_runtime.engines.selection import open_engine
from edge_runtime.errors import BackendError
from edge_runtime.frame import Picture


@pytest.mark.parametrize(("precision", "pixels"), [("fp32", 1), ("int8", 20)])
def test_openvino_agrees_with_onnxruntime(flight, precision, pixels):
    pytest.importorskip("openvino", reason="OpenVINO is installed only on x86")
    first, second = (
        sorted((item.box, item.state) for item in next(inspect(flight, **choice)).objects if item.state)
        for choice in ({"backend": "onnxruntime"}, {"backend": "openvino", "precision": precision})
    )
    assert [state for _, state in first] == [state for _, state in second] == ["missing_cap", "intact"]
    assert np.array([box for box, _ in first]) == pytest.approx(
        np.array([box for box, _ in second]), abs=pixels
    )


@pytest.mark.parametrize(("vnni", "precision"), [(True, "int8"), (False, "fp32")])
def test_int8_is_chosen_only_where_the_processor_is_made_for_it(monkeypatch, vnni, precision):
    pytest.importorskip("openvino", reason="OpenVINO is installed only on x86")
    monkeypatch.setattr("edge_runtime.engines.openvino.has_int8_dot_product", lambda: vnni)
    assert open_engine(open_bundle("compact"), "openvino").precision == precision
    assert open_engine(open_bundle("compact-state"), "openvino").precision == "fp32"


def test_calls_in_flight_keep_their_own_outputs():
    engine = open_engine(bundle := open_bundle("compact-state"))
    images = np.random.default_rng(0).integers(0, 255, (8, 1, *bundle.manifest.input_size[::-1], 3), np.uint8)
    together = [
        engine.submit(WholeCanvas(Picture(image, np.eye(3, 4)), engine.input_size)) for image in images
    ]
    for image, answer in zip(images, together, strict=True):
        assert (answer.result().outputs["maps"] == engine.run(image[0])["maps"]).all()
    engine.close()


def test_a_named_back_end_fails_where_auto_moves_on_and_says_so(monkeypatch, caplog):
    for name in ("openvino", "tensorrt"):
        monkeypatch.setitem(sys.modules, f"edge_runtime.engines.{name}", None)
    monkeypatch.setattr("edge_runtime.engines.selection.find_spec", lambda name: True)
    with pytest.raises(BackendError, match="pip install openvino"):
        open_engine(open_bundle("compact"), "openvino")
    assert open_engine(open_bundle("compact")).backend == "onnxruntime"
    assert "Not using openvino" in caplog.text


def test_a_precision_that_a_back_end_lacks_is_refused():
    with pytest.raises(BackendError, match="Choose fp32"):
        open_engine(open_bundle("compact"), "onnxruntime", "fp16")


@pytest.mark.parametrize("backend", ["auto", "onnxruntime"])
def test_a_run_opens_no_socket_leaves_no_identifier_and_loads_no_torch(flight, tmp_path, backend):
    program = f"""
import sys
events = []
watched = ("socket.", "urllib.", "os.fork")
sys.addaudithook(lambda event, _: event.startswith(watched) and events.append(event))
import edge_runtime
list(edge_runtime.inspect({str(flight)!r}, backend={backend!r}))
assert not events, events
assert "torch" not in sys.modules and not sys.modules.get("openvino_telemetry")
"""
    (home := tmp_path / "home").mkdir()
    # Libraries keep quiet under CI, which would hide the fault.
    plain = {k: v for k, v in os.environ.items() if k != "CI" and not k.startswith(("ORT_", "XDG_"))}
    subprocess.run([sys.executable, "-c", program], env=plain | {"HOME": str(home)}, check=True)
    assert [path.name for path in home.iterdir() if path.name != ".nv"] == []
