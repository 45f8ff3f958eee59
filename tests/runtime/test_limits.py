"""Oversized and damaged input is refused by name, before it costs memory or time."""

import json
import os
import shutil
import struct
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_runtime.bundles.bundle import SHIPPED, open_bundle
from edge_runtime.datasets.sets import read_labellings
from edge_runtime.errors import BundleError, DataError, SourceError, TableError, TelemetryError
from edge_runtime.handover.severity import read_severity
from edge_runtime.sources.feed import Feed
from edge_runtime.sources.headers import declared_size
from edge_runtime.sources.photos import decode_photo, read_photo
from edge_runtime.telemetry import tlog
from edge_runtime.telemetry.container import file_url
from edge_runtime.telemetry.subtitles import split_cues
from edge_runtime.towers.geojson import geojson_entries
from tests.drawn import ground, write_photo

NOISE = np.random.default_rng(0).integers(0, 256, (96, 130, 3), np.uint8)
FORMATS = {
    "baseline": (".jpg", []),
    "progressive": (".jpg", [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]),
    "lossy": (".webp", [cv2.IMWRITE_WEBP_QUALITY, 80]),
    **{suffix: (suffix, []) for suffix in (".png", ".tif", ".bmp", ".webp")},
}
PHOTOS = {name: cv2.imencode(suffix, NOISE, flags)[1].tobytes() for name, (suffix, flags) in FORMATS.items()}
DEEP = "[" * 100_000


def stretch(path, size):
    path.touch()
    os.truncate(path, size)
    return path


@pytest.mark.parametrize("name", PHOTOS)
def test_a_photos_size_is_known_from_its_header(name):
    assert declared_size(PHOTOS[name]) == decode_photo(PHOTOS[name], name).size == (130, 96)


def test_the_size_in_a_big_endian_bigtiff_and_an_extended_webp():
    tags = struct.pack(">HHQH6xHHQQ", 256, 3, 1, 300, 257, 16, 1, 70_000)
    assert declared_size(b"MM\0+\0\x08\0\0" + struct.pack(">QQ", 16, 2) + tags) == (300, 70_000)
    assert declared_size(b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + b"\xff\0\0\0\1\0") == (256, 257)


