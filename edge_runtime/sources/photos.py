"""Photos, made upright by their EXIF orientation. Files are only ever read."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from edge_runtime.errors import SourceError
from edge_runtime.frame import BGR_TO_RGB, Picture, Size
from edge_runtime.sources import headers
from edge_runtime.telemetry.exif import is_turned

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp"})
_LARGEST_BYTES = 1 << 30
_LARGE_JPEG_BYTES = 3 << 20  # from here on, leaving it in YUV planes saves nearly half the time
_BEYOND_FFMPEG = 250_000_000  # pixels or bytes; it would call such a JPEG damaged
_MOST_PIXELS = 1 << 30
_MOST_UNPROVEN_PIXELS, _MOST_PIXELS_PER_BYTE = 1 << 27, 50  # cameras store under 10 in a byte


def read_photo(path: Path) -> Picture:
    return decode_photo(photo_bytes(path), path)


def photo_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise SourceError(f"{path} is over 1 GiB, too large for a photo. If it is a video, use --video.")
        if not path.is_file():
            raise SourceError(f"{path} is a pipe, a device or a folder. Give a photo's file.")
        return path.read_bytes()
    except OSError as error:
        raise SourceError(
            f"{path} cannot be read ({error.strerror}). Check the card and the file's permissions."
        ) from error


def decode_photo(content: bytes, path: Path) -> Picture:
    size = checked_size(content, path)
    is_jpeg = headers.is_usual_jpeg(content) and max(size[0] * size[1], len(content)) < _BEYOND_FFMPEG
    keeps_planes = is_jpeg and len(content) > _LARGE_JPEG_BYTES and not is_turned(content)
    if keeps_planes or (is_jpeg and headers.is_suspect_jpeg(content)):
        with suppress(ImportError):  # photos work without PyAV
            from edge_runtime.sources.planes import DamageError, jpeg_planes

            try:  # FFmpeg tells of damage, which OpenCV paints over
                picture = jpeg_planes(content)
            except DamageError:
                raise _unreadable(path) from None
            if picture and keeps_planes:
                return picture
    try:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise _too_large(path, size, "more than there is memory for") from None
        pixels = None
    if pixels is None:
        raise _unreadable(path)
    return Picture([pixels], BGR_TO_RGB)


def checked_size(content: bytes, path: Path) -> Size:
    """As stored. Raises unless it is safe to decode: a few bytes can claim gigabytes of pixels."""
    size = headers.declared_size(content)
    if not size or headers.is_cut_jpeg(content) or headers.is_blanked_jpeg(content):
        raise _unreadable(path)
    pixels = size[0] * size[1]
    if pixels > _MOST_PIXELS:
        raise _too_large(path, size, f"over the limit of {_MOST_PIXELS:,}")
    if pixels > max(_MOST_UNPROVEN_PIXELS, _MOST_PIXELS_PER_BYTE * len(content)):
        raise _too_large(path, size, f"too many for a real photo of {len(content):,} bytes")
    return size


def _too_large(path: Path, size: Size, cause: str) -> SourceError:
    return SourceError(f"{path} claims {size[0]}x{size[1]} pixels, {cause}. Cut it up, or copy it again.")


def _unreadable(path: Path) -> SourceError:
    return SourceError(f"{path} is cut short, damaged or not a photo. Copy it from the card again.")
