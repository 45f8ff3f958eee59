"""Grad-CAM (Selvaraju et al., ICCV 2017): which parts of a photo a two-stage detector's findings rest on."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from torchvision.ops import batched_nms

from edge_export.graphs import bundle_graph
from edge_export.models.paper_graphs import TwoStageGraph
from edge_runtime.bundles.bundle import Bundle
from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.errors import BundleError
from edge_runtime.frame import GREY, Image, Picture

_MOST_FINDINGS = 12  # each takes a backward pass


class GradCam:
    def __init__(self, bundle: Bundle[DetectorManifest]) -> None:
        graph = bundle_graph(bundle, torch.float32)
        if not isinstance(graph, TwoStageGraph):
            raise BundleError(
                f"{bundle.manifest.name} has no second stage. Give a bundle of one of the R-CNNs."
            )
        self._graph, self._manifest = graph, bundle.manifest

    def picture(self, photo: Picture) -> Image:
        """The photo at the model's scale, under its heat and its findings' boxes."""
        view = photo.scaled_by(min(np.divide(self._manifest.input_size, photo.size)))
        heat, boxes = self.heat(view)
        colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_JET)
        drawn = np.asarray(
            cv2.addWeighted(view, 0.6, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 0.4, 0), np.uint8
        )
        for x0, y0, x1, y1 in boxes.astype(int).tolist():
            cv2.rectangle(drawn, (x0, y0), (x1, y1), (255, 255, 255))
        return drawn

    def heat(self, view: Image) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The highest of the findings' maps [H, W] in 0..1, and their boxes. `view` fits the input."""
        width, height = self._manifest.input_size
        images = torch.full((1, height, width, 3), GREY, dtype=torch.uint8)
        images[0, : view.shape[0], : view.shape[1]] = torch.from_numpy(view)
        maps = [level.requires_grad_() for level in self._graph.network(images)]
        boxes, scores, labels, _ = self._graph.judge(maps, *self._graph.regions(maps))
        kept = batched_nms(boxes.detach(), scores.detach(), labels, self._manifest.nms_iou)
        kept = kept[scores[kept] >= self._manifest.confidence][:_MOST_FINDINGS]
        heat = torch.zeros(height, width)
        for score in scores[kept]:
            slopes = torch.autograd.grad(score.log(), maps, retain_graph=True)
            own = torch.zeros(height, width)
            for level, slope in zip(maps, slopes, strict=True):
                weighted = (level.detach() * slope.mean((2, 3), keepdim=True)).sum(1, keepdim=True)
                # Only the cells that the finding reads count, and what they all share is no evidence.
                read = (slope != 0).any(1, keepdim=True)
                weighted = (weighted - (weighted * read).sum() / read.sum().clamp(min=1)).relu() * read
                own += functional.interpolate(weighted, (height, width), mode="bilinear")[0, 0]
            heat = heat.maximum(own / own.max().clamp(min=1e-30))
        return heat[: view.shape[0], : view.shape[1]].numpy(), boxes[kept].detach().numpy()
