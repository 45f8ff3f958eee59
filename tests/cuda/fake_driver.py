"""A strict CUDA driver on the host. Work runs only when something waits for it, so a missing wait shows."""

import ctypes
import subprocess
import threading
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from cuda.bindings import driver

from edge_runtime.cuda import kernel
from edge_runtime.cuda.picture import DEFAULT_STREAM

CONTEXT = 7
_ON_THE_HOST = """
#include <algorithm>
#include <cmath>
#define __device__
#define __global__
using std::min;
static struct { int x, y; } blockIdx, blockDim, threadIdx;
#include "draw.cu"
extern "C" void grid(const Job* job, unsigned char* window, int width, int height, int columns, int rows) {
    for (threadIdx.y = 0; threadIdx.y < rows; ++threadIdx.y)
        for (threadIdx.x = 0; threadIdx.x < columns; ++threadIdx.x) draw(job, window, width, height);
}
"""
_WITHOUT_CONTEXT = ("cuInit", "cuDevice", "cuDriver", "cuCtxPush")


def host_kernel(folder):
    """The real kernel's source, compiled for the CPU."""
    library, here = folder / "draw.so", Path(kernel.__file__).parent
    line = ["g++", "-O2", "-shared", "-fPIC", "-I", here, "-o", library, "-x", "c++", "-"]
    subprocess.run(line, input=_ON_THE_HOST, text=True, check=True)
    grid = ctypes.CDLL(str(library)).grid
    grid.argtypes = 2 * [ctypes.c_void_p] + 4 * [ctypes.c_int]
    return grid


class Stream:
    def __init__(self):
        self.work, self.done, self.capture = [], 0, None

    def add(self, work):
        (self.work if self.capture is None else self.capture).append(work)

    def run(self, until=None):
        assert self.capture is None, "waited during a capture"
        while self.done < (len(self.work) if until is None else until):
            self.done += 1
            self.work[self.done - 1]()
            self.work[self.done - 1] = None


