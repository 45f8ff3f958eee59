"""`compact-state`: heat maps of faults along a straightened string."""

from torch import Tensor, nn

from edge_export.layers.backbone import MobileBackbone
from edge_export.layers.pyramid import TopDown, separable

STRIDE = 8
_WIDTH = 64


class CompactState(nn.Module):
    """RGB strips [B, H, W, 3] to logits [B, faults + 1, H / 8, W / 8].

    The last map says where a string shows clearly enough to be judged.
    """

    def __init__(self, faults: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = MobileBackbone(2, pretrained)
        self.pyramid = TopDown(self.backbone.widths, _WIDTH)
        output = nn.Conv2d(_WIDTH, faults + 1, 1)
        nn.init.constant_(output.get_parameter("bias"), -3.0)
        self.head = nn.Sequential(separable(_WIDTH, 5), nn.Dropout2d(0.1), output)

    def forward(self, strips: Tensor) -> Tensor:
        logits: Tensor = self.head(self.pyramid(self.backbone(strips))[0])
        return logits
