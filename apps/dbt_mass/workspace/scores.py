"""What a model makes of each case, kept so that choosing the next one runs no network."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from dbt_mass.cohort.case import Mark
from dbt_mass.evaluation.matching import centre_inside, match
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass.segmentation.masses import HeatMap

CONSIDERED = 3  # of a scan's best candidates


class Score(msgspec.Struct, frozen=True, array_like=True):
    """`likelihood` is the best candidate's, with the threshold at 0.5. `look` describes the scan in a few numbers.

    `dispute` is how sure the model is, from 0 to 1, of its strongest disagreement with the label.
    """

    likelihood: float
    uncertainty: float
    look: tuple[float, ...]
    dispute: float = 0.0


def score_of(result: Segmentation, heat: HeatMap, marks: Sequence[Mark] | None = None) -> Score:
    chances = [_chance(finding.score, result.threshold) for finding in result.findings[:CONSIDERED]]
    entropy = sum(-p * math.log2(p) - (1 - p) * math.log2(1 - p) for p in chances)
    framing, regions = heat.inputs.framing, result.regions
    tissue = heat.inputs[result.best_slice]
    look = (
        max(chances, default=0),
        len(result.accepted),
        result.findings[0].size.diameter_px / framing.breast_size if result.findings else 0,
        regions.pectoral_voxels / max(regions.breast_voxels, 1),
        framing.full_shape[1] / framing.full_shape[0],
        np.abs(np.diff(tissue)).mean(),
        (tissue > 0.75).mean(),
    )
    dispute = 0.0 if marks is None else _dispute(result, marks)
    return Score(max(chances, default=0), entropy, tuple(map(float, look)), dispute)


def _dispute(result: Segmentation, marks: Sequence[Mark]) -> float:
    matches = [(_chance(f.score, result.threshold), mass) for f, mass in match(result.findings, marks, centre_inside)]
    unmarked = [chance for chance, mass in matches if mass is None]
    found = [chance for chance, mass in matches if mass is not None]
    missed = [1 - chance for chance in found] + [1.0] * (sum(mark.is_mass for mark in marks) - len(found))
    return max(2 * max(unmarked + missed, default=0) - 1, 0)


def _chance(score: float, threshold: float) -> float:
    """Shifts the odds so that the threshold is even."""
    score, threshold = (min(max(value, 1e-4), 1 - 1e-4) for value in (score, threshold))
    return score * (1 - threshold) / (score * (1 - threshold) + threshold * (1 - score))
