"""The text of one subtitle, in the dialects of DJI and Autel."""

import math
import re

from edge_runtime.position import Position
from edge_runtime.telemetry.fixes import fix

LONGEST_CUE = 2000  # real cues have under 800 characters
_NUMBER = r"[-+]?\d{1,6}(?:\.\d{1,20})?"
_FIELD = re.compile(
    r"([\[\s,>])(lat(?:itude)?|lon(?:gt?itude|g)?|rel_alt|abs_alt|gb_yaw|gb_pitch|drone_yaw|drone: ?yaw"
    rf"|barometer|hb?)(?: ?[:=(] ?| )({_NUMBER})(?=(ft|[^\d.]|$))"
)
_GPS = re.compile(
    rf"(?:gps|rtk) ?\( ?(?:([nsew]) ?: ?)?({_NUMBER}) ?, ?(?:([nsew]) ?: ?)?({_NUMBER}) ?"
    r"(?:,([^()\n]{0,20}))?\)"
)
_ATTITUDE = re.compile(rf"\.pry ?\( ?({_NUMBER})[^,\n]{{0,4}},[^,\n]{{0,20}}, ?({_NUMBER})[^\n)]{{0,4}}\)")
_MEANINGS = {
    "latitude": "lat",
    "longitude": "lon",
    "longtitude": "lon",
    "long": "lon",
    "barometer": "rel_alt",
    "h": "rel_alt",
    "hb": "rel_alt",
    "drone: yaw": "drone_yaw",
    "drone:yaw": "drone_yaw",
}
_TELEMETRY = re.compile(
    r"(?:gps|rtk|home)\s?\(|\[(?:latitude|iso)|\blat ?[:=]|(?:frame|srt)cnt", re.IGNORECASE
)
_ARGUMENTS = ("lat", "lon", "rel_alt", "abs_alt", "drone_yaw", "gb_pitch", "gb_yaw")  # of `fix`
_FOOT_M = 0.3048


def is_telemetry(text: str) -> bool:
    """Whether a camera wrote it, with a fix or without."""
    return bool(_TELEMETRY.search(text, 0, LONGEST_CUE))


def cue_position(text: str) -> Position | None:
    """`[altitude:]` is passed over, as it states no datum."""
    text = " " + text[:LONGEST_CUE].lower().replace("\xa0", " ")
    values: dict[str, float] = {}
    for opening, key, number, after in _FIELD.findall(text):
        is_cut = opening == "[" and after in ("", "\n", "[", "\0")
        if not is_cut:
            values.setdefault(_MEANINGS.get(key, key), float(number) * (_FOOT_M if after == "ft" else 1))
    if "lat" not in values and (gps := _GPS.search(text)):
        values |= _gps_values(gps, text)
    for found in _ATTITUDE.finditer(text):
        pitch, yaw = float(found[1]), float(found[2])
        values |= {"gb_pitch": pitch, "gb_yaw": yaw} if text[found.start() - 1] == "g" else {"drone_yaw": yaw}
    return fix(*(values.get(key, math.nan) for key in _ARGUMENTS))


def _gps_values(gps: re.Match[str], text: str) -> dict[str, float]:
    """Both numbers are under 90 in much of the world, so the dialect must say which is the latitude."""
    first, second, third = float(gps[2]), float(gps[4]), (gps[5] or "").strip()
    if gps[1] and gps[3]:  # Autel: GPS(W: 97.1, N: 32.5, 174.2m)
        values = {
            "lat" if letter in "ns" else "lon": -abs(number) if letter in "sw" else number
            for letter, number in ((gps[1], first), (gps[3], second))
        }
        if height := re.fullmatch(f"({_NUMBER}) ?(m|ft)", third):
            values["abs_alt"] = float(height[1]) * (_FOOT_M if height[2] == "ft" else 1)
        return values
    if abs(first) > 90 or abs(second) > 90:
        lat_first = abs(second) > 90
    elif third.endswith("m") and "home" not in text:  # Matrice
        lat_first = True
    elif third.isdigit() or "h.s" in text:  # Phantom, Mavic and Mini, with a count of satellites
        lat_first = False
    else:
        return {}
    return {"lat": first, "lon": second} if lat_first else {"lat": second, "lon": first}
