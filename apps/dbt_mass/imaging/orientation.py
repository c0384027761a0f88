"""Turning an image and turning it back."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Orientation:
    """First swaps rows and columns if `transposed`, then left and right if `mirrored`."""

    transposed: bool
    mirrored: bool

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        return self._mirror(self._transpose(pixels))

    def undo(self, pixels: np.ndarray) -> np.ndarray:
        return self._transpose(self._mirror(pixels))

    def undo_points(self, points: np.ndarray, width: int) -> np.ndarray:
        """For (x, y) pixels of a turned image that is `width` wide."""
        x, y = points.T
        across = width - 1 - x if self.mirrored else x
        return np.stack([y, across] if self.transposed else [across, y], axis=1)

    def _transpose(self, pixels: np.ndarray) -> np.ndarray:
        return pixels.swapaxes(-1, -2) if self.transposed else pixels

    def _mirror(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[..., ::-1] if self.mirrored else pixels
