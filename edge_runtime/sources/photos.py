"""Photos, made upright by their EXIF orientation. Files are only ever read."""

from pathlib import Path

import cv2
import numpy as np

from edge_runtime.errors import SourceError
from edge_runtime.frame import BGR_TO_RGB, Picture
from edge_runtime.telemetry.exif import is_turned

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp"})
_LARGEST_BYTES = 1 << 30
_LARGE_JPEG_BYTES = 3 << 20  # from here on, leaving it in YUV planes saves nearly half the time
_START, _SCAN, _END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"  # JPEG markers


def read_photo(path: Path) -> Picture:
    return decode_photo(photo_bytes(path), path)


def photo_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise SourceError(f"{path} is over 1 GiB, too large for a photo. If it is a video, use --video.")
        return path.read_bytes()
    except OSError as error:
        raise SourceError(
            f"{path} cannot be read ({error.strerror}). Check the card and the file's permissions."
        ) from error


def decode_photo(content: bytes, path: Path) -> Picture:
    is_cut = is_cut_jpeg(content)
    if len(content) > _LARGE_JPEG_BYTES and content.startswith(_START) and not (is_cut or is_turned(content)):
        from edge_runtime.sources.planes import jpeg_planes

        if picture := jpeg_planes(content):
            return picture
    try:
        pixels = None if is_cut else cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:  # empty, or more pixels than OpenCV allows
        pixels = None
    if pixels is None:
        raise SourceError(f"{path} is cut short, damaged or not a photo. Copy it from the card again.")
    return Picture([pixels], BGR_TO_RGB)


def is_cut_jpeg(content: bytes) -> bool:
    """OpenCV 4.8 would make up the missing rows. Headers are skipped, as a thumbnail has its own end."""
    if not content.startswith(_START):
        return False
    at = len(_START)
    while content[at : at + 1] == b"\xff" and content[at : at + 2] != _SCAN:
        is_padding = content[at + 1 : at + 2] == b"\xff"
        at += 1 if is_padding else 2 + int.from_bytes(content[at + 2 : at + 4], "big")
    return content.rfind(_END, at) < 0
