"""Long recordings that the camera split into several files."""

import re
from collections import defaultdict
from collections.abc import Iterator

from edge_runtime.sources.found import Found
from edge_runtime.telemetry.subtitles import starting_clock, subtitles_beside

_GOPRO = re.compile(r"(?:GOPR|G(?P<codec>[PHXL])(?P<chapter>\d\d))(?P<number>\d{4})")
# Stopping and starting again takes a camera longer than these.
_SLACK_S, _WHOLE_SECONDS_SLACK_S = 0.5, 1.2


def sequels(videos: list[Found]) -> Iterator[tuple[Found, Found]]:
    """Each part, with the one that continues it."""
    places = defaultdict(list)
    for video in videos:
        if place := _place(video):
            series, count, is_chapter = place
            places[(video.folder, video.suffix, is_chapter, *series), count].append((video, is_chapter))
    taken: set[Found] = set()
    for (key, count), parts in places.items():
        for part, is_chapter in parts:
            for later, _ in places.get((key, count + 1), []):
                if later not in taken and _continues(part, later, is_chapter):
                    taken.add(later)
                    yield part, later
                    break


def _place(video: Found) -> tuple[tuple[str | None, ...], int, bool] | None:
    """Its series of names, its count in that, and whether the count is of one recording's parts."""
    if gopro := _GOPRO.fullmatch(video.stem):
        return ("GoPro", gopro["codec"] or "P", gopro["number"]), int(gopro["chapter"] or 0), True
    if not (dji := video.dji):
        return None
    if dji["part"]:
        return dji.group("number", "lens", "rest"), int(dji["part"]), True
    return dji.group("lens", "rest"), int(dji["number"]), False


def _continues(part: Found, later: Found, is_chapter: bool) -> bool:
    if not part.header or not later.header or part.header.size != later.header.size:
        return False
    clocks = [(beside := subtitles_beside(video.path)) and starting_clock(beside) for video in (part, later)]
    slack_s = _WHOLE_SECONDS_SLACK_S
    if clocks[0] and clocks[1]:
        apart_s = clocks[1].seconds - clocks[0].seconds
        slack_s = _SLACK_S if clocks[0].has_fraction and clocks[1].has_fraction else slack_s
    elif part.header.clock_s and later.header.clock_s:
        apart_s = later.header.clock_s - part.header.clock_s
    elif part.stamp_s and later.stamp_s:
        apart_s = later.stamp_s - part.stamp_s
    else:
        return is_chapter
    if apart_s == 0:  # GoPro stamps every chapter with the recording's start
        return is_chapter
    return apart_s > 0 and abs(apart_s - part.header.seconds) <= slack_s
