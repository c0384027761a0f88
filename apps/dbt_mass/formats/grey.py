"""From an image as it is stored to one upright channel."""

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


def upright(pixels: np.ndarray, orientation: int | None) -> np.ndarray:
    """As EXIF's and TIFF's orientation, from 1 to 8, says to show it."""
    if orientation not in range(2, 9):
        return pixels
    turned = pixels.swapaxes(0, 1) if orientation in QUARTER_TURNS else pixels
    down, across = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(turned[::down, ::across])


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
