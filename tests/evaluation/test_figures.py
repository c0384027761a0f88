from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbt_mass import Scan, Spacing
from dbt_mass.cohort.case import Case, Mark
from dbt_mass.evaluation.bootstrap import intervals
from dbt_mass.evaluation.curves import Ranking
from dbt_mass.evaluation.matching import dbtex_rule, match
from dbt_mass.evaluation.region_outcome import compare_regions
from dbt_mass.imaging.box import Box
from dbt_mass.training.validation import choose_threshold

RANKING = Ranking.of([[(0.9, True), (0.7, False)], [(0.8, False), (0.7, True)], [(0.2, True)], [(0.3, False)]])


def test_froc_by_hand():
    curve = RANKING.froc(np.ones(4), masses=4, scans=4)
    # The false positive that ties with a hit at 0.7 counts first.
    assert [curve.true_at(rate) for rate in (0, 0.25, 0.5, 0.75)] == [0.25, 0.25, 0.5, 0.75]


def test_the_threshold_stops_after_the_last_hit_within_the_allowance():
    assert choose_threshold(RANKING, scans=4) == pytest.approx((0.7 + 0.3) / 2)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans())))
def test_auc_is_the_chance_that_a_positive_outranks_a_negative(items):
    curve = Ranking.of([items]).roc(np.ones(1))
    pairs = [(a > b) + (a == b) / 2 for a, right in items if right for b, also in items if not also]
    assert (curve.area if curve else None) == (pytest.approx(np.mean(pairs)) if pairs else None)


def test_a_mass_counts_once_and_other_kinds_not_at_all():
    mass, distortion = Mark(Box(0, 0, 10, 10)), Mark(Box(20, 0, 10, 10), is_mass=False)
    findings = [SimpleNamespace(box=Box(x, 2, 4, 4)) for x in (2, 4, 22, 50)]
    assert match(findings, [mass, distortion]) == [(findings[0], mass), (findings[3], None)]


@pytest.mark.parametrize(
    ("side", "shift", "slices_away", "is_hit"),
    [
        (40, 100, 0, True),
        (40, 101, 0, False),
        (300, 212, 0, True),
        (300, 213, 0, False),
        (40, 0, 15, True),
        (40, 0, 16, False),
    ],
)
def test_the_dbtex_rule(side, shift, slices_away, is_hit):
    truth = Box(500, 500, side, side, z=20)
    assert dbtex_rule(slices=60)(truth, truth.moved(shift, 0, slices_away)) is is_hit


def test_the_bootstrap_draws_patients_not_images():
    values = np.repeat(np.arange(20) % 2, 25)
    cases = [Case(Path(f"{n}.png"), patient=str(n // 25)) for n in range(500)]
    low, high = intervals(cases, lambda weights: {"mean": weights @ values / weights.sum()})["mean"]
    # 20 patients give 1.96 * 0.5 / sqrt(20) = 0.22 either way; 500 independent images would give 0.04.
    assert (low, high) == pytest.approx((0.28, 0.72), abs=0.04)
    assert intervals(cases[:25], lambda _: {"mean": 0}) == {}


def test_region_figures_by_hand():
    truth, found = (np.tile(np.repeat([2, 1, 0], widths), (10, 1)) for widths in ((4, 10, 6), (6, 8, 6)))
    figures = compare_regions(Scan.from_array(found, Spacing(0.5, 0.5)), Scan.from_array(truth))
    expected = {
        "pectoral_dice": 0.8,
        "pectoral_jaccard": 4 / 6,
        "pectoral_accuracy": 0.9,
        "pectoral_false_positive_rate": 2 / 16,
        "breast_false_negative_rate": 0.2,
        "background_dice": 1,
        "pectoral_boundary_mean_px": 2,
        "pectoral_boundary_95th_mm": 1,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
