"""A light U-Net over an ImageNet encoder."""

import torch
from torch import nn
from torch.nn import functional

from dbt_mass.networks.encoder import Encoder, convolution, separable


class UNet(nn.Module):
    """Skips are added, and the decoder ends at stride 4: finer levels would cost most of the time."""

    def __init__(self, encoder: Encoder, width: int, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.skips = nn.ModuleList(nn.Conv2d(channels, width, 1) for channels in reversed(encoder.channels))
        self.levels = nn.ModuleList(
            [convolution(width, width, 3), convolution(width, width, 3), separable(width, width)]
        )
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = reversed(self.encoder(image))
        merged, *finer = (skip(feature) for skip, feature in zip(self.skips, features, strict=True))
        for level, skip in zip(self.levels, finer, strict=True):
            merged = level(functional.interpolate(merged, scale_factor=2.0) + skip)
        logits: torch.Tensor = self.head(merged)
        return logits
