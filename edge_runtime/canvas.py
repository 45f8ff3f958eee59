"""What a network is to look at. An engine draws it where it runs: with OpenCV, or with a CUDA kernel."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_runtime.frame import GREY, Image, Pixels, Size

Origin = tuple[int, int]  # a window's top left corner on its canvas


class Canvas:
    """An image whose point p shows the picture at to_picture [2, 3] @ (p, 1). All else is grey."""

    def __init__(self, picture: Pixels, to_picture: NDArray[np.float64], size: Size) -> None:
        self.picture, self.to_picture, self.size = picture, to_picture, size

    @cached_property
    def image(self) -> Image:
        return self.picture.on_host().warp(self.to_picture, self.size)

    def window(self, origin: Origin, size: Size) -> Image:
        part = self.image[origin[1] : origin[1] + size[1], origin[0] : origin[0] + size[0]]
        window = np.full((size[1], size[0], 3), GREY, np.uint8)
        window[: part.shape[0], : part.shape[1]] = part
        return window


class WholeCanvas(Canvas):
    """The whole picture at another size, with its rows and columns swapped if `transposed`."""

    def __init__(self, picture: Pixels, size: Size, transposed: bool = False) -> None:
        self._transposed = transposed
        self._upright_size = size[::-1] if transposed else size
        x, y = np.divide(picture.size, self._upright_size)
        super().__init__(
            picture, np.array([[0, x, 0], [y, 0, 0]] if transposed else [[x, 0, 0], [0, y, 0]]), size
        )

    @cached_property
    def upright(self) -> Image:
        return self.picture.scaled(self._upright_size)

    @cached_property
    def image(self) -> Image:
        return np.asarray(cv2.transpose(self.upright)) if self._transposed else self.upright
