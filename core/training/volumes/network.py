"""A U-Net on the first three stages of ResNet-18, which sees a slice between its neighbours."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.processing.head_frame import NEIGHBOURS, TISSUE_LEVEL

STARTING_POINT = "resnet18.a1_in1k"
LICENCE = "Apache-2.0"


def _block(before: int, after: int, side: int) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, side, padding=side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(True))


class SliceNet(nn.Module):
    """Grey levels (batch, neighbours, rows, columns) to the middle slice's logits (batch, rows, columns)."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk: Any = timm.create_model(
            STARTING_POINT, pretrained, in_chans=len(NEIGHBOURS), features_only=True, out_indices=(0, 1, 2, 3)
        )
        if pretrained:  # the photographic filters start on the middle slice, and lightly on the others
            stem = self.trunk.conv1.weight.data
            grey = stem[:, :3].sum(1, keepdim=True) * len(NEIGHBOURS) / 3
            stem.copy_(grey * torch.tensor([0.1 if offset else 0.6 for offset in NEIGHBOURS]).view(-1, 1, 1))
        self.skips = nn.ModuleList(_block(*pair, 1) for pair in ((256, 64), (128, 64), (64, 32), (64, 16)))
        self.decoder = nn.ModuleList(_block(*pair, 3) for pair in ((64, 64), (64, 32), (32, 16), (16, 16)))
        self.head = nn.Conv2d(16, 4, 3, padding=1)
        nn.init.constant_(self.head.get_parameter("bias"), -4)  # few pixels are tumour

    def forward(self, slices: Tensor) -> Tensor:
        """The logits."""
        *stages, deepest = self.trunk(slices * (2 / TISSUE_LEVEL) - 1.5)
        features = self.decoder[0](self.skips[0](deepest))
        for level, stage in enumerate(reversed(stages), 1):
            larger = functional.interpolate(features, scale_factor=2.0)
            features = self.decoder[level](larger + self.skips[level](stage))
        return functional.pixel_shuffle(self.head(features), 2)[:, 0]


class Shipped(nn.Module):
    """The network as the product calls it: an 8-bit picture with a channel for each neighbour, to scores."""

    def __init__(self, network: SliceNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        """The scores."""
        return {"scores": self.network(picture.permute(0, 3, 1, 2).float()).sigmoid()}
