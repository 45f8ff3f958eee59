"""Static FP16 graphs. Only the network is halved: boxes overflow FP16, and its scores tie."""

import copy
import logging
import warnings
from itertools import pairwise

import onnx
import torch
from torch import Tensor, nn

from edge_export.models.compact import decode, places
from edge_runtime.frame import Size

OPSET = 18  # TensorRT 10's parser misreads some operators of opset 20
_CANDIDATES = 600  # a frame of 40 objects has about 15 boxes for each


class DetectorGraph(nn.Module):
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


class StateGraph(nn.Module):
    outputs = ("maps",)

    def __init__(self, network: nn.Module, size: Size) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.network(images)[0].float().sigmoid()
        return maps


Wrapper = type[DetectorGraph] | type[StateGraph]


def to_onnx(network: nn.Module, wrapper: Wrapper, size: Size, dtype: torch.dtype) -> onnx.ModelProto:
    graph = wrapper(_fold_norms(network).to(dtype), size).eval()
    images = torch.zeros(1, size[1], size[0], 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # about torch's own internals
        program = torch.onnx.export(
            graph,
            (images,),
            input_names=["images"],
            output_names=wrapper.outputs,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter records stack traces, which hold this machine's paths.
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.value_info,
        *model.graph.initializer,
    ):
        del part.metadata_props[:]
    return model


def _fold_norms(network: nn.Module) -> nn.Module:
    """A copy with each batch norm folded into its convolution in FP32; small variances vanish in FP16."""
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        children = list(parent.named_children())
        for (conv_name, conv), (norm_name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(
                    parent, norm_name, getattr(norm, "act", nn.Identity())
                )  # timm's norm holds the activation
    return network
