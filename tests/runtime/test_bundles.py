import json
import shutil

import pytest

from edge_runtime import inspect
from edge_runtime.bundles.bundle import SHIPPED
from edge_runtime.errors import BundleError


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "compact", tmp_path / "mine")


def test_the_shipped_models_fit_in_20_mb_and_hold_no_paths():
    files = [path.read_bytes() for path in SHIPPED.glob("*/*")]
    assert 0 < sum(map(len, files)) < 20e6
    assert not any(b"site-packages" in content or b"edge_export" in content for content in files)


def test_a_bundle_is_used_by_its_path(bundle, flight):
    assert next(inspect(flight, detector=bundle)) == next(inspect(flight))


def test_a_changed_graph_is_refused(bundle, flight):
    for graph in bundle.glob("*.onnx"):
        graph.write_bytes(graph.read_bytes()[:-1])
    with pytest.raises(BundleError, match="does not match its manifest"):
        inspect(flight, detector=bundle)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99, "task": "later"}, "Upgrade"),
        ({"confidence": 7}, "confidence"),
        ({"graphs": {}}, "no fp16 graph"),
        ({"weights": {"name": "../secret", "sha256": ""}}, "weights.name"),
    ],
)
def test_a_wrong_manifest_is_refused_with_its_cause(bundle, flight, change, message):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(BundleError, match=message):
        inspect(flight, detector=bundle)


def test_a_model_of_the_other_kind_or_no_model_is_refused(flight):
    with pytest.raises(BundleError, match="--classifier"):
        inspect(flight, detector="compact-state")
    with pytest.raises(BundleError, match="not a model"):
        inspect(flight, classifier="resnet")


@pytest.mark.parametrize("name", ["compact", "compact-state"])
def test_a_format_1_bundle_still_runs(name, flight, tmp_path):
    folder = shutil.copytree(SHIPPED / name, tmp_path / "old")
    manifest = json.loads((folder / "manifest.json").read_text())
    common = ("task", "name", "classes", "input_size", "weights", "trained_on")
    own = (
        {"confidence": 0.45, "nms_iou": 0.5}
        if name == "compact"
        else {
            "string_width": 64,
            "thresholds": {"missing_cap": 0.8, "broken": 0.9, "flashover": 0.92},
            "doubts": {"missing_cap": 0.5, "broken": 0.8, "flashover": 0.85},
            "min_width": 12,
            "min_clarity": 0.5,
        }
    )
    old = (
        {key: manifest[key] for key in common}
        | own
        | {"format": 1, "graphs": {"fp16": manifest["graphs"]["fp16"]}}
    )
    (folder / "manifest.json").write_text(json.dumps(old))
    with inspect(flight, **{"detector" if name == "compact" else "classifier": folder}) as run:
        assert "missing_cap" in {item.state for result in run for item in result.objects}
