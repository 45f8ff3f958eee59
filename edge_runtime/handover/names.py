"""What a run's files are called, and which part of the frame an asset's crop shows."""

from edge_runtime.frame import Size
from edge_runtime.records import Box

SUMMARY, DETECTIONS, ASSETS, EVIDENCE = "summary.json", "detections.jsonl", "assets.jsonl", "evidence"
INPUTS, PROGRESS, REVIEWS = "inputs.json", "progress.jsonl", "reviews.jsonl"
REPORT, TABLE = "report.html", "assets.csv"


def crop_name(asset: int) -> str:
    return f"{EVIDENCE}/{asset:05d}.jpg"


def frame_name(asset: int) -> str:
    return f"{EVIDENCE}/{asset:05d}_frame.jpg"


def preview_name(frame: str) -> str:
    """A small copy of a large whole frame, by that frame's name."""
    return frame.removesuffix("_frame.jpg") + "_small.jpg"


def crop_box(box: Box) -> Box:
    """What to ask of `Picture.crop`. Stored crops were cut by this rule, so it is a part of the format."""
    x0, y0, x1, y1 = box
    pad = 12 + 0.1 * min(x1 - x0, y1 - y0)
    return x0 - pad, y0 - pad, x1 + pad, y1 + pad


def crop_region(box: Box, frame_size: Size) -> tuple[int, int, int, int]:
    """The xyxy pixels that the crop then holds: cut to the frame, and widened to multiples of 4."""
    width, height = frame_size
    left, top, right, bottom = (
        min(max(v, 0), side) for v, side in zip(crop_box(box), frame_size * 2, strict=True)
    )
    x0, y0 = int(min(left, width - 1)) // 4 * 4, int(min(top, height - 1)) // 4 * 4
    x1, y1 = max(int(right + 4) // 4 * 4, x0 + 4), max(int(bottom + 4) // 4 * 4, y0 + 4)
    return x0, y0, min(x1, width), min(y1, height)
