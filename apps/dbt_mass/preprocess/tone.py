"""Grey levels made alike across film, digital images and tomosynthesis, whatever their bit depth.

Each function measures one reference slice and returns the filter for every slice of that scan,
so that the blurred ends of a volume are not amplified. Filters give values from 0 to 1.
"""

from collections.abc import Callable

import numpy as np

from dbt_mass.preprocess.breast import core_of
from dbt_mass.preprocess.resample import blur, resize, scaled

Filter = Callable[[np.ndarray], np.ndarray]

BACKGROUND_SIGMA = 32  # pixels, about 12 mm
COARSE = 8  # The background is smooth enough to be computed this much smaller.
TINY = 1e-12


def stretching(reference: np.ndarray, breast: np.ndarray) -> Filter:
    """A straight line from air to the brightest tissue."""
    sparse = reference[::2, ::2]
    low = float(np.percentile(sparse, 1))
    high = float(np.percentile(sparse[resize(breast, sparse.shape) > 0], 99.8))
    return lambda image: np.clip((image - low) / max(high - low, TINY), 0, 1)


def flattening(reference: np.ndarray, breast: np.ndarray) -> Filter:
    """Contrast against the surrounding tissue, in units of the breast's own texture.

    Tomosynthesis has lost the slow change with thickness that dominates a film. Removing it from
    both lets a network that learned from mammograms read slices.
    """
    coarse = scaled(reference.shape, 1 / COARSE)
    weight = resize(breast, coarse)
    support = blur(weight, BACKGROUND_SIGMA / COARSE) + 1e-3

    def contrast(image: np.ndarray) -> np.ndarray:
        small = resize(image, coarse)
        mean = float(np.average(small, weights=weight))
        background = blur((small - mean) * weight, BACKGROUND_SIGMA / COARSE) / support + mean
        return image - resize(background, image.shape)

    detail = contrast(reference)[::2, ::2]
    inside = resize(core_of(breast), detail.shape) > 0
    unit = max(5 * float(np.abs(detail[inside]).mean()), TINY)
    return lambda image: 0.5 + 0.5 * np.tanh(contrast(image) / unit)
