"""Colour to grey."""

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """From (height, width, channels), at any bit depth. Alpha is ignored."""
    return pixels[..., :3] @ LUMA if pixels.shape[-1] >= 3 else pixels[..., 0]
