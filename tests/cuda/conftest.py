import gc
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("cuda.bindings", reason="needs the tensorrt extra")

from edge_runtime.cuda.device import the_gpu
from edge_runtime.engines.selection import has_gpu
from tests.cuda.fake_driver import CONTEXT, FakeDriver, host_kernel


@pytest.fixture(scope="session")
def _grid(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("needs g++, to run the kernel on the CPU")
    return host_kernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture
def fake(_grid, monkeypatch):
    """A fake driver and TensorRT. Whatever the test does, it must break no rule and leak nothing."""
    from tests.cuda.fake_tensorrt import FakeTensorRT

    if has_gpu():
        pytest.skip("the fake driver cannot share a process with a real one")
    driver = FakeDriver(_grid, monkeypatch)
    trt = FakeTensorRT(driver)
    monkeypatch.setattr("edge_runtime.engines.tensorrt.import_tensorrt", lambda: trt)
    monkeypatch.setattr("edge_runtime.work._RATE_TEST_S", 0)
    yield SimpleNamespace(driver=driver, trt=trt)
    driver.failing = None
    gc.collect()
    the_gpu.cache_clear()
    assert (driver.faults, driver.held, driver.depth) == ([], [], 0)


@pytest.fixture
def real():
    if not has_gpu():
        pytest.skip("needs an NVIDIA GPU")
    return pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request):
    """Either GPU: its back end, and `buffer(shape)`, which gives a device array and a way to refill it."""
    found = request.getfixturevalue(request.param)

    def real_buffer(shape):
        tensor = found.zeros(shape, dtype=found.uint8, device="cuda")
        return tensor, lambda image: tensor.copy_(found.from_numpy(image.copy()), non_blocking=True)

    def fake_buffer(shape):
        array = np.zeros(shape, np.uint8)
        found.driver.foreign[array.ctypes.data] = CONTEXT
        device = SimpleNamespace(__cuda_array_interface__=array.__array_interface__, keep=array)
        return device, lambda image: np.copyto(array, image)

    if request.param == "real":
        return SimpleNamespace(backend="torch", buffer=real_buffer)
    return SimpleNamespace(backend="tensorrt", buffer=fake_buffer)