@settings(max_examples=150)
@given(st.sampled_from(sorted(PHOTOS)), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_photo_with_a_damaged_header_is_read_at_its_declared_size_or_refused(name, at, noise):
    content = PHOTOS[name][:at] + noise + PHOTOS[name][at + len(noise) :]
    if np.prod(size := declared_size(content) or (0, 0), dtype=float) < 1e6:
        with suppress(SourceError):
            assert decode_photo(content, name).size == size


@pytest.mark.parametrize(
    ("side", "cause"), [(30_000, "too many for a real photo"), (60_000, "over the limit")]
)
def test_a_small_file_that_claims_gigapixels_is_not_decoded(side, cause):
    png = PHOTOS[".png"][:16] + struct.pack(">II", side, side) + PHOTOS[".png"][24:]
    jpeg = PHOTOS["baseline"].replace(struct.pack(">HH", 96, 130), struct.pack(">HH", side, side), 1)
    for content in (png, jpeg):
        with pytest.raises(SourceError, match=f"{side}x{side} pixels, {cause}"):
            decode_photo(content, "a")


def test_a_png_whose_chunk_claims_gigabytes_has_no_size():
    assert declared_size(PHOTOS[".png"][:33] + b"\x7f" + PHOTOS[".png"][34:]) is None


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("sector", [bytes(4096), b"\xff" * 512, NOISE.tobytes()[:4096]], ids=range(3))
def test_a_jpeg_with_a_bad_sector_is_refused(monkeypatch, large, sector):
    pytest.importorskip("av", reason="needs PyAV")
    monkeypatch.setattr("edge_runtime.sources.photos._LARGE_JPEG_BYTES", 0 if large else 1 << 30)
    content = PHOTOS["baseline"]
    with pytest.raises(SourceError, match="damaged"):
        decode_photo(content[:4096] + sector + content[4096 + len(sector) :], "a.jpg")


def test_a_flat_jpeg_of_zero_bytes_is_not_taken_for_damage():
    flat = np.full((600, 800, 3), 128, np.uint8)
    content = cv2.imencode(".jpg", flat, [cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()
    assert bytes(512) in content and decode_photo(content, "a.jpg").size == (800, 600)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    for name in ("a.jpg", "a.json"):
        os.mkfifo(tmp_path / name)
    with pytest.raises(SourceError, match="is a pipe"):
        read_photo(tmp_path / "a.jpg")
    with pytest.raises(DataError, match="a pipe"):
        read_labellings(tmp_path, "all")


def test_the_zeros_after_a_recording_are_not_searched(tmp_path):
    av = pytest.importorskip("av", reason="needs PyAV")
    path = tmp_path / "a, b:c.h264"
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", 10, width=130, height=96)
        for frame in [*(av.VideoFrame.from_ndarray(NOISE) for _ in range(5)), None]:
            container.mux(stream.encode(frame))
    assert len(list(Feed(stretch(path, 200 << 20), "video", None, 30, False).frames(False))) == 5
    with av.open(file_url(path), format="h264") as container:
        assert container.size < 10 << 20


def test_a_video_of_too_many_pixels_says_so(tmp_path):
    pytest.importorskip("av", reason="needs PyAV")
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F1:1 C420\nFRAME\n")
    with pytest.raises(SourceError, match="is 9000x9000"):
        Feed(tmp_path / "a.y4m", "video", None, 30, False)


@pytest.mark.parametrize("tag", [0, 3, 8, 14])
def test_a_frame_with_odd_colour_tags_is_converted(tag):
    av = pytest.importorskip("av", reason="needs PyAV")
    from edge_runtime.sources.planes import Orientation, to_picture

    frame = av.VideoFrame.from_ndarray(np.full((24, 16), 128, np.uint8), "nv12")
    frame.colorspace = frame.color_trc = frame.color_primaries = tag
    assert np.abs(to_picture(frame, Orientation()).scaled((4, 4)) - 130.0).max() < 4


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.yaml", f"{ALIASES}names: [a]\ntrain: *a50", "no path for `train`"),
        ("data.yaml", "names:\n" + "- " * 2000, "not valid YAML"),
        ("data.yaml", "names: [a]\ntrain: " + "a" * 5000, "cannot be read"),
        ("rename.yaml", 2 << 20, "over 1 MB"),
        ("a.txt", 5 << 30, "over 64 MB"),
        ("a.xml", 5 << 30, "over 4 MB"),
        ("val.json", 5 << 30, "over 512 MB"),
        ("b.json", '{"images": [], "x": ' + DEEP, "not a COCO file"),
    ],
    ids=range(8),
)
def test_absurd_labels_are_refused(tmp_path, name, content, cause):
    write_photo(tmp_path / "a.jpg", ground(64, 48))
    (tmp_path / "a.txt").write_text("0 .5 .5 .2 .2")
    (tmp_path / "data.yaml").write_text("names: [a]")
    stretch(tmp_path / name, content) if isinstance(content, int) else (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=cause):
        read_labellings(tmp_path, "all")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("compact", {"input_size": [1280, 736]}, "`input_size`"),
        ("compact", {"classes": ["insulator"]}, "`classes`"),
        ("compact", {"name": "a" * (1 << 20)}, "over 1 MB"),
        ("compact-state", {"classes": ["broken"], "thresholds": {"broken": 0.5}}, "`classes`"),
        ("compact-state", {"string_width": 10**9}, "string_width"),
    ],
    ids=range(5),
)
def test_a_manifest_that_does_not_fit_its_graphs_is_refused(tmp_path, name, change, cause):
    shutil.copy(SHIPPED / name / "reference.npz", tmp_path)
    manifest = json.loads((SHIPPED / name / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | change))
    with pytest.raises(BundleError, match=cause):
        open_bundle(tmp_path)


def test_a_huge_severity_table_is_refused(tmp_path):
    with pytest.raises(TableError, match="over 8 MB"):
        read_severity(stretch(tmp_path / "a.csv", 9 << 20))


def test_millions_of_empty_lines_or_lists_are_not_parsed():
    with pytest.raises(TelemetryError, match="10,000,000 lines"):
        split_cues(b"\n" * 10_000_001)
    with pytest.raises(TableError, match="6,000,000 lists"):
        next(geojson_entries("[" * 6_000_001))


def test_a_log_of_bad_packets_is_given_up(monkeypatch):
    pytest.importorskip("pymavlink", reason="needs pymavlink")
    monkeypatch.setattr(tlog, "_MOST_DAMAGED", 10)
    with pytest.raises(TelemetryError, match="bad packets"):
        tlog.log_timeline((bytes(8) + b"\xfe\x1c\0\0\0\x21") * 20)
