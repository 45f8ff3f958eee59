"""Starts a training run, or takes up the one that a checkpoint holds, and shows its progress."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import torch
from rich.progress import MofNCompleteColumn, Progress

from edge_export.catalog import checked_design, model_kind
from edge_export.checkpoint import Checkpoint, Recipe, find_checkpoint, read_checkpoint
from edge_export.data.photos import preload
from edge_export.data.prepare import training_sets
from edge_export.design import PAPER_DESIGN, Design
from edge_export.kind import Sets
from edge_export.papers import PAPERS
from edge_export.training.loop import Trainer
from edge_export.training.start import starting_network
from edge_runtime.cli.shell import notices
from edge_runtime.errors import BundleError, DataError, OutputError
from edge_runtime.processor import cores

_log = logging.getLogger(__name__)
_LINES = 40  # progress lines in a whole run, for logs that cannot show a bar


@dataclass(frozen=True)
class Request:
    """What a user asked for. The model, the data or `init` supplies the rest."""

    model: str
    design: Design
    classes: tuple[str, ...]
    steps: int | None
    batch: int | None
    rate: float | None
    seed: int
    init: str | None


def train(request: Request, data: Path, out: Path) -> None:
    design = checked_design(request.model, request.design)
    source = _source(request.init, request.model, design) if request.init else None
    sets = training_sets(data)
    recipe = _recipe(request, source.recipe.design if source else design, sets)
    kind = model_kind(recipe.model, recipe.design)
    samples = kind.samples(sets, recipe.classes)
    checkpoint = _earlier(out, recipe) if out.exists() else None
    if checkpoint and checkpoint.finished:
        _log.info("%s is already fully trained.", out)
        return

    preload(photo for photos in sets.values() for photo in photos)
    torch.manual_seed(recipe.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = kind.build(len(recipe.classes), False) if checkpoint else starting_network(recipe, sets, source)
    photos = sum(recipe.trained_on.values())
    _log.info("Training %s on %s: %d photos; %s.", recipe.model, device, photos, ", ".join(recipe.classes))
    if not checkpoint or checkpoint.step < recipe.steps:
        trainer = Trainer(network, recipe, device, kind.sgd, unfitted=kind.finish is not None)
        if checkpoint:
            trainer.restore(checkpoint)
            _log.info("Resuming at step %d.", checkpoint.step)
        # On a CPU the network needs the cores more than the loader does.
        workers = min(cores() - 1, 16) if device.type == "cuda" else 0
        _follow(trainer.run(samples, kind.loss, out, workers), trainer.step, recipe)
        checkpoint = trainer.checkpoint()
    if kind.finish:
        _log.info("Fitting the classifier to the trained features.")
        network.load_state_dict(checkpoint.weights)
        kind.finish(network.to(device), sets, recipe)
        replace(checkpoint, weights=network.state_dict(), unfitted=False).write(out)
    _log.info("Saved %s.", out)


def _source(init: str, model: str, design: Design) -> Checkpoint:
    source = find_checkpoint(init)
    if source.recipe.model != model:
        raise BundleError(f"{init} holds {source.recipe.model}, not {model}. Give another --init.")
    # A bundle's proposals and levels were chosen for running it, not for training.
    built = Design(source.recipe.design.backbone, source.recipe.design.without)
    if design not in (PAPER_DESIGN, built):
        raise BundleError(
            f"{init} was built with another --backbone or --without. Leave them out to keep its own."
        )
    return replace(source, recipe=msgspec.structs.replace(source.recipe, design=built))


def _recipe(request: Request, design: Design, sets: Sets) -> Recipe:
    kind = model_kind(request.model, design)
    found = kind.classes(sets)
    preset = request.classes == ("paper",) and request.model in PAPERS
    classes = PAPERS[request.model].classes if preset else request.classes or found
    if missing := [label for label in classes if label not in found]:
        raise DataError(
            f"The data has no {', '.join(missing)} for {request.model} to learn. "
            f"Label some, or give --classes out of: {', '.join(found) or 'none'}."
        )
    return Recipe(
        request.model,
        classes,
        {name: len(photos) for name, photos in sets.items()},
        request.steps or kind.steps,
        request.batch or kind.batch,
        request.rate or kind.rate,
        request.seed,
        request.init and Path(request.init).name,
        design,
    )


def _earlier(out: Path, recipe: Recipe) -> Checkpoint:
    earlier = read_checkpoint(out)
    if earlier.recipe != recipe:
        stored = msgspec.structs.asdict(earlier.recipe)
        changes = ", ".join(f"{k} {v}" for k, v in stored.items() if v != getattr(recipe, k))
        raise OutputError(f"{out} holds another run ({changes}). Use its settings, or choose another --out.")
    return earlier


def _follow(steps: Iterator[dict[str, float]], done: int, recipe: Recipe) -> None:
    recent: list[dict[str, float]] = []
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=notices) as progress:
        bar = progress.add_task(recipe.model, total=recipe.steps, completed=done)
        for step, losses in enumerate(steps, done + 1):
            progress.advance(bar)
            recent.append(losses)
            if step % max(recipe.steps // _LINES, 1) == 0:
                means = "  ".join(f"{k} {sum(r[k] for r in recent) / len(recent):.3f}" for k in losses)
                _log.info("step %d/%d  %s", step, recipe.steps, means)
                recent.clear()
