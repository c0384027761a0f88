"""DeepLab v3+ (Chen et al. 2018), the network of the second paper."""

import torch
from torch import nn
from torch.nn import functional

from dbt_mass.networks.encoder import Encoder, convolution, separable


class DeepLab(nn.Module):
    """Atrous spatial pyramid pooling at stride 16, joined with the encoder's stride 4 features."""

    def __init__(self, encoder: Encoder, width: int, classes: int, rates: tuple[int, ...]) -> None:
        super().__init__()
        self.encoder = encoder
        fine, deep = encoder.channels[0], encoder.channels[-1]
        detail = min(48, width // 2)
        self.pyramid = nn.ModuleList([convolution(deep, width, 1), *(separable(deep, width, rate) for rate in rates)])
        self.pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(deep, width, 1), nn.ReLU())
        self.project = convolution(width * (len(rates) + 2), width, 1)
        self.detail = convolution(fine, detail, 1)
        self.refine = nn.Sequential(separable(width + detail, width), separable(width, width))
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        fine, *_, deep = self.encoder(image)
        branches = [branch(deep) for branch in self.pyramid]
        context = self.project(torch.cat([*branches, self.pooled(deep).expand_as(branches[0])], dim=1))
        context = functional.interpolate(context, scale_factor=4.0, mode="bilinear")
        logits: torch.Tensor = self.head(self.refine(torch.cat([context, self.detail(fine)], dim=1)))
        return logits
