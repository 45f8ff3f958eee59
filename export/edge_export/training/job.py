"""Starts a training run, or takes up the one that a checkpoint holds, and shows its progress."""

import logging
from pathlib import Path

import msgspec
import torch
from rich.progress import MofNCompleteColumn, Progress

from edge_export.catalog import model_kind
from edge_export.checkpoint import Recipe, read_checkpoint
from edge_export.data.photos import preload
from edge_export.data.prepare import training_sets
from edge_export.training.loop import Trainer
from edge_export.training.start import starting_network
from edge_runtime.cli.shell import notices
from edge_runtime.errors import OutputError
from edge_runtime.processor import cores

_log = logging.getLogger(__name__)
_LINES = 40  # progress lines in a whole run, for logs that cannot show a bar


def train(
    model: str,
    data: Path,
    out: Path,
    steps: int | None,
    batch: int | None,
    rate: float | None,
    seed: int,
    init: str | None,
) -> None:
    kind = model_kind(model)
    sets = training_sets(data)
    classes = kind.classes(sets)
    samples = kind.samples(sets, classes)
    counts = {name: len(photos) for name, photos in sets.items()}
    recipe = Recipe(
        model,
        classes,
        counts,
        steps or kind.steps,
        batch or kind.batch,
        rate or kind.rate,
        seed,
        init and Path(init).name,
    )
    earlier = read_checkpoint(out) if out.exists() else None
    if earlier and earlier.recipe != recipe:
        stored = msgspec.structs.asdict(earlier.recipe)
        changes = ", ".join(f"{k} {v}" for k, v in stored.items() if v != getattr(recipe, k))
        raise OutputError(f"{out} holds another run ({changes}). Use its settings, or choose another --out.")
    if earlier and earlier.step == recipe.steps:
        _log.info("%s is already fully trained.", out)
        return

    preload(photo for photos in sets.values() for photo in photos)
    torch.manual_seed(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = kind.build(len(classes), False) if earlier else starting_network(recipe, init)
    trainer = Trainer(network, recipe, device)
    if earlier:
        trainer.restore(earlier)
        _log.info("Resuming at step %d.", earlier.step)
    _log.info("Training %s on %s: %d photos; %s.", model, device, sum(counts.values()), ", ".join(classes))
    # On a CPU the network needs the cores more than the loader does.
    workers = min(cores() - 1, 16) if device.type == "cuda" else 0
    recent: list[dict[str, float]] = []
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=notices) as progress:
        bar = progress.add_task(model, total=recipe.steps, completed=trainer.step)
        for losses in trainer.run(samples, kind.loss, out, workers):
            progress.advance(bar)
            recent.append(losses)
            if trainer.step % max(recipe.steps // _LINES, 1) == 0:
                means = "  ".join(f"{k} {sum(r[k] for r in recent) / len(recent):.3f}" for k in losses)
                _log.info("step %d/%d  %s", trainer.step, recipe.steps, means)
                recent.clear()
    _log.info("Saved %s.", out)
