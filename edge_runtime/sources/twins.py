"""Files that a camera writes beside the one that is worth reading. Each rule gives files with reasons."""

import re
from collections import defaultdict
from collections.abc import Iterator

from edge_runtime.sources.found import PROXY_SUFFIXES, UNREAD_PHOTO_SUFFIXES, Found

# Best first: the zoom is what the pilot aimed, and a cap has several times the pixels in it.
_LENSES = {
    "Z": "zoom",
    "V": "visible-light",
    "D": "visible-light",
    "": "main",
    "W": "wide-angle",
    "S": "screen",
}
_RANKS = list(_LENSES)
_AUTEL_THERMAL = re.compile(r"IRX_\d{4}")
_TOGETHER_S = 2.0  # each lens stamps its own file


def lesser_versions(files: list[Found]) -> Iterator[tuple[Found, str]]:
    """Proxies and raw photos. A proxy whose video is lost or damaged is all there is, and is read."""
    originals = defaultdict(list)
    for file in files:
        if file.suffix not in PROXY_SUFFIXES and file.suffix not in UNREAD_PHOTO_SUFFIXES:
            originals[file.is_photo, _shot(file)].append(file)
    for file in files:
        if file.suffix in UNREAD_PHOTO_SUFFIXES:
            twins = [twin for twin in originals[True, _shot(file)] if twin.folder == file.folder]
            unread = f"{file.suffix[1:].upper()} photos cannot be read. Export it as JPEG, with its metadata."
            yield file, f"The same photo as {twins[0].name}, which is read." if twins else unread
        elif file.suffix in PROXY_SUFFIXES:
            videos = originals[False, _shot(file)]
            videos = [video for video in videos if video.folder == file.folder] or videos
            if videos and (videos[0].header or not file.header):
                yield file, f"A small copy of {videos[0].name}, made for previews."
            elif not file.header:
                yield file, "A damaged small copy of a video, made for previews."


def _shot(file: Found) -> str:
    """GoPro's proxy of GX010001 or GH010001 is GL010001."""
    stem = file.stem
    return f"GX{stem[2:]}" if stem[:2] in ("GH", "GL") and stem[2:].isdigit() else stem


def other_lenses(files: list[Found]) -> Iterator[tuple[Found, str]]:
    """Of the files that an aircraft with several cameras writes at one press, all but the best."""
    shots = defaultdict(list)
    for file in files:
        if (file.dji and _lens(file) not in _LENSES) or _AUTEL_THERMAL.fullmatch(file.stem):
            yield (
                file,
                "Thermal or single-band, and the models know only colour pictures. Name it to read it.",
            )
        elif file.dji:
            shots[file.folder, file.is_photo, file.dji.group("number", "part", "rest")].append(file)
    for twins in shots.values():
        twins.sort(key=lambda file: _RANKS.index(_lens(file)))
        for at, file in enumerate(twins):
            if best := next((better for better in twins[:at] if _replaces(better, file)), None):
                lens, better_lens = _LENSES[_lens(file)], _LENSES[_lens(best)]
                yield file, f"The {lens} twin of {best.name}, the {better_lens} view. Name it to read it too."


def _lens(file: Found) -> str:
    return ((file.dji and file.dji["lens"]) or "")[:1]


def _replaces(better: Found, file: Found) -> bool:
    """Not if it is of another moment, or is damaged or shorter."""
    if _lens(better) == _lens(file) or not better.size:
        return False
    if abs((better.stamp_s or 0) - (file.stamp_s or 0)) > _TOGETHER_S:
        return False
    if file.is_photo or not file.header:
        return True
    return better.header is not None and better.header.seconds > file.header.seconds - _TOGETHER_S
