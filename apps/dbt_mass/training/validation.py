"""Sets a new model's thresholds and measures it, on the validation patients."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.dataset import Case
from dbt_mass.evaluation.clicks import click_figures
from dbt_mass.evaluation.curves import Ranking
from dbt_mass.evaluation.figures import FALSE_POSITIVE_RATES, Figures
from dbt_mass.evaluation.outcomes import Outcome, judge_cases
from dbt_mass.models.card import Card
from dbt_mass.models.model import Model, load_model

FALSE_POSITIVES_A_SCAN = 0.5
UNTUNED = dict.fromkeys(VOTING_SCHEMES, 0.25)  # Stands only if no validation mass is found.


def validated(model: Model, cases: Sequence[Case]) -> Card:
    """The model's card with its thresholds, its best voting scheme and its figures."""
    card = model.card
    if card.recipe.task == "click":
        return msgspec.structs.replace(card, figures={"validation": click_figures(cases, model)})
    if card.recipe.task == "regions":
        outcomes = judge_cases(cases, None, model)
    else:
        regions = load_model(task="regions")
        card = msgspec.structs.replace(card, thresholds=UNTUNED)
        card = _tuned(card, judge_cases(cases, replace(model, card=card), regions))
        outcomes = judge_cases(cases, replace(model, card=card), regions)
    figures = Figures(outcomes, card.voting).values()
    return msgspec.structs.replace(card, figures={"validation": {k: round(v, 4) for k, v in figures.items()}})


def choose_threshold(ranking: Ranking, scans: int) -> float | None:
    """Midway between the last hit within the allowance of false positives and the next score down."""
    hits = np.flatnonzero(ranking.right & ((~ranking.right).cumsum() <= FALSE_POSITIVES_A_SCAN * scans))
    if not len(hits):
        return None
    last = ranking.score[hits[-1]]
    return round(float(last + ranking.score[ranking.score < last].max(initial=0)) / 2, 8)


def _tuned(card: Card, outcomes: Sequence[Outcome]) -> Card:
    thresholds, merit = {}, {}
    for scheme in VOTING_SCHEMES:
        figures = Figures(outcomes, scheme)
        thresholds[scheme] = choose_threshold(figures.findings, len(outcomes)) or UNTUNED[scheme]
        values = figures.values()
        merit[scheme] = sum(values.get(f"sensitivity_at_{rate}", 0) for rate in FALSE_POSITIVE_RATES)
    return msgspec.structs.replace(card, thresholds=thresholds, voting=max(merit, key=merit.__getitem__))
