"""Photos, made upright by their EXIF orientation. Files are only ever read."""

from pathlib import Path

import cv2
import numpy as np

from edge_runtime.errors import SourceError
from edge_runtime.frame import BGR_TO_RGB, Picture

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp"})
_LARGEST_BYTES = 1 << 30


def read_photo(path: Path) -> Picture:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise SourceError(f"{path} is over 1 GiB, too large for a photo. If it is a video, use --video.")
        # From memory, a cut JPEG is refused; imread would fill the rest with grey.
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except OSError as error:
        raise SourceError(
            f"{path} cannot be read ({error.strerror}). Check the card and the file's permissions."
        ) from error
    except cv2.error:  # empty, or more pixels than OpenCV allows
        pixels = None
    if pixels is None:
        raise SourceError(f"{path} is cut short, damaged or not a photo. Copy it from the card again.")
    return Picture([pixels], BGR_TO_RGB)
