"""The paper's Table 1 gives each image one label. A whole breast is always "no mass", so crops stand in."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dbt_mass.cohort.case import Mark
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.segmentation import BREAST, Regions
from dbt_mass.segmentation.masses import HeatMap
from dbt_mass.segmentation.voting import patch_grid, vote

TRIES = 50


class Crop(NamedTuple):
    is_mass: bool
    votes: Mapping[str, float]


def vote_on_crops(heat: HeatMap, regions: Regions, marks: Sequence[Mark]) -> tuple[Crop, ...]:
    """Each mass's box, paired with a box of that size on unmarked breast of the same slice."""
    crops: list[Crop] = []
    for box in (mark.box for mark in marks if mark.is_mass):
        z = box.middle_slice(regions.labels.depth)
        if other := _unmarked_twin(box, regions.labels.slice(z) == BREAST, marks):
            probability = heat.slice(z)
            for crop in (box, other):
                crops.append(Crop(crop is box, vote(patch_grid(probability, crop, reach=1))))
    return tuple(crops)


def _unmarked_twin(box: Box, breast: np.ndarray, marks: Sequence[Mark]) -> Box | None:
    marked = np.zeros(breast.shape, bool)
    for mark in marks:
        marked[mark.box.plane] = True
    places = np.flatnonzero(breast)
    rng = np.random.default_rng((box.width, box.height))
    for place in rng.choice(places, TRIES).tolist() if len(places) else ():
        y, x = divmod(place, breast.shape[1])
        twin = Box(x - box.width // 2, y - box.height // 2, box.width, box.height)
        if not marked[twin.plane].any():
            return twin
    return None
