"""The second stage of a Faster R-CNN."""

from typing import NamedTuple

from torch import Tensor, nn

from edge_export.layers.proposals import gaussian_start


class Judged(NamedTuple):
    """What a head makes of pooled regions [B x R, C, 7, 7], in FP32. The background is the last class."""

    logits: Tensor  # [B, R, classes + 1]
    offsets: Tensor  # [B, R, classes + 1, 4]
    axes: Tensor  # [B, R, 3]
    descriptors: Tensor  # [B, R, D] what the classifier saw
    guesses: Tensor | None  # [B, R, classes + 1] the logits that a knowledge graph was built from


class Predictor(nn.Module):
    def __init__(self, naming: int, placing: int, classes: int) -> None:
        super().__init__()
        self.logits = nn.Linear(naming, classes + 1)
        self.offsets, self.axes = nn.Linear(placing, 4 * (classes + 1)), nn.Linear(placing, 3)
        gaussian_start(self, 0.01)
        gaussian_start(self.offsets, 0.001)

    def forward(self, naming: Tensor, placing: Tensor, guesses: Tensor | None = None) -> Judged:
        offsets = self.offsets(placing).float().unflatten(-1, (-1, 4))
        return Judged(
            self.logits(naming).float(), offsets, self.axes(placing).float(), naming.float(), guesses
        )


def two_layers(inputs: int, hidden: int, normalised: bool) -> nn.Module:
    """Over rows [N, inputs]. Under AdamW, most units die early unless they are normalised."""
    layers: list[nn.Module] = []
    for width in (inputs, hidden):
        layers += [
            nn.Linear(width, hidden),
            nn.BatchNorm1d(hidden) if normalised else nn.Identity(),
            nn.ReLU(),
        ]
    return nn.Sequential(*layers)


class FlatHead(nn.Module):
    """Two fully connected layers over each flattened region."""

    def __init__(self, inputs: int, hidden: int, classes: int, normalised: bool) -> None:
        super().__init__()
        self.layers, self.predictor = (
            two_layers(inputs, hidden, normalised),
            Predictor(hidden, hidden, classes),
        )

    def forward(self, pooled: Tensor, valid: Tensor) -> Judged:
        described = self.layers(pooled.flatten(1)).unflatten(0, valid.shape)
        judged: Judged = self.predictor(described, described)
        return judged
