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
from edge_export.defaults import DEFAULTS
from edge_export.design import PAPER_DESIGN, Design
from edge_export.papers import PAPERS
from edge_export.training.keeping import keeping_loss
from edge_export.training.loop import Trainer
from edge_export.training.start import starting_network
from edge_runtime.bundles.bundle import DEFAULT_CLASSIFIER
from edge_runtime.cli.shell import notices
from edge_runtime.datasets.labels import Sets
from edge_runtime.errors import BundleError, DataError, OutputError
from edge_runtime.processor import cores
from edge_runtime.states import FAULTS

_log = logging.getLogger(__name__)
_LINES = 40  # progress lines in a whole run, for logs that cannot show a bar
_IMAGENET = "imagenet"
_FINE_TUNING = 1500, 5e-4  # steps and rate, for the shipped models


@dataclass(frozen=True)
class Request:
    """What a user asked for. The rest comes from the run that is resumed, or else from the model."""

    model: str
    design: Design
    classes: tuple[str, ...]
    steps: int | None
    batch: int | None
    rate: float | None
    seed: int | None
    init: str | None


def train(request: Request, data: Path, out: Path) -> None:
    request = replace(request, design=checked_design(request.model, request.design))
    checkpoint = read_checkpoint(out) if out.exists() else None
    source = None if checkpoint else _source(request)
    sets = training_sets(data)
    recipe = _recipe(request, checkpoint.recipe if checkpoint else _usual(request, source, sets), sets)
    if checkpoint and checkpoint.recipe != recipe:
        stored = msgspec.structs.asdict(checkpoint.recipe)
        changes = ", ".join(f"{k} {v}" for k, v in stored.items() if v != getattr(recipe, k))
        raise OutputError(f"{out} holds another run ({changes}). Use its settings, or choose another --out.")
    kind = model_kind(recipe.model, recipe.design)
    kept = _kept(request, recipe, kind.classes(sets))
    samples = kind.samples(sets, recipe.classes)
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
        loss = keeping_loss(recipe.classes, kept) if kept else kind.loss
        _follow(trainer.run(samples, loss, out, workers), trainer.step, recipe)
        checkpoint = trainer.checkpoint()
    if kind.finish:
        _log.info("Fitting the classifier to the trained features.")
        network.load_state_dict(checkpoint.weights)
        kind.finish(network.to(device), sets, recipe)
        replace(checkpoint, weights=network.state_dict(), unfitted=False).write(out)
    _log.info("Saved %s.", out)


def _source(request: Request) -> Checkpoint | None:
    """The weights to fine-tune: a shipped model's own, unless told otherwise."""
    init = request.init or (request.model if request.model in DEFAULTS else _IMAGENET)
    if init == _IMAGENET:
        return None
    source = find_checkpoint(init)
    if source.recipe.model in DEFAULTS and request.design.light:
        return source  # it lends its backbone
    if source.recipe.model != request.model:
        raise BundleError(f"{init} holds {source.recipe.model}, not {request.model}. Give another --init.")
    if _built(source.recipe.design.overridden(request.design)) != _built(source.recipe.design):
        raise BundleError(
            f"{init} was built with another --backbone, --crop or --without. Leave them out to keep its own."
        )
    return source


def _built(design: Design) -> Design:
    """The choices that the weights depend on."""
    return Design(design.backbone, design.without, crop=design.crop)


def _usual(request: Request, source: Checkpoint | None, sets: Sets) -> Recipe:
    design = _built(source.recipe.design if source else PAPER_DESIGN).overridden(request.design)
    kind = model_kind(request.model, design)
    steps, rate = _FINE_TUNING if source and request.model in DEFAULTS else (kind.steps, kind.rate)
    init = request.model if source else None
    classes = kind.classes(sets)
    if source and request.model == DEFAULT_CLASSIFIER:  # or a string with a forgotten fault would be intact
        classes = tuple(fault for fault in FAULTS if fault in classes + source.recipe.classes)
    return Recipe(request.model, classes, {}, steps, kind.batch, rate, 0, init, design)


def _recipe(request: Request, usual: Recipe, sets: Sets) -> Recipe:
    """What was not asked for is as in `usual`."""
    preset = request.classes == ("paper",) and request.model in PAPERS
    return Recipe(
        request.model,
        PAPERS[request.model].classes if preset else request.classes or usual.classes,
        {name: len(photos) for name, photos in sets.items()},
        request.steps or usual.steps,
        request.batch or usual.batch,
        request.rate or usual.rate,
        usual.seed if request.seed is None else request.seed,
        None if request.init == _IMAGENET else Path(request.init).name if request.init else usual.init,
        usual.design.overridden(request.design),
    )


def _kept(request: Request, recipe: Recipe, found: tuple[str, ...]) -> list[str]:
    """The classes that the data lacks. Only a fine-tuned state model can keep any."""
    missing = [label for label in recipe.classes if label not in found]
    if missing and (request.classes or recipe.model != DEFAULT_CLASSIFIER or not recipe.init):
        raise DataError(
            f"The data has no {', '.join(missing)} for {recipe.model} to learn. "
            f"Label some, or give --classes out of: {', '.join(found) or 'none'}."
        )
    return missing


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
