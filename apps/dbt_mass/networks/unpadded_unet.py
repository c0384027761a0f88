"""The first paper's network: Ronneberger's U-Net, with 23 unpadded convolutions."""

import torch
from torch import nn
from torch.nn import functional

SKIP_CROPS = (4, 16, 40, 88)  # what each side of a skip has lost by the time it is joined, deepest first
SPARE = 2  # The convolutions consume 92 pixels a side; dropping two more makes outputs a multiple of 16.


class UnpaddedUNet(nn.Module):
    """The input is 188 pixels wider and higher than the output. The paper's `width` is 64."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(5)]
        self.down = nn.ModuleList(map(_two_convolutions, [1, *widths], widths, strict=False))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * channels, channels, 2, stride=2) for channels in widths[3::-1])
        self.merge = nn.ModuleList(_two_convolutions(2 * channels, channels) for channels in widths[3::-1])
        self.head = nn.Conv2d(width, classes, 1)
        for name, parameter in self.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_normal_)(parameter)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for level in self.down:
            skips.append(level(functional.max_pool2d(skips[-1], 2) if skips else image))
        features = skips.pop()
        for up, merge, crop in zip(self.up, self.merge, SKIP_CROPS, strict=True):
            features = merge(torch.cat([skips.pop()[:, :, crop:-crop, crop:-crop], up(features)], dim=1))
        logits: torch.Tensor = self.head(features)[:, :, SPARE:-SPARE, SPARE:-SPARE]
        return logits


def _two_convolutions(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3), nn.ReLU(inplace=True), nn.Conv2d(outputs, outputs, 3), nn.ReLU(inplace=True)
    )
