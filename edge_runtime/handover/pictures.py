"""The evidence that travels inside report.html and assets.kmz, within a size that can be mailed."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_runtime.frame import UNCHANGED, Picture, Size
from edge_runtime.handover.entries import Entry
from edge_runtime.handover.names import EVIDENCE, preview_name
from edge_runtime.sources.headers import declared_size, is_cut_jpeg, is_usual_jpeg

BUDGET = 12_000_000  # bytes, which a page stores as 16 MB
_CROPS_SHARE, _OTHERS_SHARE = 0.5, 0.15  # of it: for defects' crops, and for assets without a defect
_CROP_SIDES, _FRAME_SIDES = (480, 1600), (800, 1280)  # long sides that a picture is shrunk to: least, most
_PIXELS_PER_BYTE, _QUALITY = 5, 72  # what that quality gives on aerial photos
_LARGEST_FILE, _MOST_PIXELS = 256 << 20, 1 << 28
_REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def saved_pictures(folder: Path) -> dict[str, int]:
    """Sizes by path in the run. Links are left out, as in `reading.inside`, and so are empty files."""
    evidence = folder / EVIDENCE
    if evidence.is_symlink() or not evidence.is_dir():
        return {}
    with os.scandir(evidence) as files:
        plain = [file for file in files if file.name.endswith(".jpg") and file.is_file(follow_symlinks=False)]
    sizes = {f"{EVIDENCE}/{file.name}": file.stat().st_size for file in plain}
    return {name: size for name, size in sizes.items() if 0 < size <= _LARGEST_FILE}


class Album:
    """Pictures are taken as they are if they fit, which keeps their detail and costs no decoding."""

    def __init__(self, folder: Path, entries: Sequence[Entry], saved: Mapping[str, int]) -> None:
        self.pictures: dict[str, bytes] = {}  # JPEG, by path in the run
        self.sizes: dict[str, Size] = {}  # as they were saved
        self.damaged: set[str] = set()
        self._folder, self._saved, self._left = folder, saved, BUDGET
        # Every group gets a picture before any gets its second.
        leaders = {entry.group: entry for entry in reversed(entries)}
        defects = sorted((e for e in entries if e.group), key=lambda e: leaders[e.group] is not e)
        frames = [entry.frame for entry in defects if entry.frame]
        self._files = {name: preview_name(name) for name in frames if preview_name(name) in saved}
        self._take([e.crop for e in defects if e.crop], _CROPS_SHARE * BUDGET, _CROP_SIDES)
        self._take(frames, self._left, _FRAME_SIDES)
        self._left = min(self._left, int(_OTHERS_SHARE * BUDGET))
        for name in (entry.crop for entry in entries if entry.crop and not entry.group):
            if saved[name] <= self._left:
                self._add(name, self._read(name, math.inf, _CROP_SIDES))

    def _take(self, names: Sequence[str], aim: float, sides: tuple[int, int]) -> None:
        """Shrinks them towards `aim` bytes in all, and takes them in order until the budget is spent."""
        total = sum(self._saved[self._files.get(name, name)] for name in names)
        share = math.inf if total <= aim else aim / len(names)
        for name in names:
            if not self._add(name, self._read(name, share, sides)):
                break

    def _add(self, name: str, content: bytes | None) -> bool:
        """False once the budget is spent."""
        if content is None:
            self.damaged.add(name)
        elif len(content) > self._left:
            return False
        else:
            self.pictures[name] = content
            self._left -= len(content)
        return True

    def _read(self, name: str, share: float, sides: tuple[int, int]) -> bytes | None:
        try:
            content = (self._folder / self._files.get(name, name)).read_bytes()
        except OSError:  # a bad block on the card costs one picture, not the report
            return None
        if not (size := jpeg_size(content)):
            return None
        self.sizes[name] = size
        return content if len(content) <= share else _shrunk(content, size, share, sides)


def jpeg_size(content: bytes) -> Size | None:
    """None unless it is a whole JPEG, of a size that is safe to decode."""
    size = declared_size(content) if is_usual_jpeg(content) and not is_cut_jpeg(content) else None
    return size if size and 0 < math.prod(size) <= _MOST_PIXELS else None


def _shrunk(content: bytes, size: Size, share: float, sides: tuple[int, int]) -> bytes | None:
    long = max(size)
    fitting = math.sqrt(share * _PIXELS_PER_BYTE * long / min(size))
    side = min(max(fitting, sides[0]), sides[1], long)
    # The decoder itself can shrink by 2, 4 or 8, in a fraction of the time.
    flags = next((flags for by, flags in _REDUCED.items() if long / by >= 0.75 * side), cv2.IMREAD_COLOR)
    if (image := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is None:
        return None
    small = Picture([image], UNCHANGED).scaled_by(min(side / max(image.shape), 1))
    encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
    return min(encoded, content, key=len)
