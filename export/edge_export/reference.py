"""A bundle's reference: a drawn picture and the FP32 outputs for it, which GPU engines must reproduce."""

import io

import numpy as np
import torch
from torch import Tensor

from edge_export.data.photos import rotation
from edge_export.data.rendered import place, rendered_string
from edge_export.layers.static import StaticGraph
from edge_runtime.engines.engine import Arrays
from edge_runtime.frame import Image, Size

_GROUND = (110, 125, 85)


def named_outputs(graph: StaticGraph, images: Tensor) -> dict[str, Tensor]:
    with torch.inference_mode():
        values = graph(images)
    return dict(zip(graph.outputs, [values] if isinstance(values, Tensor) else values, strict=True))


def outputs_for(graph: StaticGraph, image: Image) -> Arrays:
    return {k: v.numpy() for k, v in named_outputs(graph, torch.from_numpy(image[None].copy())).items()}


def reference_image(size: Size) -> Image:
    """Strings that have lost a cap: one across a strip, or three at angles in anything taller."""
    image = np.full((size[1], size[0], 3), _GROUND, np.uint8)
    sprites = (s for s in map(rendered_string, range(100)) if len(s.gaps) and s.width == s.disc)
    spots = (
        [(0.5, 0.5, 0.0, 0.6)]
        if size[0] > 3 * size[1] or size[1] <= 96
        else [(0.3, 0.3, 0.3, 0.09), (0.75, 0.5, 1.4, 0.06), (0.3, 0.75, -0.2, 0.04)]
    )
    for (x, y, angle, width), sprite in zip(spots, sprites, strict=False):
        linear = rotation(angle) * width * size[1] / sprite.disc
        place(image, sprite, np.c_[linear, np.multiply(size, [x, y]) - linear @ sprite.gaps[0]], 0.5)
    return image


def make_reference(graph: StaticGraph, size: Size) -> bytes:
    image, content = reference_image(size), io.BytesIO()
    np.savez_compressed(content, images=image[None], **outputs_for(graph, image))  # type: ignore[arg-type]
    return content.getvalue()
