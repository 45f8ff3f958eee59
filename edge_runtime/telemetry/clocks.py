"""Cameras' clocks. They state no time zone, or a wrong one, so only differences mean anything."""

import re
from datetime import datetime, timezone
from typing import NamedTuple

_CLOCK = re.compile(r"(\d{4})[-./:](\d\d?)[-./:](\d\d?)[ T](\d\d?):(\d\d):(\d\d)(?:[.,](\d{1,3}))?")


class Clock(NamedTuple):
    seconds: float
    has_fraction: bool


def clock_in(text: str) -> Clock | None:
    """The first date and time in a text. A clock that was never set counts as none."""
    if not (found := _CLOCK.search(text)):
        return None
    year, month, day, hour, minute, second = map(int, found.groups()[:6])
    try:
        whole = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc).timestamp()
    except ValueError:
        return None
    return Clock(whole + float(f"0.{found[7] or 0}"), bool(found[7])) if whole > 0 else None
