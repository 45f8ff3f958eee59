"""A pretrained mobile backbone that takes pixels as they come from the decoder."""

import timm
import torch
from torch import Tensor, nn

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_WIDTHS = (32, 64, 96, 128)  # channels at strides 4, 8, 16 and 32
_MEAN = (123.675, 116.28, 103.53)
_DEVIATION = 57.6  # ImageNet's three differ by 2%; one number keeps the graph simple


class Pixels(nn.Module):
    """RGB images [B, H, W, 3] in 0..255 to normalised maps [B, 3, H, W]."""

    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(_MEAN).view(1, 3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        # Cast first: TensorRT cannot transpose uint8.
        return (images.to(self.mean.dtype).permute(0, 3, 1, 2) - self.mean) * (1 / _DEVIATION)


class MobileBackbone(nn.Module):
    """RGB images [B, H, W, 3] in 0..255 to feature maps at strides 8, 16 and, with 3 levels, 32."""

    def __init__(self, levels: int, pretrained: bool) -> None:
        super().__init__()
        net = timm.create_model(BACKBONE, pretrained=pretrained)
        blocks = list(net.get_submodule("blocks").children())
        self.stem = nn.Sequential(net.get_submodule("conv_stem"), net.get_submodule("bn1"), blocks[0])
        self.stages = nn.ModuleList(blocks[1 : 1 + levels])
        self.widths = _WIDTHS[1 : 1 + levels]
        self.pixels = Pixels()
        # Edge and colour filters need no retraining, and their large maps are the slowest to train.
        self.stem.requires_grad_(False)

    def train(self, mode: bool = True) -> "MobileBackbone":
        super().train(mode)
        self.stem.eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self.stem(self.pixels(images))
        maps = []
        for stage in self.stages:
            features = stage(features)
            maps.append(features)
        return maps
