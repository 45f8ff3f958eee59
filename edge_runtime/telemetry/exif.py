"""A photo's position and time, from its EXIF and XMP."""

import io
import logging
import math
import re
from typing import Any, BinaryIO

from edge_runtime.position import Position
from edge_runtime.telemetry.clocks import clock_in
from edge_runtime.telemetry.fixes import fix

_XMP_WITHIN = 1 << 20  # of a file's start; a thermal photo's readings may come first
_XMP_START = re.compile(rb"<rdf:RDF|<rdf:Description")
# Prefixes vary, and cameras write XML that is not well formed.
_PROPERTY = re.compile(r"""[<\s]([\w-]{1,40}):(\w{1,40})(?:\s?=\s?["']|>)\s*([^"'<>]{1,40})["'<]""")
_COORDINATE = re.compile(r"(\d{1,3}),(\d\d?(?:\.\d+)?)(?:,(\d\d?(?:\.\d+)?))?([NSEW])")  # XMP's own form


def photo_position(content: bytes) -> Position | None:
    tags, xmp = _tags(io.BytesIO(content), "GPSInfo"), _xmp(content)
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


def photo_clock_s(file: BinaryIO) -> float | None:
    """When it was taken, on the camera's clock."""
    tags = _tags(file, "SubSecTimeOriginal")
    clock = clock_in(f"{_text(tags, 'EXIF DateTimeOriginal')}.{_text(tags, 'EXIF SubSecTimeOriginal')}")
    return clock.seconds if clock else None


def _tags(file: BinaryIO, last: str) -> dict[str, Any]:
    import exifread  # videos do without it

    logging.getLogger("exifread").setLevel(logging.ERROR)  # it warns of every PNG
    try:
        return exifread.process_file(file, stop_tag=last, details=False, extract_thumbnail=False)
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
    return -degrees if letter in "SW" or parts[0] < 0 else degrees


def _xmp(content: bytes) -> dict[str, str]:
    """By lower-case name, without the prefix."""
    is_jpeg = content.startswith(b"\xff\xd8")  # other formats may keep it behind the pixels
    if not (start := _XMP_START.search(content, 0, _XMP_WITHIN if is_jpeg else len(content))):
        return {}
    packet = content[start.start() : start.start() + 65536].partition(b"</rdf:RDF>")[0]
    return {name.lower(): value.strip() for _, name, value in _PROPERTY.findall(packet.decode("latin-1"))}


def _first(xmp: dict[str, str], *names: str) -> float:
    text = next((xmp[name] for name in names if name in xmp), "")
    if found := _COORDINATE.fullmatch(text):
        return _signed([float(part) for part in found.groups()[:3] if part], found[4])
    try:
        above, _, below = text.partition("/")
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        return math.nan
