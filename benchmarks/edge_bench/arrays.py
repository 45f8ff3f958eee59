"""The Python interface on arrays, as a process of its own so that its memory can be watched."""

from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from typer import Option

from edge_bench.encoding import FPS
from edge_bench.inputs import FULL_HD, LAP_S
from edge_runtime import inspect
from edge_runtime.cli.options import BackendOption, PrecisionOption
from edge_runtime.cli.shell import launch
from edge_runtime.sources.photos import read_photo


def fly(
    scene: Annotated[Path, Option("--video", help="A picture whose two ends join.")],
    out: Annotated[Path, Option()],
    duration: Annotated[float, Option()],
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    picture = read_photo(scene)
    twice = np.tile(cv2.cvtColor(picture.scaled(picture.size), cv2.COLOR_RGB2BGR), (1, 2, 1))
    width = picture.size[0]
    # Each frame is a view, so making it costs nothing.
    lefts = (frame * width // (FPS * LAP_S) % width for frame in range(round(FPS * duration)))
    frames = (twice[:, left : left + FULL_HD[0]] for left in lefts)
    for _ in inspect(frames, out=out, backend=backend, precision=precision, fps=FPS):
        pass


if __name__ == "__main__":
    launch(fly)
