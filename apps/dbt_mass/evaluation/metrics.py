"""The content of `metrics.json`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.evaluation.bootstrap import intervals
from dbt_mass.evaluation.figures import COUNTS, FALSE_POSITIVE_RATES, PIXEL_RATES, Figures
from dbt_mass.evaluation.outcomes import Outcome, by_site

WHY_ABSENT = {
    "no scan has boxes or a mask of masses only": ("masses", "default_false_positives"),
    "no mass is marked": (
        "default_sensitivity",
        "crop_accuracy",
        *(f"sensitivity_at_{r}" for r in FALSE_POSITIVE_RATES),
    ),
    "no scan is normal": ("normal_false_positives",),
    "it needs scans with a mass and normal ones": ("scan_auc",),
    "it needs both hits and false positives among the candidates": ("finding_auc",),
    "no mask outlines a mass": ("mass_dice", "pixel_auc", *(f"pixel_{rate}" for rate in PIXEL_RATES)),
    "no volume has a marked mass": ("dbtex_score",),
    "no scan has a regions mask": ("breast_dice",),
    "no regions mask has a muscle": ("pectoral_dice",),
    "no muscle was both marked and found": ("pectoral_boundary_mean_px",),
    "no regions mask is without a muscle": ("false_pectoral_share",),
}


def metrics(outcomes: Sequence[Outcome], voting: str) -> dict[str, Any]:
    """The figures under `voting` at the top level, then the same for each scheme, and all of that for each site."""
    overall, sites = _by_voting(outcomes, voting), by_site(outcomes)
    return overall | {
        "by_site": {site: _by_voting(own, voting) if len(sites) > 1 else overall for site, own in sites.items()}
    }


def difference(ours: Sequence[Outcome], voting: str, theirs: Sequence[Outcome], their_voting: str) -> dict[str, Any]:
    """Ours minus theirs on the same cases. Each bootstrap sample is the same patients for both."""
    first, second = Figures(ours, voting), Figures(theirs, their_voting)

    def gaps(weights: np.ndarray) -> dict[str, float]:
        mine, other = first.values(weights), second.values(weights)
        return {name: mine[name] - other[name] for name in mine if name in other and name not in COUNTS}

    return {
        "figures": second.values(),
        "difference": gaps(first.ones),
        "intervals": intervals([outcome.case for outcome in ours], gaps),
    }


def _by_voting(outcomes: Sequence[Outcome], voting: str) -> dict[str, Any]:
    if not any(outcome.schemes for outcome in outcomes):
        return _summary(outcomes, voting)
    schemes = {scheme: _summary(outcomes, scheme) for scheme in VOTING_SCHEMES}
    return schemes[voting] | {"by_voting": schemes}


def _summary(outcomes: Sequence[Outcome], voting: str) -> dict[str, Any]:
    figures = Figures(outcomes, voting)
    values = figures.values()
    return values | {
        "intervals": intervals([outcome.case for outcome in outcomes], figures.values),
        "absent": {name: why for why, names in WHY_ABSENT.items() for name in names if name not in values},
    }
