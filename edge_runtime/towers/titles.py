"""What a column's title means, in the languages that tower lists come in."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

Axis = Literal["lat", "lon"]


def _plain(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(_plain(words).split())})"


# Surest first: Breite is also a width, and X and Y may be a national grid beside the degrees.
_AXES: dict[Axis, tuple[str, ...]] = {
    "lat": (
        "(?:gps)?lat(?:itud(?:e|ine)?)?(?:dd|deg|dms|wgs)? breitengrad breedtegraad breddegrad leveysaste "
        "enlem широта .*纬度.* .*緯度.* 위도 lintang szélesség",
        "breite breedte szerokość šířka",
        "y ycoord(?:inate)? northing hochwert nordwert",
        "north nord norte",
    ),
    "lon": (
        "(?:gps)?(?:lng|lon(?:gt?itud(?:e|ine)?|g)?)(?:dd|deg|dms|wgs)? längengrad laengengrad lengtegraad "
        "lengdegrad længdegrad pituusaste boylam долгота довгота bujur hosszúság "
        ".*经度.* .*経度.* .*經度.* 경도",
        "länge laenge lengte długość délka",
        "x xcoord(?:inate)? easting rechtswert ostwert",
        "east ost este",
    ),
}
_AXIS_WORDS = {axis: [re.compile(_any_of(words)) for words in ranks] for axis, ranks in _AXES.items()}
_NEGATIVE = {
    "lat": re.compile(_any_of("s south süd sur sul")),
    "lon": re.compile(_any_of("w west oeste ouest ovest")),
}
_BOTH = re.compile(
    _any_of("wkt geom(?:etry)? coords? coord[eio].* koordinat.* position location gps координаты 坐标")
)
_TOWER = _any_of(
    "towers? twr pylons? mast structure str struct pole support poteau torre apoyo apoio poste estructura "
    "estrutura traliccio sostegno palo słupa? stožár stolpe direk опор[аы] menara "
    "杆塔 铁塔 鉄塔 鐵塔 塔 杆 철탑"
)
_NAME = _any_of(
    "name nom nombre nome naam navn namn nazwa název nama название наименование имя 名称 名稱 名前 名 이름"
)
_NUMBER = _any_of(
    "id no nr n num number nummer numer numéro code código ref reference label tag bezeichnung kennung "
    "identifier номер 编号 編號 番号 号 號 번호"
)
_LINE = _any_of(
    "(?:power|transmission)?line circuit feeder route leitungs? trasse stromkreis ligne línea linha circuito "
    "lijn linje linii linia hat лини[яи] вл лэп 线路 線路 선로"
)
_OF = "(?:of|de|du|del|da|do|dela|della|di)?"
_LABEL = f"(?:{_NAME}|{_NUMBER})"
_NAME_TITLES = [
    re.compile(pattern)
    for pattern in (
        f"{_LABEL}{_OF}{_TOWER}|{_TOWER}{_LABEL}",
        _TOWER,
        f"{_NAME}|title",
        f"(?:asset|point|site|equipment){_LABEL}|asset|point",
        _NUMBER,
    )
]
_LINE_TITLES = [
    re.compile(f"{_NAME}{_OF}{_LINE}|{_LINE}{_NAME}?"),
    re.compile(f"{_NUMBER}{_OF}{_LINE}|{_LINE}{_NUMBER}"),
]


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _plain(re.sub("(?<=[a-z])(?=[A-Z])", " ", title[:100])))


def axes_in(title: str) -> list[tuple[int, Axis]]:
    """The axes that a title names most surely, in its order, each with its rank: 0 is the surest."""
    squeezed = re.sub("(?i)(lat|long?|lng)(?=lat|lon|lng)", r"\1 ", title[:100])
    found = [
        (rank, axis)
        for word in _words(squeezed)
        for axis, patterns in _AXIS_WORDS.items()
        for rank, pattern in enumerate(patterns)
        if pattern.fullmatch(word)
    ]
    return [item for item in dict.fromkeys(found) if item[0] == min(found)[0]]


@lru_cache
def counts_backwards(title: str, axis: Axis) -> bool:
    """As "Longitude (W)" does, but not "Longitude (E/W)" or "Longitude (west negative)"."""
    words = _words(title)
    return len(words) == 2 and any(_NEGATIVE[axis].fullmatch(word) for word in words)


def may_hold_both(title: str) -> bool:
    return any(_BOTH.fullmatch(word) for word in _words(title))


def name_titles(titles: Iterable[str]) -> list[str]:
    """Those that may hold the tower's name, likeliest first."""
    return _ranked(titles, _NAME_TITLES)


def line_titles(titles: Iterable[str]) -> list[str]:
    return _ranked(titles, _LINE_TITLES)


def _ranked(titles: Iterable[str], patterns: list[re.Pattern[str]]) -> list[str]:
    joined = {title: "".join(_words(title.replace("#", " no "))) for title in titles}
    return [title for pattern in patterns for title in joined if pattern.fullmatch(joined[title])]
