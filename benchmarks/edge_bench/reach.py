"""python -m edge_bench.reach: whether a 4K clip over photos yields the assets that the photos do."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from edge_bench.clips import Flight
from edge_bench.scoring import against_truth
from edge_runtime import inspect
from edge_runtime.cli.options import PrecisionOption
from edge_runtime.cli.shell import console, launch
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.datasets.sets import read_sets


def bench(
    data: Annotated[Path, Option(help="A labelled set of large photos.")],
    work: Annotated[Path, Option(help="Where the clip is kept.")] = Path("runs/bench"),
    precision: PrecisionOption = "auto",
) -> None:
    """Compare a clip's insulators with those of its photos, and with the labels."""
    [(name, photos), *_] = read_sets(data, "val").items()
    flight = Flight(photos, seed=0, size=(3840, 2160), seconds=2)
    with inspect(flight.kept_at(work / f"{name}-4k.mp4"), precision=precision) as run:
        results = list(run)
    console.print(f"{run.summary.frames} frames at {run.summary.fps} FPS on {run.summary.device}")
    for title, shown in (
        ("the photos' runs", [_as_run(photo, run.summary.backend, precision) for photo in photos]),
        ("the labels", photos),
    ):
        console.print(f"Against {title}: {dict(against_truth(results, replace(flight, photos=shown)))}")


def _as_run(photo: LabelledPhoto, backend: str, precision: str) -> LabelledPhoto:
    [result] = inspect(photo.path, backend=backend, precision=precision)
    found = (Annotation(it.label, np.array(it.box, np.float32), state=it.state) for it in result.objects)
    return replace(photo, annotations=tuple(found))


if __name__ == "__main__":
    launch(bench)
