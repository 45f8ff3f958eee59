"""The TensorRT back end against the strict fakes: order, lifetimes and each way to fail."""

import json
import shutil
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from edge_runtime import inspect
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.engines.selection import open_engine
from edge_runtime.errors import BackendError, SourceError
from tests import drawn

STRIP = drawn.tower()[120:216, 200:520].copy()


def opened(name="compact-state", precision="auto"):
    return closing(open_engine(open_bundle(name), "tensorrt", precision))


def kept(tmp_path):
    return sorted((tmp_path / "cache").rglob("*.plan"))


def test_the_steady_loop_replays_a_graph_and_allocates_nothing(fake):
    with opened() as engine:
        engine.run(STRIP)
        before, passes = fake.driver.calls.copy(), fake.trt.passes
        for _ in range(5):
            engine.run(STRIP)
        new = fake.driver.calls - before
    assert (new["cuGraphLaunch"], new["cuMemcpyDtoHAsync"], fake.trt.passes) == (5, 5, passes)
    assert not [
        name for name in new if "Alloc" in name or "Create" in name or "Launch" in name != "cuGraphLaunch"
    ]


def test_a_frame_is_uploaded_once_for_its_tiles_and_its_strings(fake, monkeypatch):
    with inspect([drawn.tower()[..., ::-1]], backend="tensorrt") as run:
        sizes, copy = [], fake.driver.cuMemcpyHtoDAsync
        monkeypatch.setattr(
            fake.driver, "cuMemcpyHtoDAsync", lambda *given: (sizes.append(given[2]), copy(*given))
        )
        assert sum(item.state is not None for item in next(run).objects) == 2
    assert [size for size in sizes if size > 256] == [960 * 540 * 3]


def test_an_engine_is_built_once_for_its_model_version_and_gpu_and_only_reused_whole(fake, tmp_path):
    def builds(name="compact-state"):
        with opened(name):
            return len(fake.trt.builds)

    assert builds() == builds() == 1
    [plan] = kept(tmp_path)
    plan.write_bytes(plan.read_bytes()[:-1])
    assert (builds(), builds("compact")) == (2, 3)
    [other] = set(kept(tmp_path)) - {plan}
    shutil.copy(other, plan)
    assert builds() == 4
    fake.trt.failing = "load once"
    assert builds() == 5
    assert fake.trt.builds[-1].cache.content == b"+++++" and fake.trt.builds[-1].limit == (
        "workspace",
        1 << 30,
    )
    fake.trt.__version__ = "11.4"
    assert builds() == 6 and fake.trt.builds[-1].cache.content == b"+"


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("compact", lambda out: out["boxes"].__iadd__(9)),
        ("compact", lambda out: out["labels"].fill(0)),
        ("compact", lambda out: out["scores"].__imul__(0.8)),
        ("compact", lambda out: out["axes"][-1].fill(np.inf)),
        ("compact-state", lambda out: out["maps"][0].fill(0)),
        ("compact-state", lambda out: out["maps"][1, 0].fill(np.nan)),
    ],
)
def test_an_engine_with_wrong_answers_is_refused_and_not_kept(fake, tmp_path, name, spoil):
    fake.trt.spoil = spoil
    with pytest.raises(BackendError, match="gives wrong results"):
        opened(name)
    assert not (tmp_path / "cache").exists()


def test_a_format_1_bundle_is_checked_against_the_cpu(fake, tmp_path):
    folder = shutil.copytree(open_bundle("compact-state").folder, tmp_path / "old")
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["reference"]
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format": 1}))
    with opened(folder) as engine:
        assert engine.run(STRIP)["maps"].max() > 0.5
    fake.trt.spoil = lambda out: out["maps"].fill(0)
    with pytest.raises(BackendError, match="gives wrong results"):
        opened(folder)


@pytest.mark.parametrize("failing", ["build", "load", "context", "bind", "run"])
def test_a_failure_in_tensorrt_is_an_error_and_leaks_nothing(fake, tmp_path, failing):
    fake.trt.failing = failing
    with pytest.raises(BackendError, match="TensorRT"):
        opened()
    assert not kept(tmp_path)


@pytest.mark.parametrize(
    "failing",
    [
        "cuInit",
        "cuModuleLoadData",
        "cuStreamBeginCapture",
        "cuLaunchKernel",
        "cuGraphLaunch",
        "cuEventSynchronize",
    ]
    + [
        (name, n)
        for name in ("cuMemAllocHost", "cuMemAlloc", "cuStreamCreate", "cuEventCreate")
        for n in (1, 2, 3)
    ],
    ids=str,
)
def test_a_failure_in_the_driver_is_an_error_and_leaks_nothing(fake, failing):
    fake.driver.failing = failing
    with pytest.raises(BackendError, match=r"Close other GPU programs|nvidia-smi"):
        opened()


@pytest.mark.parametrize(
    "failing", ["cuMemcpyHtoDAsync", "cuGraphLaunch", "cuMemcpyDtoHAsync", "cuEventSynchronize"]
)
def test_a_failed_call_is_an_error_and_never_the_last_result(fake, failing):
    with opened() as engine:
        engine.run(STRIP)
        fake.driver.failing = failing
        with pytest.raises(BackendError, match=failing):
            engine.run(STRIP)


def test_a_network_that_cannot_be_captured_still_runs_and_says_so(fake, caplog):
    fake.trt.failing = "capture"
    with opened() as engine:
        assert not engine.replay.captured and engine.run(STRIP)["maps"].max() > 0.5
    assert "without a CUDA graph" in caplog.text


def test_a_run_that_is_left_early_frees_everything(fake):
    with inspect([drawn.tower()[..., ::-1]] * 30, backend="tensorrt", every_frame=True) as run:
        assert next(run).frame == 0


def test_a_closed_engine_touches_no_freed_memory(fake):
    with opened() as engine:
        pass
    with pytest.raises(BackendError, match="closed"):
        engine.run(STRIP)


def test_auto_passes_over_a_wrong_engine_and_says_so(fake, caplog):
    fake.trt.spoil = lambda out: out["maps"].fill(0)
    with closing(open_engine(open_bundle("compact-state"))) as engine:
        assert not engine.on_gpu
    assert "Not using tensorrt: tensorrt gives wrong results" in caplog.text


def test_an_array_from_another_context_is_refused_with_the_remedy(fake):
    array = drawn.tower()
    fake.driver.foreign[array.ctypes.data] = 99
    with pytest.raises(SourceError, match="autoprimaryctx"):
        list(
            inspect(
                SimpleNamespace(__cuda_array_interface__=array.__array_interface__), backend="onnxruntime"
            )
        )
