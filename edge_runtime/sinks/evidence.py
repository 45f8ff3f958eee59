"""evidence/: each asset's best crop, untouched; and for a defect the whole frame, marked."""

from pathlib import Path

import cv2

from edge_runtime.files import write_atomically
from edge_runtime.frame import Image
from edge_runtime.sinks.drawing import draw
from edge_runtime.sinks.sink import Step


def crop_name(asset: int) -> str:
    return f"evidence/{asset:05d}.jpg"


def frame_name(asset: int) -> str:
    return f"evidence/{asset:05d}_frame.jpg"


class Evidence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / "evidence").mkdir(exist_ok=True)

    def write(self, step: Step) -> None:
        for finding in step.findings:
            asset, picture = finding.asset, finding.picture
            if picture is None:
                continue
            x0, y0, x1, y1 = asset.box
            pad = 12 + 0.1 * min(x1 - x0, y1 - y0)
            self._save(crop_name(asset.asset), picture.crop((x0 - pad, y0 - pad, x1 + pad, y1 + pad)), 92)
            if asset.faults:
                whole = picture.scaled(picture.size)
                draw(whole, [asset])
                self._save(frame_name(asset.asset), whole, 85)
            else:
                (self._folder / frame_name(asset.asset)).unlink(missing_ok=True)

    def _save(self, name: str, image: Image, quality: int) -> None:
        encoded = cv2.imencode(
            ".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
        )[1]
        write_atomically(self._folder / name, encoded.tobytes(), sync=False)

    def close(self) -> None:
        """Every picture is complete as soon as it is written."""
