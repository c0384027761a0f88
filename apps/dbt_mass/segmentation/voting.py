"""The first paper's four voting schemes (equations 4 to 9).

Each takes a grid of patch probabilities and returns the mass class's share of the tally.
Over 0.5 is the paper's label, and the share gives a ROC curve.
"""

from collections.abc import Callable

import numpy as np

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.imaging.box import Box
from dbt_mass.preprocess.resample import resize

GRID = 7
REACH = 1.5  # Were the grid no wider than the candidate, every patch would vote "mass".


def majority(patches: np.ndarray) -> float:
    return float((patches > 0.5).mean())


def max_probability(patches: np.ndarray) -> float:
    return float(patches.max() / (patches.max() + 1 - patches.min()))


def sum_probability(patches: np.ndarray) -> float:
    return float(patches.mean())


def connectivity(patches: np.ndarray) -> float:
    """Votes weighted by the number of neighbouring pairs, diagonals included, that share the class."""
    mass, other = (_pairs(labels) * int(labels.sum()) for labels in (patches > 0.5, patches <= 0.5))
    return mass / (mass + other) if mass + other else majority(patches)


SCHEMES: dict[str, Callable[[np.ndarray], float]] = dict(
    zip(VOTING_SCHEMES, (majority, max_probability, sum_probability, connectivity), strict=True)
)


def vote(patches: np.ndarray) -> dict[str, float]:
    return {name: scheme(patches) for name, scheme in SCHEMES.items()}


def patch_grid(probability: np.ndarray, box: Box, reach: float = REACH) -> np.ndarray:
    """Mean probabilities of a grid of patches centred on the box. Beyond the array's edge there is no mass."""
    across, down = (round(extent * (reach - 1) / 2) for extent in (box.width, box.height))
    wide = Box(box.x - across, box.y - down, box.width + 2 * across, box.height + 2 * down)
    part = probability[wide.plane]
    window = np.zeros((wide.height, wide.width), np.float32)
    window[max(-wide.y, 0) :, max(-wide.x, 0) :][: part.shape[0], : part.shape[1]] = part
    return resize(window, (GRID, GRID)).clip(0, 1)


def _pairs(labels: np.ndarray) -> int:
    across, down = labels[:, 1:] & labels[:, :-1], labels[1:] & labels[:-1]
    falling, rising = labels[1:, 1:] & labels[:-1, :-1], labels[1:, :-1] & labels[:-1, 1:]
    return int(across.sum() + down.sum() + falling.sum() + rising.sum())
