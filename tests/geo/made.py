"""Small files like those that aircraft write."""

import struct
from datetime import datetime, timedelta
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import strategies as st

NOON = datetime(2024, 5, 6, 12)


def timecode(seconds):
    return f"{datetime.min + timedelta(seconds=seconds):%H:%M:%S,%f}"[:-3]


def srt(texts, step_s=1.0):
    return "".join(
        f"{n + 1}\n{timecode(n * step_s)} --> {timecode((n + 1) * step_s)}\n{text}\n\n"
        for n, text in enumerate(texts)
    )


def cue(lat, lon=8.0, after_noon_s=0.0):
    clock = (NOON + timedelta(seconds=after_noon_s)).isoformat(" ", "milliseconds")
    return f"FrameCnt: 1\n{clock}\n[latitude: {lat}] [longitude: {lon}] [rel_alt: 20.0 abs_alt: 500.0]"


def video(path, seconds=3, after_noon_s=None, cues=(), first_s=0, side=32):
    """One frame a second, each file with its own content."""
    av = pytest.importorskip("av", reason="needs PyAV")
    is_mkv = path.suffix == ".mkv"
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format="matroska" if is_mkv else "mp4") as container:
        container.metadata["comment"] = str(path)
        if after_noon_s is not None:
            container.metadata["creation_time"] = f"{(NOON + timedelta(seconds=after_noon_s)).isoformat()}Z"
        stream = container.add_stream("mpeg4", rate=1, width=side, height=side)
        if cues:
            track = container.add_stream("subrip" if is_mkv else "mov_text")
            track.codec_context.subtitle_header = _STYLES
            track.time_base = track.codec_context.time_base = Fraction(1, 1000)
        for n in range(seconds):
            frame = av.VideoFrame.from_ndarray(np.zeros((side, side, 3), np.uint8))
            frame.pts = first_s + n
            container.mux(stream.encode(frame))
            for text in (text.encode() for text in cues[n : n + 1]):
                packet = av.Packet(text if is_mkv else struct.pack(">H", len(text)) + text)
                packet.stream, packet.time_base, packet.duration = track, Fraction(1, 1000), 1000
                packet.pts = packet.dts = 1000 * (first_s + n)
                container.mux(packet)
        container.mux(stream.encode())
    return path


_STYLES = b"[Script Info]\n[V4+ Styles]\nFormat: Name\nStyle: Default\n[Events]\nFormat: Text\n"


def _directory(entries, at):
    """A TIFF directory that starts at `at`, with its values behind it."""
    table, values = struct.pack("<H", len(entries)), b""
    for tag, value in sorted(entries.items()):
        if isinstance(value, str):
            kind, count, data = 2, len(value) + 1, value.encode() + b"\0"
        elif isinstance(value, int):
            kind, count, data = 4, 1, struct.pack("<I", value)
        else:
            kind, count, data = (
                5,
                len(value),
                b"".join(struct.pack("<II", round(v * 1000), 1000) for v in value),
            )
        if len(data) > 4:
            data, values = struct.pack("<I", at + 6 + 12 * len(entries) + len(values)), values + data
        table += struct.pack("<HHI4s", tag, kind, count, data)
    return (table + bytes(4) + values).ljust(256, b"\0")


def jpeg(gps=None, clock=None, xmp=""):
    """Headers alone, with XMP in front of EXIF. `gps` is by tag number."""
    times = {0x9003: clock[:19], 0x9291: clock[20:]} if clock else {}
    tiff = b"II*\0\x08\0\0\0" + _directory({0x8769: 264, 0x8825: 520}, 8)
    tiff += _directory(times, 264) + _directory(gps or {}, 520)
    packet = f"http://ns.adobe.com/xap/1.0/\0<rdf:RDF><rdf:Description {xmp}</rdf:RDF>{' ' * 5000}".encode()
    segments = (
        b"\xff\xe1" + struct.pack(">H", len(data) + 2) + data for data in (packet, b"Exif\0\0" + tiff)
    )
    return b"\xff\xd8" + b"".join(segments) + b"\xff\xd9"


def damaged(content, edits):
    """Each edit replaces up to three bytes."""
    for at, length, new in edits:
        at %= len(content) + 1
        content = content[:at] + new + content[at + length :]
    return content


_MARKS = st.sampled_from([bytes([mark]) for mark in b'\0\xff\n\r ,;:."-9e()[]{}<>&'])
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 3), _MARKS | st.binary(max_size=3)), min_size=1, max_size=4
)
