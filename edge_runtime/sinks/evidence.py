"""evidence/: each asset's best crop, untouched; and for a defect the whole frame, marked."""

from functools import partial
from pathlib import Path

import cv2
from msgspec.structs import replace

from edge_runtime.files import write_atomically
from edge_runtime.frame import Image, Picture
from edge_runtime.handover.names import crop_box
from edge_runtime.records import Asset
from edge_runtime.sinks.drawing import draw
from edge_runtime.sinks.sink import Change, Entry, Proof, Step

FOLDER = "evidence"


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
    whole = picture.scaled(picture.size)
    draw(whole, [replace(asset, asset=0)])  # without a number, which a cluster's worker does not know
    return Proof(crop, jpeg(whole, 85))


def save(folder: Path, proof: Proof, crop_name: str, frame_name: str) -> None:
    write_atomically(folder / crop_name, proof.crop)
    if proof.frame:
        write_atomically(folder / frame_name, proof.frame)
    else:
        (folder / frame_name).unlink(missing_ok=True)


def remove_after(folder: Path, last_asset: int) -> None:
    for path in (folder / FOLDER).glob("*.jpg"):
        number = path.stem.removesuffix("_frame")
        if number.isdecimal() and int(number) > last_asset:
            path.unlink()


def jpeg(image: Image, quality: int) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
