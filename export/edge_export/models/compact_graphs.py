"""The static graphs of the default models. Boxes overflow FP16 and its scores tie, so both are FP32."""

from torch import Tensor, nn

from edge_export.layers.static import StaticGraph
from edge_export.models.compact import decode, places
from edge_runtime.frame import Size

_CANDIDATES = 600  # a frame of 40 objects has about 15 boxes for each


class DetectorGraph(StaticGraph):
    outputs = ("boxes", "scores", "labels", "axes")
    at: Tensor

    def __init__(self, network: nn.Module, size: Size) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("at", places(size[1], size[0]))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        raw = self.network(images)[0].float().T
        logits, labels = decode(raw, self.at).logits.max(1)
        logits, best = logits.topk(min(_CANDIDATES, len(logits)))
        found = decode(raw.index_select(0, best), self.at.index_select(0, best))
        return found.boxes, logits.sigmoid(), labels.index_select(0, best).int(), found.axes


class StateGraph(StaticGraph):
    outputs = ("maps",)

    def __init__(self, network: nn.Module, size: Size) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.network(images)[0].float().sigmoid()
        return maps
