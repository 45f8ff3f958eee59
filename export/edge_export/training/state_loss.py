"""The loss of `compact-state`."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional


def state_loss(network: nn.Module, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return map_losses(network(batch["image"]).float(), batch["target"], batch["weight"])


def map_losses(logits: Tensor, target: Tensor, weight: Tensor) -> dict[str, Tensor]:
    """A string's score is the peak of its map, so peaks are taught as well as single cells."""
    logits, target, weight = logits.flatten(2), target.flatten(2), weight.flatten(2)
    # Labels are sometimes wrong; a soft target keeps the model from learning those by heart.
    errors = (
        functional.binary_cross_entropy_with_logits(logits, target * 0.97 + 0.001, reduction="none") * weight
    )
    faulty, sound = (errors * target)[:, :-1], (errors * (1 - target))[:, :-1]
    on_fault = (target * weight)[:, :-1]
    best = logits[:, :-1].masked_fill(on_fault == 0, -1e4).amax(2)
    found = functional.softplus(-best) * on_fault.amax(2)
    cells = faulty.sum(2) / target[:, :-1].sum(2).clamp(min=1)
    clarity = errors[:, -1].sum(1) / (weight[:, -1] > 0).sum(1).clamp(min=1)
    return {
        "missed": (found + 0.5 * cells).sum(1).mean(),
        "false": (sound.topk(3).values.mean(2) + 3 * sound.mean(2)).sum(1).mean(),
        "clarity": 0.3 * clarity.mean(),
    }
