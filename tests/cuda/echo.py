import numpy as np
from cuda.bindings import driver

from edge_runtime.cuda.device import call


class Echo:
    """A network that gives back its input."""

    def __init__(self, size):
        self.outputs = {"copy": ((size[1], size[0], 3), np.dtype(np.uint8))}
        self._bytes = 3 * size[0] * size[1]

    def bind(self, addresses):
        self._addresses = addresses

    def enqueue(self, stream):
        call(
            driver.cuMemcpyDtoDAsync, self._addresses["copy"], self._addresses["images"], self._bytes, stream
        )

    def close(self):
        pass
