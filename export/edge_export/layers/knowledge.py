"""Reasoning over proposals, linked by what the training labels say about their likely classes."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_export.layers.static import Exact

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # about its own use of torch.jit
    from torch_geometric.nn import DenseGATConv, DenseGCNConv

_HEADS = 3
_LINKED = 0.1
_SLOPE = 0.2


class _Relation(Exact):
    """Takes descriptors [B, R, D] and class beliefs [B, R, classes], which are 0 for padding."""

    matrix: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(classes))

    def edges(self, beliefs: Tensor) -> Tensor:
        """[B, R, R]: the matrix's expected entry for each pair, and 1 from every node to itself."""
        node = torch.arange(beliefs.shape[1], device=beliefs.device)
        return (beliefs @ self.matrix @ beliefs.mT).masked_fill(node[:, None] == node, 1.0)


class CoOccurrence(_Relation):
    """Graph attention among the proposals whose classes tend to appear together."""

    def __init__(self, classes: int, inputs: int, width: int) -> None:
        super().__init__(classes)
        self.outputs = _HEADS * (width // 2)
        self.project = nn.Linear(inputs, width)
        self.attend = DenseGATConv(width, width // 2, _HEADS, negative_slope=_SLOPE)

    def forward(self, descriptors: Tensor, beliefs: Tensor) -> Tensor:
        linked = (self.edges(beliefs) > _LINKED).float()
        mixed = self.attend(self.project(descriptors.float()), linked, add_loop=False)
        return functional.leaky_relu(mixed, _SLOPE).to(descriptors.dtype)


class Overlap(_Relation):
    """Graph convolution among the proposals whose classes tend to overlap."""

    def __init__(self, classes: int, inputs: int, width: int) -> None:
        super().__init__(classes)
        self.first, self.second = DenseGCNConv(inputs, width), DenseGCNConv(width, width)
        self.fuse = nn.Linear(2 * width, width)

    def forward(self, descriptors: Tensor, beliefs: Tensor) -> Tensor:
        edges = self.edges(beliefs)
        first = self.first(descriptors.float(), edges, add_loop=False).relu()
        second = self.second(first, edges, add_loop=False).relu()
        fused: Tensor = self.fuse(torch.cat([first, second], -1))
        return fused.to(descriptors.dtype)
