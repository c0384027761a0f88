"""Sets a new model's thresholds and measures it, on the validation patients."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.dataset import Case
from dbt_mass.evaluation.clicks import click_figures
from dbt_mass.evaluation.curves import Ranking
from dbt_mass.evaluation.figures import FALSE_POSITIVE_RATES, Figures
from dbt_mass.evaluation.outcomes import Outcome, judge_cases
from dbt_mass.imaging.segmentation import TIE_BREAK
from dbt_mass.models.calibration import Calibration
from dbt_mass.models.card import Card
from dbt_mass.models.model import Model, load_model
from dbt_mass.models.recipes import changed

FALSE_POSITIVES_A_SCAN = 0.5
UNTUNED = dict.fromkeys(VOTING_SCHEMES, 0.25)  # Stands only if no validation mass is found.
LEAD = 0.01  # in sensitivity, which another scheme needs to take the place of the usual one
INHERITED_SCANS = 20  # A few validation scans say little, so a parent's threshold counts as this many.


def inheriting(card: Card, parent: Card) -> Card:
    """A new card with its parent's scores, which validation then adjusts. Shares and chances do not mix."""
    if parent.calibration and not card.recipe.search.calibrate:
        return msgspec.structs.replace(card, thresholds=UNTUNED if card.recipe.task == "mass" else {})
    return msgspec.structs.replace(
        card, voting=parent.voting, thresholds=parent.thresholds, calibration=parent.calibration
    )


def validated(model: Model, cases: Sequence[Case]) -> Card:
    """The model's card with its calibration, its thresholds, its best voting scheme and its figures."""
    card = model.card
    if card.recipe.task == "click":
        return msgspec.structs.replace(card, figures={"validation": click_figures(cases, model)})
    if card.recipe.task == "regions":
        outcomes = judge_cases(cases, None, model)
    else:
        regions = load_model(task="regions")

        def judged(**changes: Any) -> list[Outcome]:
            return judge_cases(cases, replace(model, card=msgspec.structs.replace(card, **changes)), regions)

        if card.recipe.search.calibrate:
            card = _calibrated(card, judged(thresholds=UNTUNED, calibration={}))
        card = _tuned(card, judged(thresholds=UNTUNED))
        outcomes = judged()
        if card.recipe.cleaning.redraw:
            # The click model does not learn along, so a model that has learned its hospital's outlines draws its own.
            recipe = changed(card.recipe, ["cleaning.redraw=false"])
            own = judged(recipe=recipe)
            if _dice(own, card.voting) > _dice(outcomes, card.voting):
                card, outcomes = msgspec.structs.replace(card, recipe=recipe), own
    figures = Figures(outcomes, card.voting).values()
    return msgspec.structs.replace(card, figures={"validation": {k: round(v, 4) for k, v in figures.items()}})


def choose_threshold(ranking: Ranking, scans: int) -> float | None:
    """Midway between the last hit within the allowance of false positives and the next score down."""
    hits = np.flatnonzero(ranking.right & ((~ranking.right).cumsum() <= FALSE_POSITIVES_A_SCAN * scans))
    if not len(hits):
        return None
    last = ranking.score[hits[-1]]
    return round(float(last + ranking.score[ranking.score < last].max(initial=0)) / 2, 8)


def above_floor(threshold: float, old: Calibration, new: Calibration) -> float:
    """Raised if need be, so that a candidate without a vote needs as high a peak as under the old curve.

    Most candidates have no vote by majority or connectivity, and a curve that rose a little would accept them all.
    """
    before, after = ((1 - TIE_BREAK) * curve(0) for curve in (old, new))
    return max(threshold, after + min(threshold - before, TIE_BREAK))


def _dice(outcomes: Sequence[Outcome], voting: str) -> float:
    return Figures(outcomes, voting).values().get("mass_dice", 0)


def _calibrated(card: Card, outcomes: Sequence[Outcome]) -> Card:
    """Thresholds that were set on raw shares mean nothing afterwards, and go."""
    calibration = {}
    for scheme in VOTING_SCHEMES:
        findings = Figures(outcomes, scheme).findings
        calibration[scheme] = card.calibration.get(scheme, Calibration()).fitted(findings.score, findings.right)
    thresholds = {
        scheme: above_floor(card.thresholds[scheme], old, calibration[scheme])
        for scheme, old in card.calibration.items()
        if scheme in card.thresholds
    }
    return msgspec.structs.replace(card, calibration=calibration, thresholds=thresholds)


def _tuned(card: Card, outcomes: Sequence[Outcome]) -> Card:
    thresholds, merit = {}, {}
    own = len(outcomes) / (len(outcomes) + INHERITED_SCANS)
    for scheme in VOTING_SCHEMES:
        figures = Figures(outcomes, scheme)
        chosen = choose_threshold(figures.findings, len(outcomes))
        inherited = card.thresholds.get(scheme, chosen or UNTUNED[scheme])
        thresholds[scheme] = round(own * (chosen or inherited) + (1 - own) * inherited, 8)
        values = figures.values()
        sensitivity = np.mean([values.get(f"sensitivity_at_{rate}", 0) for rate in FALSE_POSITIVE_RATES])
        merit[scheme] = float(sensitivity) + LEAD * (scheme == card.voting)
    keeps_scheme = card.thresholds and len(outcomes) < INHERITED_SCANS
    voting = card.voting if keeps_scheme else max(merit, key=merit.__getitem__)
    return msgspec.structs.replace(card, thresholds=thresholds, voting=voting)
