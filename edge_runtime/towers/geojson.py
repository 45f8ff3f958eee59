"""Tower lists in GeoJSON. Lines and areas beside the points are not towers."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from edge_runtime.errors import TableError
from edge_runtime.towers.tower import Entry

# WGS 84, and the datums within two metres of it: ETRS89, NAD83, GDA94, GDA2020, NZGD2000, SIRGAS 2000,
# CGCS2000, JGD2000 and JGD2011.
_DEGREES = re.compile(
    r"\b(CRS:?8[34]h?|4326|4979|4258|4269|4283|7844|4167|4674|4490|4612|6668)\b", re.IGNORECASE
)
_MOST_BRACKETS = 6_000_000
_SHAPES = ("LineString", "MultiLineString", "Polygon", "MultiPolygon")


class _Object(msgspec.Struct, gc=False):
    """A collection, a feature or a geometry."""

    type: str
    features: "list[_Object]" = []
    geometries: "list[_Object]" = []
    geometry: "_Object | None" = None
    coordinates: msgspec.Raw = msgspec.Raw(b"null")
    properties: dict[str, Any] | None = None
    id: str | int | float | None = None
    crs: Any = None


def geojson_entries(text: str) -> Iterator[Entry]:
    if text.count("[") + text.count("{") > _MOST_BRACKETS:
        raise TableError(f"it has over {_MOST_BRACKETS:,} lists and objects. Export only the towers.")
    where = "it"
    try:
        root = msgspec.json.decode(text, type=_Object)
        for number, feature in enumerate(root.features if root.type == "FeatureCollection" else [root], 1):
            fields = {key: _as_text(value) for key, value in (feature.properties or {}).items()}
            fields.setdefault("id", _as_text(feature.id))
            where = f"feature {number}"
            for lon, lat, *_ in _points(feature, root.crs, where):
                yield Entry(where, lat, lon, fields)
    except (ValueError, RecursionError) as error:
        raise TableError(f"{where} is not valid GeoJSON ({error}). Export it again.") from None


def _points(item: _Object | None, crs: Any, where: str) -> list[list[float]]:
    if item is None:
        raise TableError(f"{where} has no geometry. Place it or delete it.")
    if (crs := item.crs or crs) and not _DEGREES.search(str(crs)):
        stated = crs.get("properties", crs) if isinstance(crs, dict) else crs
        raise TableError(f"its coordinate system is {str(stated)[:80]}. Export it as WGS 84 (EPSG:4326).")
    if item.type in _SHAPES:
        return []
    if item.type == "GeometryCollection":
        return [point for part in item.geometries for point in _points(part, crs, where)]
    if item.type == "Point":
        return [msgspec.json.decode(item.coordinates, type=list[float], strict=False)]
    if item.type == "MultiPoint":
        return msgspec.json.decode(item.coordinates, type=list[list[float]], strict=False)
    return _points(item.geometry, crs, where)


def _as_text(value: object) -> str:
    """A GIS keeps tower 12 as 12.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) else ""
