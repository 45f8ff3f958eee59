"""From stored weights to the static module that is exported."""

import torch

from edge_export.catalog import model_kind
from edge_export.checkpoint import Checkpoint, bundle_checkpoint
from edge_export.layers.static import StaticGraph, for_inference
from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import Manifest
from edge_runtime.frame import Size


def static_graph(checkpoint: Checkpoint, size: Size, dtype: torch.dtype) -> StaticGraph:
    """The network runs in `dtype`; geometry and outputs are FP32. Move it with `.to(device)` only."""
    recipe = checkpoint.recipe
    kind = model_kind(recipe.model, recipe.design)
    network = kind.build(len(recipe.classes), False)
    network.load_state_dict(checkpoint.weights)
    return kind.graph(for_inference(network, dtype), size).eval()


def bundle_graph(bundle: Bundle[Manifest], dtype: torch.dtype) -> StaticGraph:
    """The module that the bundle's ONNX graphs were made from."""
    return static_graph(bundle_checkpoint(bundle), bundle.manifest.input_size, dtype)
