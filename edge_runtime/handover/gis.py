"""assets.geojson and assets.kmz. A point is where the aircraft was, not where the asset is."""

import html
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import cv2
import msgspec
import numpy as np

from edge_runtime.handover.coverage import STATUSES, Coverage
from edge_runtime.handover.entries import Entry
from edge_runtime.handover.placing import title
from edge_runtime.handover.register import Register
from edge_runtime.handover.rows import Row, tower_row
from edge_runtime.states import INTACT, UNKNOWN

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_COLOURS = {  # the page's, in KML's order: blue, green, red
    "defects": "2828c6",
    "defect_nearby": "006ce0",
    "partly_judged": "0089b5",
    "not_judged": "c05c7a",
    "not_seen": "ada298",
    "no_defect": "4a8023",
}
_FOLDERS = {
    "defects": "Defects",
    "not_judged": "Not judged",
    "no_defect": "Intact",
    "not_seen": "Other assets",
}
_IN_BALLOON = (
    *("severity", "action", "tower", "line", "tower_note", "state", "faults", "state_score", "review"),
    *("final_state", "reviewer", "reviewed_at", "review_comment", "source", "time_s"),
)


def geojson(rows: Iterable[Row]) -> bytes:
    features = [
        {
            "type": "Feature",
            "id": row["asset"],
            "geometry": None
            if row["lat"] is None
            else {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": row,
        }
        for row in rows
    ]
    return msgspec.json.encode({"type": "FeatureCollection", "features": features}) + b"\n"


def kmz(register: Register, rows: Mapping[int, Row], pictures: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A ZipInfo carries no time, so the same run gives the same bytes.
        archive.writestr(zipfile.ZipInfo("doc.kml"), _kml(register, rows, pictures), zipfile.ZIP_DEFLATED, 1)
        for name, picture in {**_icons(), **pictures}.items():
            archive.writestr(zipfile.ZipInfo(name), picture)
    return content.getvalue()


def _kml(register: Register, rows: Mapping[int, Row], pictures: Mapping[str, bytes]) -> str:
    marks: dict[str, list[str]] = {tone: [] for tone in _FOLDERS}
    tones: dict[str | None, str] = {UNKNOWN: "not_judged", INTACT: "no_defect"}
    for entry in register.entries:
        tone = "defects" if entry.asset.faults else tones.get(entry.asset.state, "not_seen")
        marks[tone].append(_asset_mark(entry, rows[entry.asset.asset], tone, pictures))
    parts = [
        '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>',
        f"<name>{_escaped(register.run.name)}</name><open>1</open>",
        *(_style("asset", tone, 0.9 if tone == "defects" else 0.5, 0) for tone in _FOLDERS),
        *(_style("tower", status, 0.9, 0.8) for status in STATUSES),
        *(_folder(name, marks[tone]) for tone, name in _FOLDERS.items()),
        _folder("Towers", [_tower_mark(covered) for covered in register.coverage]),
        _track(register),
        "</Document></kml>\n",
    ]
    return "\n".join(parts)


def _asset_mark(entry: Entry, row: Row, tone: str, pictures: Mapping[str, bytes]) -> str:
    name = f"{entry.asset.asset} {entry.kind.replace('_', ' ')}"
    if entry.place.tower:
        name += f", {title(entry.place.tower)}"
    images = "".join(
        f'<p><img src="{n}" width="480"></p>' for n in (entry.crop, entry.frame) if n in pictures
    )
    shown = {column: row[column] for column in _IN_BALLOON if row["review"] or column != "final_state"}
    return _placemark(name, _balloon(name, shown) + images, f"asset-{tone}", row)


def _tower_mark(covered: Coverage) -> str:
    name, row = title(covered.tower), tower_row(covered)
    return _placemark(name, _balloon(name, row), f"tower-{covered.status}", row)


def _placemark(name: str, balloon: str, style: str, row: Row) -> str:
    data = "".join(
        f'<Data name="{column}"><value>{_escaped(value) if isinstance(value, str) else value}</value></Data>'
        for column, value in row.items()
        if value is not None
    )
    point = (
        "" if row["lat"] is None else f"<Point><coordinates>{row['lon']},{row['lat']}</coordinates></Point>"
    )
    return (
        f"<Placemark><name>{_escaped(name)}</name><Snippet/><description><![CDATA[{balloon}]]></description>"
        f"<styleUrl>#{style}</styleUrl><ExtendedData>{data}</ExtendedData>{point}</Placemark>"
    )


def _balloon(name: str, row: Row) -> str:
    cells = "".join(
        f"<tr><td>{column.replace('_', ' ')}</td><td>{_escaped(str(value))}</td></tr>"
        for column, value in row.items()
        if value is not None
    )
    return f"<h3>{_escaped(name)}</h3><table>{cells}</table>"


def _folder(name: str, marks: Sequence[str]) -> str:
    return "\n".join([f"<Folder><name>{name}</name>", *marks, "</Folder>"]) if marks else ""


def _style(shape: str, tone: str, size: float, label_size: float) -> str:
    """The default balloon would show the name as HTML, and the default icon is fetched from the network."""
    return (
        f'<Style id="{shape}-{tone}"><IconStyle><color>ff{_COLOURS[tone]}</color><scale>{size}</scale>'
        f"<Icon><href>{shape}.png</href></Icon></IconStyle><LabelStyle><scale>{label_size}</scale></LabelStyle>"
        "<BalloonStyle><text>$[description]</text></BalloonStyle></Style>"
    )


def _track(register: Register) -> str:
    legs = (" ".join(f"{lon},{lat}" for lat, lon in leg) for leg in register.run.flight.track if len(leg) > 1)
    lines = "".join(f"<LineString><coordinates>{leg}</coordinates></LineString>" for leg in legs)
    style = "<Style><LineStyle><color>ffc6843d</color><width>2</width></LineStyle></Style>"
    return (
        lines
        and f"<Placemark><name>Flight track</name>{style}<MultiGeometry>{lines}</MultiGeometry></Placemark>"
    )


def _icons() -> dict[str, bytes]:
    """White, for the styles to tint."""
    dot, square = np.zeros((2, 32, 32, 4), np.uint8)
    for inset, shade in ((0, 0), (2, 255)):
        cv2.circle(dot, (16, 16), 13 - inset, (shade, shade, shade, 255), cv2.FILLED, cv2.LINE_AA)
        square[4 + inset : 28 - inset, 4 + inset : 28 - inset] = shade, shade, shade, 255
    return {
        "asset.png": cv2.imencode(".png", dot)[1].tobytes(),
        "tower.png": cv2.imencode(".png", square)[1].tobytes(),
    }


@lru_cache(4096)
def _escaped(text: str) -> str:
    """For XML and HTML alike. A balloon would also fill in what follows a dollar sign."""
    return html.escape(_NOT_XML.sub("\ufffd", text)).replace("$", "&#36;")
