import numpy as np
import pytest

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.evaluation.figures import Figures
from dbt_mass.evaluation.operating_points import ALL_SITES, lines, missed
from dbt_mass.evaluation.outcomes import judge_cases
from dbt_mass.models.model import load_model


def test_each_point_is_what_its_threshold_gives(dataset, monkeypatch):
    monkeypatch.setattr("dbt_mass.evaluation.bootstrap.SAMPLES", 40)
    model = load_model()
    outcomes = judge_cases(read_dataset(dataset)[6:], model, load_model(task="regions"))
    together = [line for line in lines(outcomes, model.card) if line.site == ALL_SITES]
    assert [line.voting for line in together] == list(VOTING_SCHEMES)
    for line in together:
        froc = line.traces["froc"]
        for point in froc.points:
            findings = [pair for outcome in outcomes for pair in outcome.schemes[line.voting].findings]
            false = sum(score >= point.threshold and not hit for score, hit in findings) / len(outcomes)
            true = 1 - sum(missed(outcome, line.voting, point.threshold) for outcome in outcomes) / line.masses
            assert (point.false, point.true) == pytest.approx((false, true), abs=1e-4)
        reported = Figures(outcomes, line.voting).values()["sensitivity_at_1"]
        low, high = next(ends for rate, *ends in froc.band if rate == 1)
        assert low <= max(point.true for point in froc.points if point.false <= 1) == np.round(reported, 4) <= high
