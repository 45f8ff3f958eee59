"""What makes a trained network a graph for inference."""

import copy
from itertools import pairwise

import torch
from torch import nn


class StaticGraph(nn.Module):
    """Takes uint8 RGB `images` [1, H, W, 3]. No shape depends on the data, and nothing waits for the host."""

    outputs: tuple[str, ...]


class Exact(nn.Module):
    """A part whose numbers stay FP32, in a bundle's weights and in its FP16 graph."""


def exact_names(network: nn.Module) -> set[str]:
    """The entries of the state dict that must not be rounded."""
    parts = [(name, part) for name, part in network.named_modules() if isinstance(part, Exact)]
    return {f"{name}.{key}" for name, part in parts for key in part.state_dict()}


def for_inference(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A copy in `dtype`. Batch norms are folded first, in FP32, as small variances vanish in FP16."""
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        for (layer_name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, layer_name, nn.utils.fuse_conv_bn_eval(layer, norm))
                # timm's norm holds the activation.
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
            elif isinstance(layer, nn.Linear) and isinstance(norm, nn.BatchNorm1d):
                setattr(parent, layer_name, nn.utils.fuse_linear_bn_eval(layer, norm))
                setattr(parent, norm_name, nn.Identity())
    _cast(network, dtype)
    return network.requires_grad_(False)


def _cast(module: nn.Module, dtype: torch.dtype) -> None:
    if isinstance(module, Exact):
        return
    for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
        if tensor.is_floating_point():
            tensor.data = tensor.data.to(dtype)
    for child in module.children():
        _cast(child, dtype)
