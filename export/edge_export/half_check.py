"""How far FP16 is from FP32. CPUs widen the FP16 graph, so only this shows what a GPU would make of it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from edge_export.layers.static import StaticGraph
from edge_export.reference import outputs_for, reference_image
from edge_runtime.bundles.manifest import Manifest, StateManifest
from edge_runtime.canvas import Canvas, WholeCanvas
from edge_runtime.datasets.labels import LabelledPhoto
from edge_runtime.datasets.sets import Labelling, merged
from edge_runtime.engines.check import TOLERANCES, Gap, gap
from edge_runtime.errors import BundleError
from edge_runtime.frame import Image
from edge_runtime.vision.classifier import straighten, stretch
from edge_runtime.vision.tiling import levels

_PHOTOS = 16
_PRODUCTS = ("conv2d", "conv_transpose2d", "linear")
_log = logging.getLogger(__name__)


class _TensorCores(TorchFunctionMode):
    """Sums products in FP32 and rounds the result, as a GPU does. A CPU's own FP16 takes minutes."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if getattr(func, "__name__", "") in _PRODUCTS and args[0].dtype == torch.float16:
            return func(*(a.float() if isinstance(a, Tensor) else a for a in args), **kwargs or {}).half()
        return func(*args, **kwargs or {})


def require_half_is_close(
    full: StaticGraph, half: StaticGraph, manifest: Manifest, validation: Sequence[Labelling]
) -> None:
    images = _real_inputs([photo for photos in merged(validation).values() for photo in photos], manifest)
    found, limit = (
        _worst_gap(full, half, images or [reference_image(manifest.input_size)]),
        TOLERANCES["fp16"],
    )
    shown = f"{len(images)} validation photos" if images else "a drawn picture (--data uses real photos)"
    if not found.within(limit):
        raise BundleError(
            f"FP16 is off FP32 by {found} on {shown}; the limit is {limit}. "
            "The weights are too large for FP16. Train again at a lower --rate."
        )
    _log.info("FP16 is within %s of FP32, on %s.", found, shown)


def _worst_gap(full: StaticGraph, half: StaticGraph, images: Iterable[Image]) -> Gap:
    gaps = []
    for image in images:
        expected = outputs_for(full, image)
        with _TensorCores():
            gaps.append(gap(expected, outputs_for(half, image)))
    return Gap(float(np.max([g.score for g in gaps])), float(np.max([g.box for g in gaps])))


def _real_inputs(photos: Sequence[LabelledPhoto], manifest: Manifest) -> list[Image]:
    """What a run would show the model of a few photos, spread over the list."""
    if isinstance(manifest, StateManifest):
        photos = [photo for photo in photos if photo.strings()]
    chosen = photos[:: max(len(photos) // _PHOTOS, 1)][:_PHOTOS]
    return [_canvas(photo, manifest).window((0, 0), manifest.input_size) for photo in chosen]


def _canvas(photo: LabelledPhoto, manifest: Manifest) -> Canvas:
    picture = photo.read()
    if not isinstance(manifest, StateManifest):
        return WholeCanvas(picture, levels(picture.size, manifest.input_size, ())[0].size)
    string = photo.strings()[0]
    if manifest.crop == "box":
        return stretch(picture, string.box.tolist(), manifest)
    return straighten(picture, string.straight_axis, manifest).canvas
