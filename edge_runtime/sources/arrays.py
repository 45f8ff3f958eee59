"""Frames from the caller's own arrays, in host or device memory."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from edge_runtime.errors import BackendError, SourceError
from edge_runtime.frame import BGR_TO_RGB, Frame, Picture, Pixels

if TYPE_CHECKING:
    from edge_runtime.cuda.picture import Bus


def _is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def is_one_frame(source: Any) -> bool:
    if _is_on_gpu(source):
        return len(source.__cuda_array_interface__["shape"]) == 3
    return isinstance(source, np.ndarray) and source.ndim == 3


class Arrays:
    def __init__(self, arrays: Iterable[Any], fps: float) -> None:
        self._arrays, self._fps = arrays, fps

    @cached_property
    def borrowed(self) -> bool:
        """Device arrays are read in place, so each must be done with before the next is asked for."""
        rest = iter(self._arrays)
        first = list(islice(rest, 1))
        self._arrays = chain(first, rest)
        return any(map(_is_on_gpu, first))

    def frames(self, for_gpu: bool) -> Iterator[Frame]:
        borrowed = self.borrowed
        for index, array in enumerate(self._arrays):
            yield Frame("arrays", index, index / self._fps, self._picture(array, index, borrowed, for_gpu))

    def _picture(self, array: Any, index: int, borrowed: bool, for_gpu: bool) -> Pixels:
        if _is_on_gpu(array):
            interface = array.__cuda_array_interface__
            _require_bgr(np.dtype(interface["typestr"]), tuple(interface["shape"]), index)
            picture = self._bus.borrow(array)
            return picture if borrowed else picture.on_host()
        pixels = np.asarray(array)
        _require_bgr(pixels.dtype, pixels.shape, index)
        # One copy either way, because a camera's driver refills its buffer while we are still reading it.
        if for_gpu:
            return self._bus.upload(Picture([pixels], BGR_TO_RGB), lasting=False)
        return Picture([pixels.copy()], BGR_TO_RGB)

    @cached_property
    def _bus(self) -> "Bus":
        try:
            from edge_runtime.cuda.picture import Bus
        except ImportError as error:
            raise BackendError(
                'Arrays on the GPU need cuda-bindings. Run: pip install ".[tensorrt]"'
            ) from error
        return Bus()


def _require_bgr(dtype: np.dtype[Any], shape: tuple[int, ...], index: int) -> None:
    if dtype != np.uint8 or len(shape) != 3 or shape[2] != 3 or 0 in shape:
        raise SourceError(
            f"Frame {index} is {dtype} with shape {shape}. "
            "Give uint8 BGR arrays of shape (height, width, 3), or a list of paths."
        )
