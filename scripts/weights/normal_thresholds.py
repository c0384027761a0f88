"""Sets the shipped thresholds for normal breasts, though every validation image has a mass.

A mass in view quietens the network elsewhere, so false positives are counted once it is erased.
"""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from dbt_mass import segment
from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.dataset import Case
from dbt_mass.formats.reader import read_values
from dbt_mass.models.card import Card
from dbt_mass.models.model import Model
from dbt_mass.parallel import in_parallel
from dbt_mass.training.blending import erased
from dbt_mass.training.validation import FALSE_POSITIVES_A_SCAN


def for_normal_breasts(model: Model, validation: Sequence[Case]) -> Card:
    """The card with those thresholds, and without the validation figures that depend on the former ones."""

    def false_scores(case: Case) -> dict[str, list[float]]:
        """Scores, not votes: most candidates have no vote in some schemes, and only their peaks part them."""
        assert case.mask
        pixels = case.scan().slice().astype(np.float32)
        image, changed = erased(pixels / pixels.max(), read_values(case.mask).slice() > 0)
        result = segment(image, model=model, spacing=case.spacing)
        false = [found for found in result.findings if not changed[int(found.box.centre[1]), int(found.box.centre[0])]]
        result = replace(result, findings=tuple(false))
        return {scheme: [found.score for found in result.decided(scheme).findings] for scheme in VOTING_SCHEMES}

    by_case = list(in_parallel(false_scores, validation))
    allowed = int(FALSE_POSITIVES_A_SCAN * len(validation))
    ranked = {scheme: np.sort(np.concatenate([case[scheme] for case in by_case]))[::-1] for scheme in VOTING_SCHEMES}
    thresholds = {
        scheme: round(float(scores[allowed - 1 : allowed + 1].mean()), 8) for scheme, scores in ranked.items()
    }
    kept = {name: value for name, value in model.card.figures["validation"].items() if "sensitivity_at" in name}
    return msgspec.structs.replace(model.card, thresholds=thresholds, figures={"validation": kept})