class FakeDriver:
    def __init__(self, grid, monkeypatch):
        self.grid, self.failing, self.calls, self.faults = grid, None, Counter(), []
        self.memory, self.streams, self.events, self.graphs = {}, {}, {}, {}
        self.waited_for = []
        self.foreign = {}  # the caller's own device memory: its context by address
        self._handles, self._thread, self._lock = count(100), threading.local(), threading.RLock()
        for name in (name for name in vars(FakeDriver) if name.startswith("cu")):
            monkeypatch.setattr(driver, name, self._wrap(name, getattr(driver, name)))

    def _wrap(self, name, real):
        def function(*arguments):
            with suppress(RuntimeError):  # it checks the arguments' types, and then finds no driver
                real(*arguments)
            with self._lock:
                self.calls[name] += 1
                if self.failing in (name, (name, self.calls[name])):
                    return driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
                try:
                    assert name.startswith(_WITHOUT_CONTEXT) or self.depth, f"{name} without a context"
                    return driver.CUresult.CUDA_SUCCESS, getattr(self, name)(*arguments)
                except (AssertionError, KeyError) as fault:  # finalisers would swallow it
                    self.faults.append((name, fault))
                    raise

        function.__name__ = name
        return function

    @property
    def depth(self):
        return getattr(self._thread, "depth", 0)

    @property
    def held(self):
        return [*self.memory, *self.streams, *self.events, *self.graphs]

    def require(self, address, size, kind):
        blocks = [(at, len(block)) for at, (block, its) in self.memory.items() if its == kind]
        assert any(at <= address and address + size <= at + length for at, length in blocks), (
            f"not {kind} memory"
        )

    def _new(self, table, value):
        table[handle := next(self._handles)] = value
        return handle

    def _allocate(self, size, kind):
        block = ctypes.create_string_buffer(b"\xa5" * size, size)
        self.memory[ctypes.addressof(block)] = block, kind
        return ctypes.addressof(block)

    def _free(self, address, kind):
        self.cuCtxSynchronize()  # as the real calls do
        assert self.memory.pop(address)[1] == kind

    def _copy(self, device, host, size, stream, copy):
        def work():
            self.require(device, size, "device")
            self.require(host, size, "pinned")
            ctypes.memmove(*copy, size)

        self.streams[stream].add(work)

    def cuInit(self, flags):
        pass

    def cuDeviceGet(self, ordinal):
        return 0

    def cuDeviceGetName(self, length, device):
        return b"Fake GPU".ljust(length, b"\0")

    def cuDeviceGetAttribute(self, attribute, device):
        return 8 if attribute.name.endswith("MAJOR") else 7

    def cuDriverGetVersion(self):
        return 12060

    def cuDevicePrimaryCtxRetain(self, device):
        return CONTEXT

    def cuCtxPushCurrent(self, context):
        assert context == CONTEXT
        self._thread.depth = self.depth + 1

    def cuCtxPopCurrent(self):
        self._thread.depth -= 1

    def cuCtxSynchronize(self):
        for stream in self.streams.values():
            if stream.capture is None:
                stream.run()

    def cuModuleLoadData(self, binary):
        assert binary.startswith(b"\x7fELF")
        return 1

    def cuModuleGetFunction(self, module, name):
        return 2

    def cuMemAlloc(self, size):
        return self._allocate(size, "device")

    def cuMemAllocHost(self, size):
        return self._allocate(size, "pinned")

    def cuMemFree(self, address):
        self._free(address, "device")

    def cuMemFreeHost(self, address):
        self._free(address, "pinned")

    def cuPointerGetAttribute(self, attribute, address):
        return self.foreign[address] if attribute.name.endswith("CONTEXT") else 0

    def cuMemcpyHtoDAsync(self, device, host, size, stream):
        self._copy(device, host, size, stream, (device, host))

    def cuMemcpyDtoHAsync(self, host, device, size, stream):
        self._copy(device, host, size, stream, (host, device))

    def cuMemcpyDtoDAsync(self, target, source, size, stream):
        self.streams[stream].add(lambda: ctypes.memmove(target, source, size))

    def cuStreamCreate(self, flags):
        return self._new(self.streams, Stream())

    def cuStreamDestroy(self, stream):
        self.streams.pop(stream).run()

    def cuStreamSynchronize(self, stream):
        self.waited_for.append(stream)
        if stream != DEFAULT_STREAM:
            self.streams[stream].run()

    def cuStreamWaitEvent(self, stream, event, flags):
        other, position = self.events[event]
        self.streams[stream].add(lambda: other.run(position))

    def cuEventCreate(self, flags):
        return self._new(self.events, (Stream(), 0))

    def cuEventDestroy(self, event):
        del self.events[event]

    def cuEventRecord(self, event, stream):
        assert event in self.events
        self.events[event] = self.streams[stream], len(self.streams[stream].work)

    def cuEventSynchronize(self, event):
        stream, position = self.events[event]
        stream.run(position)

    def cuEventElapsedTime(self, start, end):
        assert all(stream.done >= position for stream, position in (self.events[start], self.events[end]))
        return 1.0

    def cuLaunchKernel(self, function, *arguments):
        columns, rows, _, width, height, _, _, stream, (values, _), _ = arguments

        def work():
            self.require(values[0], kernel.PICTURE.size + kernel.WINDOW.size, "device")
            self.require(values[1], 3 * values[2] * values[3], "device")
            self.grid(*values, columns * width, rows * height)

        self.streams[stream].add(work)

    def cuStreamBeginCapture(self, stream, mode):
        self.streams[stream].capture = []

    def cuStreamEndCapture(self, stream):
        work, self.streams[stream].capture = self.streams[stream].capture, None
        return self._new(self.graphs, work)

    def cuGraphInstantiate(self, graph, flags):
        return self._new(self.graphs, self.graphs[graph])

    def cuGraphLaunch(self, graph, stream):
        self.streams[stream].work += self.graphs[graph]

    def cuGraphDestroy(self, graph):
        del self.graphs[graph]

    def cuGraphExecDestroy(self, graph):
        del self.graphs[graph]
