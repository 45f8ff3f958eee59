"""Builds a stochastic configuration network node by node: SC-III of Wang and Li (2017)."""

import torch
from torch import Tensor

from edge_export.layers.readout import Scn, activations

TOLERANCE = 0.01
_SCOPES = (0.5, 1.0, 5.0, 10.0, 30.0, 50.0, 100.0)  # lambda
_CONTRACTIONS = (0.9, 0.99, 0.999, 0.9999, 0.99999, 0.999999)  # r
_CANDIDATES = 100
_SAMPLES_PER_NODE = 8  # with fewer, least squares learns the samples by heart


def configure(scn: Scn, features: Tensor, targets: Tensor, generator: torch.Generator) -> list[float]:
    """Fits `scn` to features [N, D] and one-hot targets [N, classes]. Gives the RMSE after each node."""
    spread = features.std(0)
    scn.mean.copy_(features.mean(0))
    # The floor keeps a feature that hardly ever fires from being blown up.
    scn.gain.copy_(1 / (spread.clamp(min=0.1 * float(spread.mean()) + 1e-9) * features.shape[1] ** 0.5))
    scn.hidden.zero_()
    scn.output.zero_()
    inputs, residual = scn.standardised(features), targets.double()
    limit = min(len(scn.hidden), max(len(inputs) // _SAMPLES_PER_NODE, 1))
    responses, basis = (residual.new_zeros(limit, len(inputs)) for _ in range(2))
    errors: list[float] = []
    for node in range(limit):
        weights = _admissible(inputs, residual, node + 1, generator)
        if weights is None:
            break
        scn.hidden[node] = weights
        responses[node] = novel = activations(inputs, weights[None])[:, 0].double().sigmoid()
        # Refitting every output weight leaves the part of the targets outside the span of the responses.
        for _ in range(2):  # one pass of Gram-Schmidt loses orthogonality
            novel = novel - basis[:node] @ novel @ basis[:node]
        basis[node] = novel / novel.norm()
        residual = residual - torch.outer(basis[node], basis[node] @ residual)
        errors.append(float(residual.square().mean().sqrt()))
        if errors[-1] <= TOLERANCE:
            break
    scn.output[:, : len(errors)] = (torch.linalg.pinv(responses[: len(errors)].T) @ targets.double()).T
    return errors


def _admissible(inputs: Tensor, residual: Tensor, node: int, generator: torch.Generator) -> Tensor | None:
    """The best random node, at the lowest r and then the lowest lambda that pass the supervisory inequality.

    One draw is scaled to every lambda, which saves all but one of the large products.
    """
    drawn = (torch.rand(_CANDIDATES, inputs.shape[1] + 1, generator=generator) * 2 - 1).to(inputs.device)
    unit, errors = activations(inputs, drawn), residual.float().T
    responses = ((scope * unit).sigmoid() for scope in _SCOPES)
    gains = torch.stack([(errors @ h).square() / h.square().sum(0).clamp(min=1e-12) for h in responses]).cpu()
    energy = errors.square().sum(1, keepdim=True).cpu()
    for r in _CONTRACTIONS:
        margins = gains - (1 - r - (1 - r) / (node + 1)) * energy  # xi [lambda, classes, candidates]
        for scope, margin in zip(_SCOPES, margins, strict=True):
            passed = (margin >= 0).all(0)
            if passed.any():
                return scope * drawn[int(margin.sum(0).masked_fill(~passed, -1).argmax())]
    return None
