"""Whole runs on the GPU path, against the CPU's."""

import threading
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge_runtime import EdgeError, inspect
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.canvas import WholeCanvas
from edge_runtime.engines.selection import open_engine
from edge_runtime.frame import Picture
from tests import drawn

FRAMES = [drawn.tower(4 * index)[..., ::-1] for index in range(7)]


def assets_of(source, backend, **options):
    with inspect(source, backend=backend, **options) as run:
        frames = len(list(run))
        return frames, sorted(run.assets, key=lambda asset: asset.box), run.summary


def assert_same(run, expected, pixels=3):
    assert run[0] == expected[0]
    assert [(a.label, a.state) for a in run[1]] == [(a.label, a.state) for a in expected[1]] != []
    assert np.array([a.box for a in run[1]]) == pytest.approx(
        np.array([a.box for a in expected[1]]), abs=pixels
    )


@pytest.fixture(scope="module")
def on_cpu():
    return assets_of(FRAMES, "onnxruntime")


def test_the_same_assets_come_out_as_on_the_cpu(gpu, on_cpu):
    run = assets_of(FRAMES, gpu.backend, every_frame=True)
    assert_same(run, on_cpu)
    assert {"missing_cap", "intact"} <= {asset.state for asset in run[1]}
    assert (run[2].backend, run[2].precision) == (gpu.backend, "fp16")


@pytest.mark.parametrize("models", ["gpu", "cpu"])
def test_one_device_buffer_may_be_refilled_for_every_frame(gpu, on_cpu, models, tmp_path):
    array, fill = gpu.buffer(FRAMES[0].shape)
    threads = set()

    def camera():
        for frame in FRAMES:
            threads.add(threading.current_thread())
            fill(frame)
            yield array
        fill(np.zeros_like(frame))

    run = assets_of(camera(), gpu.backend if models == "gpu" else "onnxruntime", out=tmp_path / "run")
    assert_same(run, on_cpu)
    assert threads == {threading.current_thread()}  # where the caller's context and stream are current
    [faulty] = [asset for asset in run[1] if asset.faults]
    evidence = cv2.imread(str(tmp_path / f"run/evidence/{faulty.asset:05d}_frame.jpg"))
    assert np.abs(evidence.astype(int) - FRAMES[faulty.frame]).mean() < 4


def test_a_device_array_of_another_shape_is_refused(gpu):
    with pytest.raises(EdgeError, match=r"shape \(3, 540, 960\)\. Give uint8 BGR"):
        list(inspect(gpu.buffer((3, 540, 960))[0], backend="onnxruntime"))


def test_calls_in_flight_keep_their_own_pictures_and_outputs(gpu):
    with closing(open_engine(open_bundle("compact-state"), gpu.backend)) as engine:
        images = [drawn.tower()[y : y + 96, 200:520].copy() for y in range(60, 180, 20)]
        calls = [engine.submit(WholeCanvas(Picture([image], np.eye(3, 4)), (320, 96))) for image in images]
        together = [call.result().outputs["maps"] for call in reversed(calls)][::-1]
        assert all(
            (maps == engine.run(image)["maps"]).all() for maps, image in zip(together, images, strict=True)
        )
        assert engine.replay.captured and not (together[0] == together[1]).all()


@pytest.mark.gpu
def test_strided_tensors_are_read_in_place_after_the_callers_own_stream(real, on_cpu):
    def camera():
        for frame in FRAMES:
            planar = real.from_numpy(frame.transpose(2, 0, 1).copy()).cuda()
            late = real.zeros_like(planar)
            with real.cuda.stream(real.cuda.Stream()):
                real.cuda._sleep(20_000_000)
                late.copy_(planar)
            yield late.permute(1, 2, 0)

    assert_same(assets_of(camera(), "torch"), on_cpu)


@pytest.mark.gpu
def test_cupy_arrays_are_read_in_place(real, on_cpu):
    cupy = pytest.importorskip("cupy", reason="needs CuPy")
    assert_same(assets_of((cupy.asarray(frame.copy()) for frame in FRAMES), "torch"), on_cpu)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "coding",
    [
        {},
        {"codec": "libx265", "pix_fmt": "yuv420p10le"},
        {"colours": ("itu709", "JPEG")},
        {"matrix": (0, 1, -1, 0)},
    ],
)
def test_nvdec_gives_what_software_does(real, coding, tmp_path):
    pytest.importorskip("av", minversion="18", reason="NVDEC needs PyAV 18")
    video = drawn.write_video(tmp_path / "clip.mp4", [frame[..., ::-1] for frame in FRAMES], **coding)
    hardware = assets_of(video, "torch", out=tmp_path / "run", save_video=True)
    software = assets_of(video, "torch", decoder="software")
    assert (hardware[2].decoder, software[2].decoder) == ("nvdec", "software")
    assert_same(hardware, software, pixels=1)


def test_a_video_that_the_hardware_cannot_decode_goes_to_software(gpu, tmp_path, caplog):
    pytest.importorskip("av", reason="needs PyAV")
    video = drawn.write_video(tmp_path / "clip.mkv", [drawn.tower()] * 2, codec="ffv1")
    frames, _, summary = assets_of(video, gpu.backend)
    assert (frames, summary.decoder, summary.complete) == (2, "software", True)
    assert "decoded in software from frame 0" in caplog.text
