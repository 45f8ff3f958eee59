"""A photo's position and time, from its EXIF and XMP."""

import io
import logging
import math
import re
from typing import Any

from edge_runtime.position import Position
from edge_runtime.telemetry.clocks import clock_in
from edge_runtime.telemetry.fixes import fix

_JPEG, _EXIF = b"\xff\xd8", b"Exif\0\0"
_HEADERS_BYTES = 1 << 20  # of a JPEG; a thermal photo's readings may come first
_XMP_START = re.compile(rb"<rdf:RDF|<rdf:Description")
# Prefixes vary, and cameras write XML that is not well formed.
_PROPERTY = re.compile(r""":(\w{1,40})(?:\s?=\s?["']|>)\s*([^"'<>]{1,40})["'<]""")
_COORDINATE = re.compile(r"(\d{1,3}),(\d\d?(?:\.\d+)?)(?:,(\d\d?(?:\.\d+)?))?([NSEW])")  # XMP's own form


def photo_position(content: bytes) -> Position | None:
    tags, xmp = _tags(content, "GPSInfo"), _xmp(content)
    if xmp.get("gpsstatus", "").lower() == "invalid" or _text(tags, "GPS GPSStatus") == "V":
        return None  # what is written then is the last fix, from wherever that was
    altitude = _first(xmp, "absolutealtitude")
    if heights := _numbers(tags, "GPS GPSAltitude"):
        altitude = -abs(heights[0]) if _numbers(tags, "GPS GPSAltitudeRef") == [1] else heights[0]
    rest = (
        _first(xmp, "relativealtitude"),
        altitude,
        _first(xmp, "flightyawdegree"),
        _first(xmp, "gimbalpitchdegree", "camerapitchdegree"),
        _first(xmp, "gimbalyawdegree", "camerayawdegree"),
    )
    return fix(_degrees(tags, "Latitude", "NS"), _degrees(tags, "Longitude", "EW"), *rest) or fix(
        _first(xmp, "gpslatitude", "latitude"),
        _first(xmp, "gpslongitude", "gpslongtitude", "longitude", "longtitude"),
        *rest,
    )


def photo_clock_s(content: bytes) -> float | None:
    """When it was taken, on the camera's clock."""
    tags = _tags(content, "SubSecTimeOriginal")
    clock = clock_in(f"{_text(tags, 'EXIF DateTimeOriginal')}.{_text(tags, 'EXIF SubSecTimeOriginal')}")
    return clock.seconds if clock else None


def is_turned(content: bytes) -> bool:
    """Whether its pixels are stored on their side or mirrored."""
    return _numbers(_tags(content, "Orientation"), "Image Orientation") not in ([], [1])


class _Rationed(io.BytesIO):
    """Damaged counts could keep ExifRead busy for minutes. A real header takes a few thousand reads."""

    _reads_left = 50_000

    def read(self, size: int | None = -1) -> bytes:
        self._reads_left -= 1
        if self._reads_left < 0:
            raise EOFError
        return super().read(size)


def _tags(content: bytes, last: str) -> dict[str, Any]:
    import exifread  # videos do without it

    logging.getLogger("exifread").setLevel(logging.ERROR)  # it warns of every PNG
    if content.startswith(_JPEG):  # it would look only in the first 4 KB
        start = content.find(_EXIF, 0, _HEADERS_BYTES)
        content = content[start + len(_EXIF) : start + 65536] if start >= 0 else b""
    try:
        return exifread.process_file(
            _Rationed(content), stop_tag=last, details=False, extract_thumbnail=False
        )
    except Exception:  # of any kind, on damaged headers; the picture may still be good
        return {}


def _text(tags: dict[str, Any], name: str) -> str:
    values = tags[name].values if name in tags else None
    return values.strip().upper() if isinstance(values, str) else ""


def _numbers(tags: dict[str, Any], name: str) -> list[float]:
    try:
        return [float(value) for value in tags[name].values]
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return []


def _degrees(tags: dict[str, Any], axis: str, letters: str) -> float:
    """Without its letter, a coordinate could be in either hemisphere."""
    parts, letter = _numbers(tags, f"GPS GPS{axis}"), _text(tags, f"GPS GPS{axis}Ref")[:1]
    return _signed(parts, letter) if 0 < len(parts) <= 3 and letter and letter in letters else math.nan


def _signed(parts: list[float], letter: str) -> float:
    degrees = sum(abs(part) / 60**place for place, part in enumerate(parts))
    return -degrees if letter in ("S", "W") or parts[0] < 0 else degrees


def _xmp(content: bytes) -> dict[str, str]:
    """By lower-case name, without the prefix."""
    is_jpeg = content.startswith(_JPEG)  # other formats may keep it behind the pixels
    if not (start := _XMP_START.search(content, 0, _HEADERS_BYTES if is_jpeg else len(content))):
        return {}
    packet = content[start.start() : start.start() + 65536].partition(b"</rdf:RDF>")[0]
    return {name.lower(): value.strip() for name, value in _PROPERTY.findall(packet.decode("latin-1"))}


def _first(xmp: dict[str, str], *names: str) -> float:
    name = next((name for name in names if name in xmp), "")
    if found := _COORDINATE.fullmatch(xmp.get(name, "")):
        return _signed([float(part) for part in found.groups()[:3] if part], found[4])
    try:
        above, _, below = xmp.get(name, "").partition("/")
        return _signed([float(above) / float(below or 1)], xmp.get(f"{name}ref", ""))
    except (ValueError, ZeroDivisionError):
        return math.nan
