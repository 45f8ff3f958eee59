"""Convolution blocks and the feature pyramid built from them."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation


def pointwise(inputs: int, outputs: int) -> nn.Module:
    block: nn.Module = Conv2dNormActivation(inputs, outputs, 1)
    return block


def separable(width: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    depthwise = Conv2dNormActivation(width, width, kernel, stride, groups=width, activation_layer=None)
    return nn.Sequential(depthwise, pointwise(width, width))


class TopDown(nn.Module):
    """Brings maps, finest first, to one width, and gives each the context of the coarser ones."""

    def __init__(self, inputs: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(pointwise(channels, width) for channels in inputs)
        self.mix = nn.ModuleList(separable(width, 3 if level == 0 else 5) for level in range(len(inputs)))

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        outputs: list[Tensor] = []
        for level in reversed(range(len(maps))):
            features = self.lateral[level](maps[level])
            if outputs:
                features = features + functional.interpolate(outputs[0], scale_factor=2.0)
            outputs.insert(0, self.mix[level](features))
        return outputs
