"""One object's place in the picture, from frame to frame. Points are complex numbers, x + iy."""

from dataclasses import dataclass, field

import numpy as np

from edge_runtime.assets.camera import Similarity
from edge_runtime.detections import Floats
from edge_runtime.frame import Size
from edge_runtime.records import Box

_EDGE = 0.006  # of the frame's side: a box this near the edge may go on beyond it
_COAST_S = 1.0  # an unseen object's own speed is trusted for this long


@dataclass(frozen=True)
class Outline:
    centre: complex
    size: complex  # width + i height

    @classmethod
    def of(cls, box: Box) -> "Outline":
        x0, y0, x1, y1 = box
        return cls(complex(x0 + x1, y0 + y1) / 2, complex(x1 - x0, y1 - y0))

    @property
    def box(self) -> Box:
        first, last = self.centre - self.size / 2, self.centre + self.size / 2
        return first.real, first.imag, last.real, last.imag

    def moved(self, step: Similarity) -> "Outline":
        return Outline(step(self.centre), self.size * abs(step.turn))


def cut_sides(box: Box, frame: Size) -> tuple[bool, bool, bool, bool]:
    """Whether the frame's edge cuts the box's left, top, right and bottom."""
    width, height = frame
    return (
        box[0] < _EDGE * width,
        box[1] < _EDGE * height,
        box[2] > (1 - _EDGE) * width,
        box[3] > (1 - _EDGE) * height,
    )


@dataclass(frozen=True, eq=False)
class Fix:
    """A detection, as a track remembers it."""

    box: Box
    axis: Floats  # [5] as in Detections
    score: float
    cut: tuple[bool, bool, bool, bool]
    time_s: float
    look: Floats  # a unit vector: a tiny picture of the box and its surroundings


@dataclass(eq=False)
class Track:
    label: int
    scene: int
    fix: Fix
    score: float = 0.0  # of the last confident detection
    sure_s: float = 0.0  # when that was
    asset: int = 0  # 0 until the object is confirmed
    hits: int = 0
    matched: bool = True  # in the latest key frame
    swept: bool = False  # confidently detected in the latest sweep
    velocity: complex = 0  # pixels a second on top of the camera's motion: parallax, mostly
    since_fix: Similarity = field(default_factory=Similarity)
    to_fix: Similarity = field(default_factory=Similarity)  # from the track's first frame

    @property
    def box(self) -> Box:
        return Outline.of(self.fix.box).moved(self.since_fix).box

    @property
    def axis(self) -> Floats:
        x0, y0, x1, y1, width = self.fix.axis.tolist()
        start, end = self.since_fix(complex(x0, y0)), self.since_fix(complex(x1, y1))
        return np.array(
            [start.real, start.imag, end.real, end.imag, width * abs(self.since_fix.turn)], np.float32
        )

    @property
    def pose(self) -> Similarity:
        """Takes a spot on the object from the track's first frame to this one."""
        return self.since_fix.after(self.to_fix)

    def carry(self, step: Similarity, elapsed_s: float, now_s: float) -> None:
        own = self.velocity * elapsed_s if now_s - self.fix.time_s < _COAST_S else 0
        self.since_fix = Similarity(step.turn, step.shift + own).after(self.since_fix)

    def correct(self, fix: Fix, scene: int) -> None:
        expected = self.box
        gaps = [new - old for new, old in zip(fix.box, expected, strict=True)]
        cut = [now or before for now, before in zip(fix.cut, self.fix.cut, strict=True)]
        surprise = complex(_shift(gaps[0::2], cut[0::2]), _shift(gaps[1::2], cut[1::2]))
        old, new = Outline.of(expected), Outline.of(fix.box)
        growth = abs(new.size) / abs(old.size)
        zoom = (
            growth if not any(cut) and 0.85 < growth < 1.18 else 1.0
        )  # more is another guess at the same string
        elapsed_s = fix.time_s - self.fix.time_s
        if scene == self.scene:
            self.velocity += surprise / (elapsed_s + 0.25)
        self.to_fix = Similarity(zoom, old.centre * (1 - zoom) + surprise).after(self.pose)
        self.fix, self.scene, self.since_fix = fix, scene, Similarity()


def _shift(gaps: list[float], cut: list[bool]) -> float:
    """How far an object moved along one direction: what its free sides agree on."""
    free = [gap for gap, is_cut in zip(gaps, cut, strict=True) if not is_cut]
    if len(free) == 2:
        return sorted([*free, 0.0])[1] if abs(free[0] - free[1]) > 12 else sum(free) / 2
    return free[0] if free else 0.0
