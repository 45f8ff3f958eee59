import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.errors import TableError
from edge_runtime.towers import Tower, read_towers
from edge_runtime.towers.degrees import parse_degrees
from tests.geo.made import EDITS, damaged

TWO = [Tower("007", 47.5, -8.25), Tower("塔8", -33.75, 120.5)]


def placemark(name, point="8,47", more=""):
    return (
        f"<Placemark><name>{name}</name>{more}<Point><coordinates>{point}</coordinates></Point></Placemark>"
    )


def feature(point, kind="Point", properties=None):
    return {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": point}}


def collection(*features, crs=None):
    return json.dumps(
        {"type": "FeatureCollection", "features": features, "crs": crs and {"properties": {"name": crs}}}
    )


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


CSV = "name,lat,lon\n007,47.5,-8.25\n塔8,-33.75,120.5\n"
KML = f"""\n<?xml version="1.0"?><kml xmlns="http://earth.google.com/kml/2.1" xsi:schemaLocation="x">
<Document><Folder><name>Towers</name>
{placemark("007", " -8.25, 47.5, 0 ", "<LookAt><latitude>1</latitude></LookAt>")}</Folder>
<Placemark><name>Route</name><LineString><coordinates>1,2 3,4</coordinates></LineString></Placemark>
<k:Placemark><k:name><![CDATA[塔8]]></k:name><MultiGeometry><Polygon/><k:Point><k:coordinates>120.5,-33.75
</k:coordinates></k:Point></MultiGeometry></k:Placemark></Document></kml>"""
GEOJSON = collection(
    feature([-8.25, 47.5, 12], properties={"OBJECTID": 1, "Tower_No": "007"}),
    feature([[1, 2], [3, 4]], "LineString", {"name": "Route"}),
    feature([[120.5, -33.75]], "MultiPoint", {"OBJECTID": 2, "Tower_No": "塔8"}),
    crs="urn:ogc:def:crs:OGC:1.3:CRS84",
)
KMZ = zipped({"__MACOSX/._doc.kml": "x", "files/icon.png": "x", "Doc.KML": KML})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("towers") / "towers"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_towers(path)

    return read


def test_forms_of_one_list_agree(read):
    for content in [
        CSV,
        CSV.encode("utf-8-sig"),
        CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CSV.replace("\n", "\r"),
        CSV.replace("47.5", "\uff14\uff17\uff0e\uff15").replace("007", "007\xa0\x1b"),
        CSV + "\n,,\n" + CSV + "Total,,\n",
        "sep=|\n" + CSV.replace(",", "|"),
        "Tower coordinates (latitude, longitude), 2024\n\n" + CSV,
        "Leitung 7;;\nMast-Nr.;Länge;Breite\n007;-8,25;47,5\n塔8;120,5;-33,75\n",
        'Nº Apoyo,Longitud,Latitud\n007,"-8,25","47,5"\n塔8,"120,5","-33,75"\n',
        "序号,杆塔号,经度(°),纬度(°)\n1,007,-8.25,47.5\n2,塔8,120.5,-33.75\n",
        "Опора;Широта;Долгота\n007;47.5;-8.25\n塔8;-33.75;120.5\n",
        "POINT_X,POINT_Y,Tower type,StructureID\n-8.25,47.5,a,007\n120.5,-33.75,b,塔8\n",
        "id,x,y,Länge,Latitude,Longitude\n007,6e5,2e5,300,47.5,-8.25\n塔8,6e5,2e5,310,-33.75,120.5\n",
        "name,lat,lon\n007,47°30'00\"N,8° 15\u2032 W\n塔8,S 33 45 0,E120:30.0\n",
        "name,lat,lon\n007,8.25W,47.5N\n塔8,120.5E,33.75S\n",
        "name,lat,N/S,lon,E/W\n007,47.5,N,8.25,W\n塔8,33.75,S,120.5,E\n",
        "name,Lat DD,Lat DMS,lon\n007,47.5,47°30',-8.25\n塔8,,-33°45',120.5\n",
        'name,Lat/Long\n007,"47.5, -8.25"\n塔8,"-33.75,120.5"\n',
        "name;coordinates\n007;47°30'N 8°15'W\n塔8;E120.5 S33.75\n",
        "WKT,name\nPOINT (-8.25 47.5),007\nPoint Z (120.5 -33.75 0),塔8\n",
        KML,
        KML.strip().encode("utf-16"),
        KMZ,
        GEOJSON,
        GEOJSON.encode("utf-8-sig"),
    ]:
        assert read(content) == TWO, content


def test_what_titles_and_ranges_tell(read):
    assert read("name,Latitude (S),Longitude (W)\nA,33.5,70.5") == [Tower("A", -33.5, -70.5)]
    assert read("name,lat,lon\nA,116.5,39.5") == [Tower("A", 39.5, 116.5)]
    assert read("lat,lon\n1.5,2.5")[0].name == "unnamed (line 2)"


def test_equal_names_stay_apart(read):
    expected = [Tower("1", 47, 8, "North"), Tower("1", 48, 8, "South")]
    assert read("Line,Tower,Lat,Lon\nNorth,1,47,8\nSouth,1,48,8") == expected
    folders = (f"<Folder><name>{t.line}</name>{placemark(1, f'8,{t.lat}')}</Folder>" for t in expected)
    assert read(f"<kml><Document><name>Grid</name>{''.join(folders)}</Document></kml>") == expected
    assert len(read("name,lat,lon\n1,47,8\n1,48,8")) == 2


def test_names_come_from_extended_data_where_captions_say_nothing(read):
    first = '<Data name="Mast"><value>01</value></Data><Data name="Line"><value>7</value></Data>'
    second = '<SchemaData><SimpleData name="Mast">02</SimpleData></SchemaData>'
    marks = "".join(placemark(0, more=f"<ExtendedData>{data}</ExtendedData>") for data in (first, second))
    assert read(f"<kml>{marks}</kml>") == [Tower("01", 47, 8, "7"), Tower("02", 47, 8)]


def test_doubtful_lists_are_refused_with_the_cause(read):
    for content, words in [
        ("", "is empty"),
        (CSV + "\n" * 2_000_000, "over 1,100,000 lines"),
        ("A,47.5,8.5\nB,47.6,8.5", "no row names the columns"),
        ("name,lat,lon\n", "holds no towers"),
        (CSV + "9,,\n", "line 4 .* has no coordinates"),
        (CSV + "9,47.5,\n", "line 4: the longitude is missing"),
        (CSV + "9,0,0\n", "line 4 is at 0, 0"),
        (CSV + "9,147.5,8\n", "line 4: 147.5, 8 is no latitude"),
        (CSV + "9,nan,8\n", "line 4: 'nan' is not a coordinate"),
        (CSV + "9,47.123.456,8\n", "not a coordinate"),
        (CSV + "9,47°75',8\n", "not degrees, minutes and seconds"),
        (CSV + "9,47N,8O\n", "east in some languages"),
        (CSV + "9,-47N,8\n", "both a minus and N"),
        (CSV + "9,47,5,8,25\n", "more cells than the header"),
        ("name,lat,lon,height,note\n9,47,512,8,251\n", "line 2"),
        ("name,lat,lon,height,note\n9,47,12,8,25\n", "line 2.* whole degrees"),
        ('lat,lon,name\n47.5,8.5,"A\n47.6,8.5,B\n', "line 2 .* quote"),
        ("name,lat,min,lon,min\nA,47,30.5,8,15.5", "spread over several columns"),
        ("name,Start lat,Start lon,End lat,End lon\nA,47.1,8.1,47.2,8.2", "'Start lat' and 'End lat' differ"),
        ('name,coordinates\nA,"47.5, 8.5"', "which number is the latitude"),
        ("name,Easting,Northing\nA,465000,5250000", "grid such as UTM"),
        ("Mast;Länge;Breite\nA;8;47".encode("cp1252"), "line 1 is not Unicode.*CSV UTF-8"),
        (zipped({"xl/workbook.xml": "<a/>"}), "workbook.*CSV UTF-8"),
        (KML[:300], "not valid KML"),
        (KMZ[:-30], "not a valid KMZ"),
        (f"<kml>{placemark('A', '8,25,47,5')}</kml>", "not longitude,latitude"),
        ("<kml><Placemark><name>A</name></Placemark></kml>", "'A'.* has no point"),
        ("<kml><NetworkLink><Link><href>more.kml</href></Link></NetworkLink></kml>", "links to another file"),
        ('<!DOCTYPE kml [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><kml>&b;</kml>', "entities"),
        ("<a>" * 1000, "deeply nested"),
        (zipped({"doc.kml": bytes(65 << 20)}), "over 64 MB"),
        (collection(feature([8, 47]), crs="EPSG:3857"), "EPSG:3857.*WGS 84"),
        (collection(feature([8, 47]), crs="urn:ogc:def:crs:EPSG::4230"), "4230.*WGS 84"),
        (collection({"type": "Feature", "geometry": None}), "feature 1 has no geometry"),
        (collection(feature([8])), "not valid GeoJSON"),
    ]:
        with pytest.raises(TableError, match=f"towers: .*{words}"):
            read(content)


@given(st.integers(0, 179), st.integers(0, 59), st.integers(0, 5999), st.sampled_from("EW"))
def test_degrees_minutes_and_seconds(degrees, minutes, hundredths, letter):
    value = (degrees + minutes / 60 + hundredths / 360_000) * (-1 if letter == "W" else 1)
    for form in ("{}°{}'{}\"{}", "{} {} {} {}", "{3}{0}º {1}\u2019 {2}\u201d"):
        assert parse_degrees(form.format(degrees, minutes, hundredths / 100, letter)) == (
            pytest.approx(value),
            "lon",
        )


@given(EDITS)
def test_damaged_lists_give_towers_or_a_message(read, edits):
    for content in (CSV.encode(), KML.encode(), KMZ, GEOJSON.encode()):
        try:
            towers = read(damaged(content, edits))
        except TableError:
            continue
        assert towers and all(t.name and abs(t.lat) <= 90 and abs(t.lon) <= 180 for t in towers)


def test_an_accent_saved_in_two_parts_makes_no_second_line(tmp_path):
    path = tmp_path / "towers.csv"
    path.write_text("name,lat,lon,line\n1,47.1,8.1,Süd\n2,47.2,8.2,Su\u0308d\n", "utf-8")
    assert {tower.line for tower in read_towers(path)} == {"Süd"}
