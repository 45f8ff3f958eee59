"""What turns one depth's features into calibrated probabilities, and says how far to trust them."""

import torch
from torch import Tensor
from torch.nn import functional

from edge_export.layers.static import Exact

SEMANTICS = 64  # dimensions kept by the truncated SVD


class Scn(Exact):
    """A stochastic configuration network. It is built, not descended, so its weights are buffers."""

    mean: Tensor
    gain: Tensor
    hidden: Tensor  # [nodes, features + 1], the bias last
    output: Tensor  # [classes, nodes]; 0 for a node that was not needed

    def __init__(self, features: int, nodes: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("gain", torch.full([features], features**-0.5))
        self.register_buffer("hidden", torch.empty(nodes, features + 1).uniform_(-1, 1))
        self.register_buffer("output", torch.randn(classes, nodes) / nodes)

    def standardised(self, features: Tensor) -> Tensor:
        return (features.float() - self.mean) * self.gain

    def forward(self, features: Tensor) -> Tensor:
        return functional.linear(activations(self.standardised(features), self.hidden).sigmoid(), self.output)


def activations(inputs: Tensor, hidden: Tensor) -> Tensor:
    return functional.linear(inputs, hidden[:, :-1], hidden[:, -1])


class Calibration(Exact):
    """Scores to logits: a least-squares output is no probability."""

    scale: Tensor
    shift: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(1))
        self.register_buffer("shift", torch.zeros(classes))

    def forward(self, scores: Tensor) -> Tensor:
        return scores.float() * self.scale + self.shift


class Semantics(Exact):
    """How much nearer a sample lies to the training samples of its predicted class than to the rest."""

    basis: Tensor  # [features, SEMANTICS]
    means: Tensor  # [classes, SEMANTICS]
    variances: Tensor  # [classes]
    shares: Tensor  # [classes] of the training samples

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("basis", torch.randn(features, SEMANTICS) * features**-0.5)
        self.register_buffer("means", torch.randn(classes, SEMANTICS))
        self.register_buffer("variances", torch.ones(classes))
        self.register_buffer("shares", torch.full([classes], 1 / classes))

    def fit(self, features: Tensor, members: Tensor) -> None:
        """From training features [N, features] and their one-hot classes [N, classes]."""
        directions = torch.linalg.svd(features - features.mean(0), full_matrices=False).Vh[:SEMANTICS]
        self.basis.zero_()[:, : len(directions)] = directions.T
        points, counts = features @ self.basis, members.sum(0).clamp(min=1)
        self.means.copy_(members.T @ points / counts[:, None])
        self.variances.copy_((points - members @ self.means).square().sum(1) @ members / counts)
        self.shares.copy_(counts / counts.sum())

    def forward(self, features: Tensor, probabilities: Tensor) -> Tensor:
        """[B] in 0..1. The mean squared distance to a class is that to its mean, plus its variance."""
        distances = ((features.float() @ self.basis)[:, None] - self.means).square().sum(2) + self.variances
        classes = torch.arange(len(self.shares), device=features.device)
        own = (probabilities.argmax(1, keepdim=True) == classes).float()
        rest = (1 - own) * self.shares
        other = (distances * rest).sum(1) / rest.sum(1)
        return other / ((distances * own).sum(1) + other + 1e-9)


class Feedback(Exact):
    """Answers with the first level whose entropy is low enough, or else with the most trusted one."""

    threshold: Tensor  # bits

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("threshold", torch.tensor([0.9]))

    def forward(self, probabilities: Tensor, trust: Tensor) -> Tensor:
        """From probabilities [B, levels, classes] and trust [B, levels] to [B, classes]."""
        level = torch.arange(trust.shape[1], device=trust.device).float()
        accepted = (trust > 0.5) & (entropy(trust) < self.threshold)
        chosen = torch.where(accepted, 1.0 + trust.shape[1] - level, trust).argmax(1, keepdim=True)
        return (probabilities * (chosen.float() == level).float()[..., None]).sum(1)


def entropy(chance: Tensor) -> Tensor:
    chance = chance.clamp(1e-6, 1 - 1e-6)
    return -(chance * chance.log2() + (1 - chance) * (1 - chance).log2())
