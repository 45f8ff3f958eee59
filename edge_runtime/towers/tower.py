"""A tower, and what a list says about one before it is checked."""

from msgspec import Struct


class Tower(Struct, frozen=True, omit_defaults=True):
    """WGS 84 degrees. Names repeat in real lists, so only the whole value tells towers apart."""

    name: str
    lat: float
    lon: float
    line: str | None = None


class Entry(Struct, frozen=True):
    """A row, placemark or feature."""

    where: str  # such as "line 7", for messages
    lat: float
    lon: float
    fields: dict[str, str]  # its other columns, by title
    caption: str = ""  # what a map shows beside it
    folders: tuple[str, ...] = ()
