"""Which frames the detector must see."""

from edge_runtime.assets.camera import Motion, Similarity
from edge_runtime.frame import Frame

_NEW_VIEW = 0.12  # of the frame's width or height


class Schedule:
    """A key frame in each 1 / `rate` seconds of video, and at once when the view changes."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._last: tuple[int, int, tuple[int, int]] | None = None
        self._moved = Similarity()

    def is_key(self, frame: Frame, motion: Motion) -> bool:
        width, height = frame.picture.size
        self._moved = motion.step.after(self._moved)
        drifts = [self._moved(corner) - corner for corner in (0j, complex(width, height))]
        far = any(abs(d.real) > _NEW_VIEW * width or abs(d.imag) > _NEW_VIEW * height for d in drifts)
        now = (int(frame.time_s * self._rate + 0.02), motion.scene, (width, height))
        if now == self._last and not far:
            return False
        self._last, self._moved = now, Similarity()
        return True
