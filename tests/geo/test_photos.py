import struct

from hypothesis import given

from edge_runtime.position import Position
from edge_runtime.telemetry.exif import photo_position
from tests.geo.made import EDITS, damaged, jpeg

GPS = {1: "S", 2: (33, 45, 0), 3: "W", 4: (70, 30, 36), 6: (512.5,)}
DJI = 'DJI:RelativeAltitude="+37.70" DJI:GimbalYawDegree="-90" DJI:GimbalPitchDegree="+19.9">'


def test_exif_and_xmp_together():
    assert photo_position(jpeg(GPS, xmp=DJI)) == Position(-33.75, -70.51, 37.7, 512.5, None, 19.9, 270)


def test_xmp_alone():
    for xmp in [
        'drone-dji:GpsLatitude="-33.75" drone-dji:GpsLongtitude="-70.51">',
        "><drone:Latitude>-33.75</drone:Latitude><drone:Longitude>-70.51</drone:Longitude>",
        "exif:GPSLatitude='33,45.0S' exif:GPSLongitude='70,30,36W'>",
        'a:GPSLatitude="33.75" a:GPSLatitudeRef="S" a:GPSLongitude="70.51" a:GPSLongitudeRef="W">',
    ]:
        assert photo_position(jpeg(xmp=xmp)) == Position(-33.75, -70.51, None), xmp


def test_no_fix_is_no_position():
    for content in [
        b"",
        jpeg(xmp=DJI),
        jpeg(GPS | {2: (0, 0, 0), 4: (0, 0, 0)}),
        jpeg(GPS | {9: "V"}),
        jpeg(GPS | {1: ""}),
        jpeg(GPS, xmp='drone-dji:GpsStatus="Invalid">'),
    ]:
        assert photo_position(content) is None


def test_a_header_with_endless_values_is_given_up():
    entries = struct.pack("<HHII", 1, 5, 999, 8) * 60_000
    assert photo_position(b"II*\0\x08\0\0\0" + struct.pack("<H", 60_000) + entries) is None


@given(EDITS)
def test_damaged_headers_never_raise(edits):
    position = photo_position(damaged(jpeg(GPS, xmp=DJI).replace(b" " * 5000, b""), edits))
    assert position is None or abs(position.lat) <= 90
