"""Tells a camera that repeats its last picture from one that looks at a still scene."""

import cv2

from edge_runtime.frame import Image, Pixels

_SAMPLE = (96, 54)
_MOVED_LEVELS = 3.0  # more than coding the same picture again changes it
_FROZEN_S = 2.0


class Repeats:
    """A sensor's noise makes each key frame differ. The frames between prove nothing: an encoder
    copies those exactly in any still scene. A source that has never moved is a test picture.
    """

    def __init__(self) -> None:
        self._first: Image | None = None
        self._key: Image | None = None
        self._key_at = 0.0
        self._has_moved = self._frozen = False

    def frozen_since(self, picture: Pixels, is_key: bool, now: float) -> float | None:
        sample = picture.thumbnail(_SAMPLE)
        if self._first is None or self._key is None:
            self._first, self._key, self._key_at = sample, sample, now
        self._has_moved = self._has_moved or _change(sample, self._first) > _MOVED_LEVELS
        if _change(sample, self._key) > (0 if is_key else _MOVED_LEVELS):
            self._key, self._key_at, self._frozen = sample, now, False
        elif is_key:
            self._frozen = self._has_moved and now - self._key_at >= _FROZEN_S
        return self._key_at if self._frozen else None


def _change(sample: Image, other: Image) -> float:
    return cv2.norm(sample, other, cv2.NORM_L1) / sample.size
