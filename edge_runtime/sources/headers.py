"""What a photo's bytes tell before it is decoded."""

import re
import struct
from collections.abc import Iterator
from itertools import takewhile

from edge_runtime.frame import Size

_JPEG, _SCAN, _END = b"\xff\xd8", 0xDA, b"\xff\xd9"
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_SEGMENTS = 100_000
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7]")  # one that ends a scan
_LAST_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xc4\xda\xdd]")  # and starts no other
_CODES, _STANDARD_CODES = 0xC4, bytes.fromhex("7d0102030004110512")  # from table K.5 of ITU T.81
_SECTOR = bytes(512)


def declared_size(content: bytes) -> Size | None:
    """As stored. None if it is no JPEG, PNG, TIFF, BMP or WebP, or its header is damaged."""
    try:
        if content.startswith(_JPEG):
            at = next(at for kind, at in _segments(content) if kind in _FRAMES)
            height, width = struct.unpack_from(">HH", content, at + 5)
        elif content.startswith(b"\x89PNG") and _chunks_fit(content):
            width, height = struct.unpack_from(">II", content, 16)
        elif content.startswith(b"BM"):
            width, height = struct.unpack_from("<HH" if content[14] == 12 else "<ii", content, 18)
        elif content.startswith(b"WEBP", 8):
            width, height = _webp_size(content)
        elif content.startswith((b"II", b"MM")):
            width, height = _tiff_size(content)
        else:
            return None
    except (struct.error, LookupError, OverflowError, StopIteration):
        return None
    return abs(width), abs(height)


def _chunks_fit(png: bytes) -> bool:
    """OpenCV fills as much memory as a chunk claims."""
    at, has_pixels = 8, False
    for _ in range(_MOST_SEGMENTS):
        has_pixels = has_pixels or png.startswith(b"IDAT", at + 4)
        if at >= len(png) or (has_pixels and png.startswith(b"IEND", at + 4)):
            break
        at += 12 + int.from_bytes(png[at : at + 4], "big")
    return at <= len(png)


def _webp_size(content: bytes) -> Size:
    if content.startswith(b"VP8X", 12):
        return int.from_bytes(content[24:27], "little") + 1, int.from_bytes(content[27:30], "little") + 1
    if content.startswith(b"VP8L", 12):
        bits = int.from_bytes(content[21:25], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", content, 26)
    return width & 0x3FFF, height & 0x3FFF


def _tiff_size(content: bytes) -> Size:
    """Of its first picture. Tags are in order, so width and height are among the first few."""
    order = "<" if content.startswith(b"II") else ">"
    header, counter, entry = ("8xQ", 8, "HH8x8s") if b"+" in content[2:4] else ("4xI", 2, "HH4x4s")  # BigTIFF
    first = struct.unpack_from(order + header, content)[0] + counter
    sides: dict[int, int] = {}
    for index in range(64):
        tag, kind, value = struct.unpack_from(order + entry, content, first + index * struct.calcsize(entry))
        sides.setdefault(tag, struct.unpack_from(order + {3: "H", 16: "Q"}.get(kind, "I"), value * 2)[0])
        if 256 in sides and 257 in sides:
            break
    return sides[256], sides[257]


def is_cut_jpeg(content: bytes) -> bool:
    """OpenCV 4.8 would make up the missing rows. Headers are skipped, as a thumbnail has its own end."""
    return content.startswith(_JPEG) and content.rfind(_END, _scan_start(content)) < 0


def is_usual_jpeg(content: bytes) -> bool:
    """Baseline or progressive, with Huffman codes."""
    frames = (kind for kind, _ in _segments(content) if kind in _FRAMES)
    return content.startswith(_JPEG) and next(frames, None) in (0xC0, 0xC1, 0xC2)


def is_suspect_jpeg(content: bytes) -> bool:
    """Whether its pixels hold what a failing card leaves, blank or foreign sectors. Sound ones may too."""
    if not content.startswith(_JPEG):
        return False
    end = _LAST_MARKER.search(content, _scan_start(content))
    return end is None or end[0] != _END or _has_zeros(content)


def is_blanked_jpeg(content: bytes) -> bool:
    """In the standard's own codes, which cameras use, no picture comes out as a sector of zeros."""
    if not content.startswith(_JPEG) or not _has_zeros(content):
        return False
    headers = takewhile(lambda segment: segment[0] != _SCAN, _segments(content))
    return any(kind == _CODES and _STANDARD_CODES in content[at : at + 500] for kind, at in headers)


def _has_zeros(content: bytes) -> bool:
    """In its first scan, and not in what follows the picture."""
    start = _scan_start(content) + 2
    zeros = content.find(_SECTOR, start)
    return zeros >= 0 and not _MARKER.search(content, start, zeros)


def _scan_start(content: bytes) -> int:
    return next((at for kind, at in _segments(content) if kind == _SCAN), len(content))


def _segments(content: bytes) -> Iterator[tuple[int, int]]:
    """A JPEG's markers, and where they are. Decoders too pass over stray bytes between them."""
    at = len(_JPEG)
    for _ in range(_MOST_SEGMENTS):
        if not 0 <= (at := content.find(b"\xff", at)) < len(content) - 1:
            return
        kind = content[at + 1]
        yield kind, at
        at += 1 if kind in (0, 0xFF) else 2 + int.from_bytes(content[at + 2 : at + 4], "big")
