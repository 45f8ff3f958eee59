"""Speeds as published. They are from other machines, so they are only context."""

from typing import NamedTuple

MACHINE = "NVIDIA RTX 2080 Ti"


class Published(NamedTuple):
    """None is what the paper, as far as it is available, does not state."""

    title: str
    fps: int | None
    machine: str | None


PUBLISHED = {
    "amssd": Published("amSSD", 38, MACHINE),
    "ssd": Published("SSD", 47, MACHINE),  # the amSSD paper's two baselines
    "faster-rcnn": Published("Faster R-CNN", 16, MACHINE),
    "prior-rcnn": Published("Prior R-CNN", None, "NVIDIA GTX 1080 Ti"),
    "pyramid-rcnn": Published("Pyramid R-CNN", None, "NVIDIA GTX 1660 Ti"),
    "ekd-rcnn": Published("EKD R-CNN", None, None),
    "mrmsrn": Published("MRMSRN", None, None),
}
DETECTOR_FPS = {paper.title: paper.fps for paper in PUBLISHED.values() if paper.fps}  # all on MACHINE
