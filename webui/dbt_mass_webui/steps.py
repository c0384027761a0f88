"""One slice after each of the papers' preprocessing steps."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from dbt_mass.formats.overlay import encode
from dbt_mass.models.inputs import Inputs
from dbt_mass.models.recipe import Preprocess

PLAIN = Preprocess(tone="stretch")
PAPERS = {
    ("The breast", "Cropped, with the chest wall on the left."): PLAIN,
    ("Top-hat", "Lai et al.: keeps what is brighter than its surroundings."): replace(PLAIN, top_hat=True),
    ("Constraint matrix", "Lai et al.: the top-hat, faded away from likely centres."): replace(
        PLAIN, top_hat=True, constraint=True
    ),
    ("Median and CLAHE", "Zhou et al.: evens out contrast, to find the regions."): replace(
        PLAIN, median=True, clahe=True
    ),
}


class Step(NamedTuple):
    title: str
    meaning: str
    jpeg: bytes


def steps(own: Inputs, z: int) -> list[Step]:
    """`own` is what the model in use is given; it comes last."""
    inputs = {caption: Inputs(own.framing, settings) for caption, settings in PAPERS.items()}
    inputs["This model's input", "What the network in use was given."] = own
    return [
        Step(*caption, encode((prepared[z].clip(0, 1) * 255).astype(np.uint8), ".jpg"))
        for caption, prepared in inputs.items()
    ]
