"""The static graphs of the published models. Thresholds and the last suppression are left to the runtime."""

from collections.abc import Sequence

import torch
from torch import Tensor

from edge_export.layers.boxes import REFINING, decode_axes, decode_boxes
from edge_export.layers.proposals import propose, shortlist
from edge_export.layers.roi_align import GatheredRoiAlign
from edge_export.layers.static import StaticGraph
from edge_export.models.amssd import AmSsd, default_boxes
from edge_export.models.mrmsrn import STRIP_CELLS, STRIP_SIZE, Mrmsrn
from edge_export.models.two_stage import TwoStage
from edge_runtime.frame import Size

_PAIRS = 300  # of a box and a class
_DETECTIONS = ("boxes", "scores", "labels", "axes")


class SsdGraph(StaticGraph):
    outputs = _DETECTIONS
    anchors: Tensor

    def __init__(self, network: AmSsd, size: Size) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("anchors", default_boxes())

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        logits, offsets, axes = (column[0] for column in self.network(images))
        scores, row, label = _best_pairs(logits.softmax(1)[:, :-1])
        boxes = decode_boxes(offsets.index_select(0, row), self.anchors.index_select(0, row), REFINING)
        return boxes, scores, label.int(), decode_axes(axes.index_select(0, row), boxes)


class TwoStageGraph(StaticGraph):
    outputs = _DETECTIONS
    anchors: Tensor

    def __init__(self, network: TwoStage, size: Size) -> None:
        super().__init__()
        self.network, self._size = network, size
        self.pool = GatheredRoiAlign(network.anchors.strides, network.region_cells, size)
        self.register_buffer("anchors", network.anchors(size))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = self.network(images)
        return self.judge(maps, *self.regions(maps))

    def regions(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        logits, offsets = self.network.proposer(maps)
        best = shortlist(logits, self.network.anchors.counts(self._size))
        return propose(best, offsets, self.anchors, self._size, self.network.proposals)

    def judge(self, maps: Sequence[Tensor], regions: Tensor, valid: Tensor) -> tuple[Tensor, ...]:
        judged = self.network.head(self.pool(maps, regions[0]), valid)
        scores, row, label = _best_pairs(judged.logits[0].softmax(1)[:, :-1] * valid[0, :, None].float())
        offsets = judged.offsets.reshape(-1, 4).index_select(0, row * judged.offsets.shape[2] + label)
        boxes = decode_boxes(offsets, regions[0].index_select(0, row), REFINING)
        return boxes, scores, label.int(), decode_axes(judged.axes[0].index_select(0, row), boxes)


class MrmsrnGraph(StaticGraph):
    outputs = ("maps",)

    def __init__(self, network: Mrmsrn, size: Size) -> None:
        super().__init__()
        self.network = network
        # The runtime joins a strip's windows by their cells.
        self._cells = STRIP_CELLS if size == STRIP_SIZE else (1, 1)

    def forward(self, images: Tensor) -> Tensor:
        faults = self.network.probabilities(self.network(images))[0, :-1]
        # The model has no notion of clarity.
        return torch.cat([faults, torch.ones_like(faults[:1])]).view(-1, 1, 1).expand(-1, *self._cells[::-1])


def _best_pairs(scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The highest of scores [rows, classes], with the row and the class of each."""
    best, pair = scores.flatten().topk(min(_PAIRS, scores.numel()))
    row = ((pair.float() + 0.5) / scores.shape[1]).long()  # integer division exports as six operators
    return best, row, pair - row * scores.shape[1]
