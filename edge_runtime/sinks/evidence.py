"""evidence/: each asset's best crop, untouched; and for a defect the whole frame, marked."""

import math
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from edge_runtime.files import write_atomically
from edge_runtime.frame import UNCHANGED, Picture, jpeg
from edge_runtime.handover.names import EVIDENCE, crop_box, preview_name
from edge_runtime.records import Asset
from edge_runtime.sinks.drawing import draw
from edge_runtime.sinks.sink import Change, Entry, Proof, Step

_WHOLE_UP_TO, _HALVED_TO = 4096, 3072  # px of the whole frame, which only shows where the crop lies
# The report carries a small copy of a large frame. To make it from the JPEG later takes five times as long.
_LARGE_FRAME_BYTES, _PREVIEW_SIDE = 600_000, 1280


def entry_of(step: Step) -> Entry:
    changes = [
        Change(finding.asset, partial(prove, finding.asset, finding.picture) if finding.picture else None)
        for finding in step.findings
    ]
    return Entry(step.result, changes)


def prove(asset: Asset, picture: Picture) -> Proof:
    crop = jpeg(picture.crop(crop_box(asset.box)), 92)
    if not asset.faults:
        return Proof(crop, None)
    side = max(picture.size)
    scale = 1.0 if side <= _WHOLE_UP_TO else 0.5 ** math.ceil(math.log2(side / _HALVED_TO))
    whole = picture.scaled_by(scale)
    draw(whole, [replace(asset, asset=0)], scale)  # without a number, which a cluster's worker does not know
    if len(frame := jpeg(whole, 85)) <= _LARGE_FRAME_BYTES:
        return Proof(crop, frame)
    small = Picture([whole], UNCHANGED).scaled_by(min(_PREVIEW_SIDE / max(whole.shape), 1))
    return Proof(crop, frame, jpeg(small, 72))


def save(folder: Path, proof: Proof, crop_name: str, frame_name: str) -> None:
    pictures = {crop_name: proof.crop, frame_name: proof.frame, preview_name(frame_name): proof.preview}
    for name, picture in pictures.items():
        if picture:
            write_atomically(folder / name, picture)
        else:
            (folder / name).unlink(missing_ok=True)


def remove_after(folder: Path, last_asset: int) -> None:
    for path in (folder / EVIDENCE).glob("*.jpg"):
        number = path.stem.partition("_")[0]
        if number.isdecimal() and int(number) > last_asset:
            path.unlink()
