"""How `mrmsrn` learns: a softmax warm-up, then SCNs and features in turn, then calibration and feedback."""

import copy
import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import default_collate

from edge_export.checkpoint import Recipe
from edge_export.data.crops import Crops
from edge_export.data.windows import Windows
from edge_export.design import Design
from edge_export.layers.readout import Calibration, Scn
from edge_export.models.mrmsrn import Mrmsrn, pooled
from edge_export.training.scn import TOLERANCE, configure
from edge_runtime.datasets.labels import Sets

_ROUNDS = 3  # at most; each takes a fortieth of the warm-up's steps
_TRIALS = 10
_FEWEST_CROPS, _MOST_CROPS = 64, 4000
_WINDOWS = 5  # along a usual string
_log = logging.getLogger(__name__)


class _Known(NamedTuple):
    inputs: Tensor  # images [N, H, W, 3], or features [levels, N, D]
    targets: Tensor  # one-hot [N, classes]


def crops_for(design: Design) -> type[Crops | Windows]:
    return Windows if design.on_strips else Crops


def warm_up_loss(network: nn.Module, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Maps are also taught where the fault is: a hundred faulty strings are easily learnt by heart."""
    assert isinstance(network, Mrmsrn)
    levels = list(zip(network.levels, network.maps(batch["image"]), strict=True))
    logits = torch.stack([level.softmax(pooled(maps)).float() for level, maps in levels], 2)
    heat = torch.cat([level.locate(maps).float() for level, maps in levels], 1).flatten(2)
    near = batch["near"].flatten(1)[:, None]
    missed = functional.softplus(-heat.masked_fill(~near, -1e4).amax(2)) * near.any(2)
    false = functional.softplus(heat.masked_fill(near, -1e4).topk(3).values)
    labels = batch["label"][:, None].expand(-1, logits.shape[2])
    return {
        "state": functional.cross_entropy(logits, labels, label_smoothing=0.05),
        "place": missed.mean() + false.mean(),
    }


def fit_readouts(network: nn.Module, sets: Sets, recipe: Recipe) -> None:
    """Every choice is made on training photos that were held out of the descent."""
    assert isinstance(network, Mrmsrn)
    network.eval()
    count = int(np.clip(recipe.steps * recipe.batch // 8, _FEWEST_CROPS, _MOST_CROPS))
    crops = crops_for(recipe.design)
    taught = _draw(crops(sets, recipe.classes), count, recipe)
    held = _draw(crops(sets, recipe.classes, held_out=True), count // 4, recipe)
    generator = torch.Generator().manual_seed(recipe.seed)
    if scns := [level.scn for level in network.levels if level.scn]:
        taught, held = _alternate(network, scns, taught, held, recipe, generator)
        for index, scn in enumerate(scns):
            _keep_best(scn, _at(taught, index), _at(held, index), generator)
    else:
        taught, held = _describe(network, taught), _describe(network, held)
    for index, level in enumerate(network.levels):
        _calibrate(level.calibration, level.scores(held.inputs[index]).detach(), held.targets)
        if level.semantics:
            level.semantics.fit(*_at(taught, index))
    _choose_threshold(network, held)
    if recipe.design.on_strips:
        _weigh_as_strings(network, held.targets)


def _draw(crops: Crops | Windows, count: int, recipe: Recipe) -> _Known:
    rng = np.random.default_rng([recipe.seed, recipe.steps])
    drawn = default_collate([crops.sample(rng, 1.0) for _ in range(count)])
    return _Known(drawn["image"], functional.one_hot(drawn["label"], len(recipe.classes) + 1).float())


@torch.no_grad()
def _describe(network: Mrmsrn, crops: _Known) -> _Known:
    device = network.feedback.threshold.device
    features = torch.cat([torch.stack(network(part.to(device))) for part in torch.split(crops.inputs, 32)], 1)
    return _Known(features, crops.targets.to(device))


def _at(described: _Known, level: int) -> _Known:
    return _Known(described.inputs[level], described.targets)


def _error(scns: Sequence[Scn], features: Sequence[Tensor] | Tensor, targets: Tensor) -> Tensor:
    pairs = zip(scns, features, strict=True)
    return torch.stack([functional.mse_loss(scn(own), targets) for scn, own in pairs]).mean()


def _alternate(
    network: Mrmsrn,
    scns: Sequence[Scn],
    taught: _Known,
    held: _Known,
    recipe: Recipe,
    generator: torch.Generator,
) -> tuple[_Known, _Known]:
    """Leaves the network at its best round, and gives that round's features."""
    optimiser = torch.optim.SGD([p for p in network.parameters() if p.requires_grad], 1e-3, momentum=0.9)
    lowest = float("inf")
    for turn in range(_ROUNDS + 1):
        seen, unseen = _describe(network, taught), _describe(network, held)
        fits = [configure(scn, *_at(seen, index), generator) for index, scn in enumerate(scns)]
        error = float(_error(scns, *unseen).sqrt())
        _log.info("SCN round %d: held-out RMSE %.3f.", turn + 1, error)
        if turn and error >= lowest:
            break
        lowest, weights, described = error, copy.deepcopy(network.state_dict()), (seen, unseen)
        if turn == _ROUNDS or all(errors and errors[-1] <= TOLERANCE for errors in fits):
            break
        for _ in range(max(recipe.steps // 40, 1)):
            rows = torch.randint(len(taught.inputs), [recipe.batch], generator=generator)
            images, targets = (column[rows].to(seen.inputs.device) for column in taught)
            optimiser.zero_grad()
            _error(scns, network(images), targets).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
    network.load_state_dict(weights)
    return described


def _keep_best(scn: Scn, taught: _Known, held: _Known, generator: torch.Generator) -> None:
    rivals = [scn, *(copy.deepcopy(scn) for _ in range(_TRIALS - 1))]
    for rival in rivals[1:]:
        configure(rival, *taught, generator)
    best = min(rivals, key=lambda rival: float(_error([rival], [held.inputs], held.targets)))
    scn.load_state_dict(best.state_dict())


def _calibrate(calibration: Calibration, scores: Tensor, targets: Tensor) -> None:
    """Platt scaling. Soft targets bound the scale where the held-out crops are separable."""
    log_scale, shift = (scores.new_zeros(count, requires_grad=True) for count in (1, scores.shape[1]))
    optimiser = torch.optim.LBFGS([log_scale, shift], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        error = functional.cross_entropy(scores * log_scale.exp() + shift, targets, label_smoothing=0.02)
        error.backward()  # type: ignore[no-untyped-call]
        return error

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    calibration.scale.copy_(log_scale.detach().exp())
    calibration.shift.copy_(shift.detach())


@torch.no_grad()
def _choose_threshold(network: Mrmsrn, held: _Known) -> None:
    def error(threshold: float) -> float:
        network.feedback.threshold.fill_(threshold)
        return float(functional.mse_loss(network.probabilities(list(held.inputs)), held.targets))

    network.feedback.threshold.fill_(min(np.linspace(1, 0, 21).tolist(), key=error))
    right = network.probabilities(list(held.inputs)).argmax(1) == held.targets.argmax(1)
    _log.info("Held-out accuracy: %.3f.", float(right.float().mean()))


def _weigh_as_strings(network: Mrmsrn, targets: Tensor) -> None:
    """Any one window condemns a string, so even odds for a string are 1 to `_WINDOWS` for a window."""
    sound = targets[:, -1].sum()
    odds = (len(targets) - sound + 1) / (sound + 1)
    for level in network.levels:
        level.calibration.shift[-1] += (odds * _WINDOWS).log()
