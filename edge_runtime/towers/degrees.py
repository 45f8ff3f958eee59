"""Coordinates as people write them: -8.5, 8,5 W, or W 8°30'00"."""

import re
import unicodedata

from edge_runtime.towers.titles import Axis

_HEMISPHERES: dict[str, tuple[Axis, int]] = {
    "N": ("lat", 1),
    "S": ("lat", -1),
    "E": ("lon", 1),
    "W": ("lon", -1),
}
_DECIMAL = re.compile(r"[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]\d\d?)?|[-+]?[.,]\d+")
_NUMBER = r"\d+(?:[.,]\d+)?"
_SEXAGESIMAL = re.compile(
    rf"""(?P<before>[NSEWO]?)\ ?(?P<sign>[-+]?)\ ?(?P<degrees>{_NUMBER})
    (?:(?:\ ?[°:D-]\ ?|\ )(?P<minutes>{_NUMBER})(?:(?:\ ?[':M-]\ ?|\ )(?P<seconds>{_NUMBER}))?)?
    \ ?(?:°|'|"|'')?\ ?(?P<after>[NSEWO]?)""",
    re.VERBOSE,
)
_MARKS = str.maketrans(
    dict.fromkeys("º˚度", "°")
    | dict.fromkeys("\u2032\u2019\u2018\u00b4分", "'")
    | dict.fromkeys("\u2033\u201d\u201c秒", '"')
    | dict.fromkeys("\u2212\u2013", "-")
)
_POINT = re.compile(r"(?:SRID=4326;)?(?:MULTI)?POINT ?Z?M? ?\(+ ?(\S+) ([^\s)]+)[^,]*\)", re.IGNORECASE)
_LETTERED_PAIR = re.compile(
    r"([NSEW][^NSEW]+?)[ ,;/]*([NSEW][^NSEW]+)|([^NSEW]+[NSEW])[ ,;/]*([^NSEW]+[NSEW])"
)
_LONGEST = 200


def parse_degrees(text: str) -> tuple[float, Axis | None]:
    """The value, and its axis if a letter tells. A ValueError says what is wrong with it."""
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", ".")), None
    narrow = unicodedata.normalize("NFKC", text[:_LONGEST].translate(_MARKS))
    tidy = " ".join(narrow.upper().lstrip("'").split())
    if not (found := _SEXAGESIMAL.fullmatch(tidy)) or (found["before"] and found["after"]):
        raise ValueError("is not a coordinate. Write degrees, such as 47.1234 or 47°07'24\"N")
    letter = found["before"] or found["after"]
    if letter == "O":
        raise ValueError("has an O, which is east in some languages and west in others. Write E or W")
    axis, sign = _HEMISPHERES.get(letter, (None, 1))
    if letter and sign > 0 and found["sign"] == "-":
        raise ValueError(f"has both a minus and {letter}. Keep the one that is right")
    if found["seconds"] and "M" in tidy and found["after"] == "S":
        raise ValueError("ends in an s, which may be seconds or south. Write it as 47°07'24\"S")
    parts = [float(part.replace(",", ".")) for part in found.group("degrees", "minutes", "seconds") if part]
    if any(part > 60 for part in parts[1:]) or any(part % 1 for part in parts[:-1]):
        raise ValueError("is not degrees, minutes and seconds. Write it as 47.1234 or 47°07'24\"N")
    value = sum(part / 60**place for place, part in enumerate(parts))
    return (-value if found["sign"] == "-" else sign * value), axis


def split_pair(text: str) -> tuple[str, str, Axis | None]:
    """The halves of a cell that holds both coordinates, and the first one's axis if the form fixes it."""
    text = " ".join(text[:_LONGEST].split())
    if point := _POINT.fullmatch(text):
        return point[1], point[2], "lon"
    text = text.strip("()[] ")
    if lettered := _LETTERED_PAIR.fullmatch(text):
        first, second = filter(None, lettered.groups())
        return first, second, None
    for separator in (";", "/", ", ", " ", ","):
        if len(halves := text.split(separator)) == 2:
            return halves[0].strip(), halves[1].strip(), None
    raise ValueError("is not a pair of coordinates. Give latitude and longitude a column each")
