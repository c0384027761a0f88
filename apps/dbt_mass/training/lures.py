"""Hard negatives: the nodes, folds and dense tissue that a model takes for masses."""

from dataclasses import replace

import cv2
import numpy as np

from dbt_mass.models.model import Model
from dbt_mass.training.examples import Example

LEAST_LOGIT = -3.0
CLEARANCE = 25  # pixels from anything labelled
SCATTER = 48  # pixels, so that a lure is not always in the middle of its patch


def with_lures(example: Example, model: Model, share: float, rng: np.random.Generator) -> Example:
    """The example with `share` of its tissue points moved to the model's false alarms, if it has any."""
    image, labels = example.load()
    logits = model.logits(image)[0]
    near = cv2.dilate(labels, np.ones((CLEARANCE, CLEARANCE), np.uint8))[:: model.stride, :: model.stride]
    peaks = (logits == cv2.dilate(logits, np.ones((7, 7), np.uint8))) & (logits > LEAST_LOGIT) & (near == 0)
    if not peaks.any():
        return example
    count = round(share * len(example.tissue))
    lures = rng.choice(np.argwhere(peaks)[:, ::-1], count) * model.stride + rng.integers(-SCATTER, SCATTER, (count, 2))
    return replace(example, tissue=np.concatenate([lures, example.tissue[count:]]))
