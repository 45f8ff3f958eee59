"""The photos that a model trains on."""

from pathlib import Path

from edge_runtime.datasets.coco import read_sets
from edge_runtime.datasets.labels import LabelledPhoto


def training_sets(data: Path) -> dict[str, list[LabelledPhoto]]:
    return read_sets(data, "train")
