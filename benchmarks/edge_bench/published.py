"""The published models at full size, untrained, and their papers' claims beside our figures."""

from collections.abc import Sequence
from pathlib import Path

from edge_bench.encoding import kept
from edge_bench.results import EVERY_FRAME, NETWORK, Claim, Ratio, Timing, fastest
from edge_export.cli.extra import require_train_extra
from edge_export.design import ALL, PAPER_DESIGN, Design
from edge_runtime.claims import PUBLISHED

# The amSSD paper does not describe its Faster R-CNN. Ours is the original: VGG16, at about 600 by 1000.
_BASELINES = {
    "ssd": ("amssd", Design(without=(ALL,))),
    "faster-rcnn": ("prior-rcnn", Design(without=(ALL,), size=(1024, 608))),
}


def untrained_bundle(name: str, work: Path) -> Path:
    return kept(work / f"untrained-{name}", lambda folder: _export(name, folder))


def _export(name: str, folder: Path) -> None:
    require_train_extra()
    from edge_export.bundling import export_bundle
    from edge_export.catalog import checked_design
    from edge_export.sources import untrained

    model, design = _BASELINES.get(name, (name, PAPER_DESIGN))
    export_bundle(untrained(model, checked_design(model, design)), folder, None, None)


def claims(models: Sequence[Timing], cores: int) -> list[Claim]:
    """Ours is from the back end on which the network is fastest."""
    rows = []
    for name, paper in PUBLISHED.items():
        best = _best(models, name)
        rows.append(
            Claim(
                paper.title,
                paper.fps,
                paper.machine,
                best.fps if best else None,
                _fps(models, name, EVERY_FRAME, best.backend) if best else None,
                f"{best.typical.device}, {cores} cores, {best.backend}" if best else None,
            )
        )
    return rows


def amssd_to_ssd(models: Sequence[Timing]) -> Ratio:
    claimed, baseline = PUBLISHED["amssd"].fps, PUBLISHED["ssd"].fps
    assert claimed and baseline
    amssd = _best(models, "amssd")
    ssd_fps = _fps(models, "ssd", NETWORK, amssd.backend) if amssd else None
    return Ratio(
        round(claimed / baseline, 3),
        round(amssd.fps / ssd_fps, 3) if amssd and amssd.fps and ssd_fps else None,
    )


def _best(models: Sequence[Timing], name: str) -> Timing | None:
    return fastest(it for it in models if (it.name, it.job) == (name, NETWORK))


def _fps(models: Sequence[Timing], name: str, job: str, backend: str) -> float | None:
    return next((it.fps for it in models if (it.name, it.job, it.backend) == (name, job, backend)), None)
