"""ImageNet encoders from timm."""

import logging
from typing import Any

import timm
import torch
from torch import nn

STRIDES = (4, 8, 16, 32)
GREY, SPREAD = 0.5, 0.2  # of a prepared image


class Encoder(nn.Module):
    """Gives features at strides 4, 8, 16 and 32. With `output_stride` 16 the last stage dilates instead."""

    def __init__(self, name: str, pretrained: bool, output_stride: int = 32, inputs: int = 1) -> None:
        super().__init__()
        logging.getLogger("timm").setLevel(logging.ERROR)  # It warns that the classifier goes unused.
        body: Any = timm.create_model(
            name, pretrained, features_only=True, in_chans=inputs, output_stride=output_stride
        )
        self.body = body
        self.channels: list[int] = body.feature_info.channels()[-len(STRIDES) :]
        if name.startswith("mobilenetv3"):
            # Its last stage only widens the features for a classifier.
            self.channels[-1] = body.blocks[-1][0].conv.in_channels
            body.blocks[-1] = nn.Identity()
        _standardise_input(next(module for module in body.modules() if isinstance(module, nn.Conv2d)))

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        features: list[torch.Tensor] = self.body(image)
        return features[-len(STRIDES) :]

    def freeze_first_stages(self) -> None:
        """Keeps the edge filters up to stride 4 as they are, which saves a third of the time on a CPU."""
        stage = self.body.feature_info.module_name()[-len(STRIDES)].replace(".", "_")
        names = [name.replace(".", "_") for name, _ in self.body.named_parameters()]
        last = max(index for index, name in enumerate(names) if name.startswith(f"{stage}_"))
        for parameter in list(self.body.parameters())[: last + 1]:
            parameter.requires_grad_(False)


@torch.no_grad()
def _standardise_input(first: nn.Conv2d) -> None:
    """ImageNet weights expect pixels around 0. A convolution without a bias has a batch norm that sees to that."""
    if first.bias is not None:
        first.weight /= SPREAD
        first.bias -= GREY * first.weight.sum((1, 2, 3))


def convolution(inputs: int, outputs: int, size: int, dilation: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def separable(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, inputs, 3, dilation, groups=inputs), convolution(inputs, outputs, 1))
