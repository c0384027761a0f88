"""Several channels to one."""

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """From (height, width, channels), at any bit depth. Alpha is ignored."""
    return pixels[..., :3] @ LUMA if pixels.shape[-1] >= 3 else pixels[..., 0]


def to_label(pixels: np.ndarray) -> np.ndarray:
    """A mask painted in any colour. On a transparent layer, what is opaque is the mask."""
    has_alpha = pixels.shape[-1] in (2, 4)
    if has_alpha and not pixels[..., -1].all():
        return pixels[..., -1]
    brightest: np.ndarray = (pixels[..., :-1] if has_alpha else pixels).max(axis=-1)
    return brightest
