"""What can be checked with no GPU: real builds by TensorRT-RTX, and the runner against a strict fake."""

import ctypes
import enum
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.engines import tensorrt_build
from edge_runtime.errors import BackendError

trt = pytest.importorskip("tensorrt_rtx", reason="needs the tensorrt extra")
adapter = pytest.importorskip("edge_runtime.engines.tensorrt", reason="needs the tensorrt extra")
LOGGER = trt.Logger(trt.Logger.ERROR)
REAL_DRIVER = adapter.driver
Status = enum.IntEnum("Status", {"OK": 0, "OUT_OF_MEMORY": 2})


@pytest.mark.parametrize("name", ["compact", "compact-state"])
def test_every_shipped_fp16_graph_builds(name):
    bundle = open_bundle(name)
    assert len(tensorrt_build.build_plan(trt, LOGGER, bundle.read(bundle.manifest.graphs["fp16"]))) > 500_000


def test_a_graph_that_cannot_be_parsed_is_an_error():
    with pytest.raises(BackendError, match="cannot parse"):
        tensorrt_build.build_plan(trt, LOGGER, b"not a graph")


def test_a_plan_is_reused_only_whole_and_for_its_own_graph_version_and_gpu(monkeypatch, tmp_path):
    built = []
    monkeypatch.setattr(
        tensorrt_build, "build_plan", lambda *_: built.append(b"plan %d" % len(built)) or built[-1]
    )

    def plan(graph=b"graph", gpu="Orin", version="10.3"):
        return tensorrt_build.cached_plan(
            SimpleNamespace(__name__="tensorrt", __version__=version), None, graph, gpu
        )

    assert plan() == plan() == b"plan 0"
    [stored] = (tmp_path / "cache/tensorrt").iterdir()
    stored.write_bytes(stored.read_bytes()[:-1])
    assert [plan(), plan(graph=b"other"), plan(gpu="Thor"), plan(version="11.4")] == built[1:5]


class FakeGpu:
    """Driver, runtime, engine and context of a network that doubles. Work waits for a synchronisation."""

    CUstream_flags = REAL_DRIVER.CUstream_flags

    def __init__(self, failing=None):
        self.failing, self.live, self.queued, self.addresses, self.threads = failing, {}, [], {}, set()
        self.num_io_tensors = 2

    def __getattr__(self, name):
        assert hasattr(REAL_DRIVER, name)

        def call(*arguments):
            self.threads.add(threading.get_ident())
            if name == self.failing:
                return (Status.OUT_OF_MEMORY, None)
            return (Status.OK, self._act(name, *arguments))

        return call

    def _act(self, name, *arguments):
        if name in ("cuMemAlloc", "cuMemAllocHost", "cuStreamCreate"):
            assert "context" in self.live
            memory = ctypes.create_string_buffer(arguments[0])
            self.live[ctypes.addressof(memory)] = memory
            return ctypes.addressof(memory)
        if name in ("cuMemFree", "cuMemFreeHost", "cuStreamDestroy"):
            assert "context" in self.live
            del self.live[arguments[0]]
        elif name.startswith("cuMemcpy"):
            assert {*arguments[:2], arguments[3]} <= self.live.keys()
            self.queued.append(lambda: ctypes.memmove(*arguments[:3]))
        elif name == "cuStreamSynchronize":
            while self.queued:
                self.queued.pop(0)()
        elif name == "cuDevicePrimaryCtxRetain":
            self.live["context"] = True
        elif name == "cuDevicePrimaryCtxRelease":
            del self.live["context"]
        return b"Fake GPU\0\0" if name == "cuDeviceGetName" else 0

    def deserialize_cuda_engine(self, plan):
        return None if self.failing == "deserialize" else self

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return ("images", "maps")[index]

    def get_tensor_dtype(self, name):
        return trt.uint8 if name == "images" else trt.float32

    def get_tensor_shape(self, name):
        return trt.Dims([2, 3])

    def get_tensor_mode(self, name):
        return trt.TensorIOMode.INPUT if name == "images" else trt.TensorIOMode.OUTPUT

    def set_tensor_address(self, name, address):
        self.addresses[name] = self.live[address]

    def execute_async_v3(self, stream):
        assert stream in self.live
        images, maps = (
            np.frombuffer(self.addresses["images"], np.uint8),
            np.frombuffer(self.addresses["maps"], np.float32),
        )
        self.queued.append(lambda: np.multiply(images, 2.0, out=maps))
        return self.failing != "execute"


@pytest.fixture
def gpu(monkeypatch):
    fake = FakeGpu()
    monkeypatch.setattr(adapter, "driver", fake)
    monkeypatch.setattr(adapter, "import_tensorrt", lambda: trt)
    monkeypatch.setattr(adapter, "cached_plan", lambda *_: b"plan")
    monkeypatch.setattr(trt, "Runtime", lambda logger: fake)
    return fake


def test_the_fake_has_only_real_tensorrt_names():
    for name in (
        name
        for name in vars(FakeGpu()) | vars(FakeGpu)
        if name.startswith(("get_", "set_", "exec", "create", "deser", "num_"))
    ):
        assert any(hasattr(kind, name) for kind in (trt.Runtime, trt.ICudaEngine, trt.IExecutionContext)), (
            name
        )


def test_results_outlive_the_next_call_and_one_thread_frees_everything(gpu):
    runner = adapter.BACKEND.load(b"graph", "fp16")
    first, second = (runner.run({"images": np.full((2, 3), value, np.uint8)})["maps"] for value in (1, 5))
    runner.close()
    assert (runner.device, first.tolist(), second.tolist()) == ("Fake GPU", [[2] * 3] * 2, [[10] * 3] * 2)
    assert not gpu.live and len(gpu.threads) == 1


@pytest.mark.parametrize(
    "failing", ["cuInit", "deserialize", "cuStreamCreate", "cuMemAllocHost", "cuMemAlloc"]
)
def test_a_failure_while_loading_is_an_error_and_leaks_nothing(gpu, failing):
    gpu.failing = failing
    with pytest.raises(BackendError):
        adapter.BACKEND.load(b"graph", "fp16")
    assert not gpu.live


@pytest.mark.parametrize("failing", ["execute", "cuMemcpyHtoDAsync", "cuStreamSynchronize"])
def test_a_failed_inference_is_an_error_and_not_a_stale_result(gpu, failing):
    gpu.failing = failing
    runner = adapter.BACKEND.load(b"graph", "fp16")
    with pytest.raises(BackendError):
        runner.run({"images": np.ones((2, 3), np.uint8)})
    runner.close()
