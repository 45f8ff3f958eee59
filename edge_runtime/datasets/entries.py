"""What a label file says of a photo, before it is checked against that photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.frame import Size

Point = tuple[float, float]


class Flaw(Exception):
    """One thing wrong with one file. Flaws are gathered, so that all can be mended at once."""

    def __init__(self, file: Path, cause: str, remedy: str) -> None:
        super().__init__(f"{file} {cause}")
        self.remedy = remedy


@dataclass(frozen=True)
class Shape:
    name: str  # as the file spells it
    points: Sequence[Point]  # whose bounds are the box
    outline: Sequence[Point] = ()
    crowd: bool = False
    axis: Sequence[tuple[float, float, float]] | None = None
    state: str | None = None


@dataclass(frozen=True, eq=False)
class Entry:
    file: Path
    photo: Path | None = None  # None only beside a flaw
    shapes: Sequence[Shape] = ()
    size: Size | None = None  # as the file states it
    relative: bool = False  # points are shares of the photo's sides
    classes: frozenset[str] | None = None  # what was looked for, if the format says
    flaw: Flaw | None = None
    exhaustive: bool = True  # False where the file says that some objects may be unlabelled


def stated_size(width: float | None, height: float | None) -> Size | None:
    """Labelling tools write 0 when they could not tell."""
    return (round(width), round(height)) if width and height and math.isfinite(width + height) else None
