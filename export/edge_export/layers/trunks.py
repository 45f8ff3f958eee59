"""The backbones of the published models, cut into stages."""

from collections.abc import Callable, Sequence

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_export.design import FROZEN, LIGHT
from edge_export.layers.backbone import BACKBONE, MobileBackbone, Pixels
from edge_export.layers.pyramid import pointwise, separable

WEIGHTS = {
    LIGHT: BACKBONE,
    FROZEN: BACKBONE,
    "vgg16": "vgg16.tv_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnet101": "resnet101.a1_in1k",
}


class FixedNorms(nn.Sequential):
    """Keeps ImageNet's batch statistics: a detector's batches are too small to estimate new ones."""

    def train(self, mode: bool = True) -> "FixedNorms":
        return super().train(False)


class Trunk(nn.Module):
    """RGB images [B, H, W, 3] in 0..255 to one map per stage, from stride 4 down."""

    def __init__(self, stem: nn.Module, stages: Sequence[nn.Module], widths: Sequence[int]) -> None:
        super().__init__()
        self.pixels, self.stem, self.stages, self.widths = Pixels(), stem, nn.ModuleList(stages), list(widths)
        # As loaded, whatever is later put round them; a list keeps them out of the state dict.
        self._loaded = [stem, *stages]

    def borrow(self, backbone: MobileBackbone) -> None:
        """Copies a shipped model's backbone into the light one, whose layers come in the same order."""
        own = (tensor for part in self._loaded for tensor in part.state_dict().values())
        for tensor, value in zip(own, backbone.state_dict().values(), strict=False):
            tensor.copy_(value)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(self.pixels(images))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def pop(self) -> tuple[nn.Module, int]:
        """Takes off the last stage, and gives it with its width."""
        return self.stages.pop(-1), self.widths.pop()

    def follow_stages(self, count: int, layer: Callable[[int], nn.Module]) -> None:
        """Puts a layer, made from the stage's width, after each of the first stages."""
        for index in range(count):
            self.stages[index] = nn.Sequential(self.stages[index], layer(self.widths[index]))


def load_trunk(name: str, pretrained: bool) -> Trunk:
    """VGG16 ends at stride 16, the others at 32. The first layers are frozen, as is usual for detectors."""
    parts = dict(timm.create_model(WEIGHTS[name], pretrained=pretrained).named_children())
    stages: list[nn.Module]
    if name == "vgg16":
        layers = list(parts["features"].children())
        stem, widths = layers[:10], [256, 512, 512]
        stages = [nn.Sequential(*layers[start:end]) for start, end in ((10, 16), (16, 23), (23, 30))]
    elif name in (LIGHT, FROZEN):
        blocks = list(parts["blocks"].children())
        stem, widths = [parts["conv_stem"], parts["bn1"], blocks[0]], [32, 64, 96, 128]
        stages = [nn.Identity(), *blocks[1:4]]
        if name == FROZEN:
            stages = [FixedNorms(stage).requires_grad_(False) for stage in stages]
    else:
        stem = [parts[part] for part in ("conv1", "bn1", "act1", "maxpool", "layer1")]
        stages = [nn.Identity(), *(FixedNorms(parts[f"layer{index}"]) for index in (2, 3, 4))]
        widths = [256, 512, 1024, 2048]
    return Trunk(FixedNorms(*stem).requires_grad_(False), stages, widths)


class LastMap(nn.Module):
    """The one map of a plain Faster R-CNN."""

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [maps[-1]]


class MergedMap(nn.Module):
    """The same for the light backbone, most of whose weights lie beyond stride 16."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.merge = nn.Sequential(pointwise(sum(widths[-2:]), width), separable(width))

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [self.merge(torch.cat([maps[-2], functional.interpolate(maps[-1], scale_factor=2.0)], 1))]


class Residual(nn.Module):
    def __init__(self, main: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.main, self.shortcut = main, shortcut

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.main(features) + self.shortcut(features))
