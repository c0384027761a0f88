"""Batches for a click model: a patch, and the clicks with which a reader would outline one mass in it."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from dbt_mass.evaluation.clicks import correcting_click
from dbt_mass.segmentation.clicks_window import click_map
from dbt_mass.training.patches import PatchSampler


class ClickSampler:
    """The first click is anywhere in the mass. Each further one corrects the network's own answer so far."""

    def __init__(self, patches: PatchSampler, network: nn.Module, corrections: Sequence[float]) -> None:
        self._patches, self._network, self._corrections = patches, network, np.divide(corrections, sum(corrections))

    def __call__(self, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        images, labels = self._patches(rng)
        batch = functional.pad(images, (0, 0, 0, 0, 0, 2))
        inputs, targets = batch.numpy(), labels.numpy()[:, 0]
        for channels, target in zip(inputs, targets, strict=True):
            if len(inside := np.argwhere(target == 1)):
                y, x = rng.choice(inside)
                parts = cv2.connectedComponents((target == 1).astype(np.uint8))[1]
                target[(parts > 0) & (parts != parts[y, x])] = 0  # Other masses were not asked for.
                channels[1] = click_map([(x, y)], len(target))
        for _ in range(rng.choice(len(self._corrections), p=self._corrections)):
            for channels, target, answer in zip(inputs, targets, self._answers(batch), strict=True):
                if click := correcting_click(answer & (target <= 1), target == 1, rng):
                    x, y, adds = click
                    channel = channels[1 if adds else 2]
                    np.maximum(channel, click_map([(x, y)], len(target)), out=channel)
        return batch, labels

    def _answers(self, batch: torch.Tensor) -> np.ndarray:
        device = next(self._network.parameters()).device
        with torch.no_grad():
            logits = self._network.eval()(batch.to(device, memory_format=torch.channels_last))
        self._network.train()
        return (functional.interpolate(logits, batch.shape[-2:], mode="bilinear")[:, 0] > 0).cpu().numpy()
