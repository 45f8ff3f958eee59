"""A strict TensorRT whose plan is the ONNX graph itself, run by ONNX Runtime on the fake driver's memory."""

import ctypes
import weakref
from types import SimpleNamespace

import numpy as np
import onnxruntime

_TYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32, "tensor(int32)": np.int32}


class FakeTensorRT:
    """The module. `failing` names a call that is to fail, and `spoil` edits each pass's outputs."""

    __name__, __version__ = "tensorrt", "10.3.0"
    NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
    MemoryPoolType = SimpleNamespace(WORKSPACE="workspace")
    TensorIOMode = SimpleNamespace(INPUT="input", OUTPUT="output")

    def __init__(self, driver):
        self.driver, self.failing, self.spoil = driver, None, lambda outputs: None
        self.builds, self.passes = [], 0

    class Logger:
        ERROR = "error"

        def __init__(self, level):
            pass

    class IProgressMonitor:
        pass

    def nptype(self, kind):
        return _TYPES[kind]

    def Builder(self, logger):
        assert self.driver.depth
        return Builder(self)

    def OnnxParser(self, network, logger):
        return OnnxParser(network)

    def Runtime(self, logger):
        assert self.driver.depth
        return Runtime(self)


class Builder:
    def __init__(self, trt):
        self._trt = trt

    def create_network(self, flags):
        assert flags == 2
        return SimpleNamespace()

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        monitor = config.progress_monitor
        monitor.phase_start("Timing", None, 2)
        going = monitor.step_complete("Timing", 0)
        monitor.phase_finish("Timing")
        self._trt.builds.append(config)
        config.cache.content += b"+"
        return network.graph if going and self._trt.failing != "build" else None


class IBuilderConfig:
    progress_monitor = None

    def set_memory_pool_limit(self, pool, size):
        self.limit = pool, size

    def create_timing_cache(self, content):
        return ITimingCache(content)

    def set_timing_cache(self, cache, ignore_mismatch):
        assert not ignore_mismatch
        self.cache = cache


class ITimingCache:
    def __init__(self, content):
        self.content = content

    def serialize(self):
        return self.content


class OnnxParser:
    def __init__(self, network):
        self._network = network

    def parse(self, graph):
        self._network.graph = graph
        return True


class Runtime:
    def __init__(self, trt):
        self._trt = trt

    def deserialize_cuda_engine(self, plan):
        if self._trt.failing == "load once":
            self._trt.failing = None
            return None
        return None if self._trt.failing == "load" else ICudaEngine(self._trt, self, plan)


class _Dependent:
    def __init__(self, trt, parent):
        self._trt, self._parent = trt, weakref.ref(parent)

    def __del__(self):
        if self._parent() is None or not self._trt.driver.depth:
            self._trt.driver.faults.append(f"{type(self).__name__} outlived its maker or its context")


class ICudaEngine(_Dependent):
    num_io_tensors = property(lambda self: len(self._tensors))

    def __init__(self, trt, runtime, plan):
        super().__init__(trt, runtime)
        self._session = onnxruntime.InferenceSession(plan)
        self._tensors = {t.name: t for t in (*self._session.get_inputs(), *self._session.get_outputs())}

    def create_execution_context(self):
        return None if self._trt.failing == "context" else IExecutionContext(self._trt, self)

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_shape(self, name):
        return self._tensors[name].shape

    def get_tensor_dtype(self, name):
        return self._tensors[name].type

    def get_tensor_mode(self, name):
        return "input" if name == "images" else "output"


class IExecutionContext(_Dependent):
    def __init__(self, trt, engine):
        super().__init__(trt, engine)
        self._arrays = {}

    def set_tensor_address(self, name, address):
        tensor = self._parent()._tensors[name]
        dtype = np.dtype(_TYPES[tensor.type])
        size = int(np.prod(tensor.shape)) * dtype.itemsize
        self._trt.driver.require(address, size, "device")
        self._arrays[name] = np.ndarray(tensor.shape, dtype, (ctypes.c_byte * size).from_address(address))
        return self._trt.failing != "bind"

    def execute_async_v3(self, stream):
        trt, arrays, alive, session = self._trt, self._arrays, weakref.ref(self), self._parent()._session
        assert arrays.keys() == self._parent()._tensors.keys()
        names, queue = [name for name in arrays if name != "images"], trt.driver.streams[stream]

        def work():
            assert alive(), "the execution context was freed with work queued"
            outputs = dict(zip(names, session.run(names, {"images": arrays["images"]}), strict=True))
            trt.spoil(outputs)
            for name, value in outputs.items():
                arrays[name][...] = value

        trt.passes += 1
        if trt.failing == "run" or (trt.failing == "capture" and queue.capture is not None):
            return False
        queue.add(work)
        return True
