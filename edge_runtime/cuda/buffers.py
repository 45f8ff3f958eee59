"""Memory on both sides of the bus. It is lent out again and again, so the steady loop allocates nothing."""

import ctypes
import threading
from collections import deque
from contextlib import ExitStack

import numpy as np
from cuda.bindings import driver

from edge_runtime.cuda.device import Gpu, call


class Buffer:
    """Pinned host memory, as much device memory, and events to mark where work on them starts and ends."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        with gpu, ExitStack() as held:
            self.size, self.pinned = size, int(call(driver.cuMemAllocHost, size))
            held.callback(driver.cuMemFreeHost, self.pinned)
            self.device = int(call(driver.cuMemAlloc, size))
            held.callback(driver.cuMemFree, self.device)
            self.started, self.done = gpu.new_event(held), gpu.new_event(held)
            self._gpu, self._held = gpu, held.pop_all()
        self.host = np.frombuffer(memoryview((ctypes.c_byte * size).from_address(self.pinned)), np.uint8)

    def close(self) -> None:
        self._gpu.release(self._held)


class Pool:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._lock = gpu, threading.Lock()
        self._all: list[Buffer] = []
        self._idle: deque[Buffer] = deque()

    def lend(self, size: int) -> Buffer:
        with self._lock:
            while self._idle:
                buffer = self._idle.pop()
                if buffer.size >= size:
                    return buffer
                self._all.remove(buffer)
                buffer.close()
            self._all.append(Buffer(self._gpu, size))
            return self._all[-1]

    def take_back(self, buffer: Buffer) -> None:
        """Takes no lock and calls no CUDA, so a finaliser may call it at any time."""
        self._idle.append(buffer)

    def close(self) -> None:
        self._idle = deque(maxlen=0)  # what is given back later has been freed
        while self._all:
            self._all.pop().close()
