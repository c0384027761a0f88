import json
import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from dbt_mass import load_model, segment
from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.imaging.segmentation import TIE_BREAK
from dbt_mass.models.calibration import Calibration
from dbt_mass.models.model import SHIPPED
from dbt_mass.models.recipes import load_recipe
from dbt_mass.training.validation import UNTUNED, above_floor, inheriting, validated


def test_the_fit_finds_the_chances_that_made_the_hits():
    rng, truth = np.random.default_rng(0), Calibration(14, -5)
    shares = rng.uniform(0, 0.5, 4000)
    fitted = Calibration().fitted(shares, rng.random(4000) < [*map(truth, shares)])
    for share in (0.05, 0.25, 0.45):
        assert fitted(share) == pytest.approx(truth(share), abs=0.03)


@pytest.mark.parametrize("hits", [[], [True, True], [False, False], [True, False], [False, True]])
def test_a_few_findings_keep_the_order_and_make_no_step(hits):
    fitted = Calibration().fitted(np.array([0.1, 0.5][: len(hits)]), np.array(hits, bool))
    assert 0.005 < fitted(0) < fitted(0.25) < fitted(0.5) < 0.95


def test_a_child_takes_its_parents_scale_whole_or_not_at_all():
    parent = load_model().card
    fresh = msgspec.structs.replace(parent, thresholds={}, calibration={})
    child = inheriting(fresh, parent)
    assert child.calibration
    assert (child.calibration, child.thresholds) == (parent.calibration, parent.thresholds)
    raw = inheriting(msgspec.structs.replace(fresh, recipe=load_recipe("default", ["search.calibrate=false"])), parent)
    assert (raw.calibration, raw.thresholds) == ({}, UNTUNED)


def test_a_card_of_format_1_opens_and_keeps_its_raw_shares(flat, tmp_path):
    folder = shutil.copytree(SHIPPED / "mass-default", tmp_path / "model")
    card = json.loads((folder / "card.json").read_text())
    del card["calibration"], card["recipe"]["search"]
    (folder / "card.json").write_text(json.dumps(card | {"format": 1}))
    votes = segment(flat.scan, model=folder).findings[0].votes
    assert votes["majority"] * 49 == pytest.approx(round(votes["majority"] * 49))
    assert votes["max-probability"] == pytest.approx(0.5, abs=0.02)


def test_sure_masses_that_crowd_at_the_top_score_as_sure():
    rng = np.random.default_rng(0)
    shares = np.concatenate([rng.uniform(0, 0.48, 900), rng.uniform(0.49, 0.5, 100)])
    fitted = Calibration().fitted(shares, rng.random(1000) < np.where(shares > 0.48, 0.95, shares * shares))
    assert fitted(0.497) > 0.85
    assert fitted(0.42) < 0.35
    assert fitted.fitted(shares[:3], np.ones(3, bool)).knee == fitted.knee


def test_a_card_of_format_2_opens_and_keeps_its_plain_curve(tmp_path):
    folder = shutil.copytree(SHIPPED / "mass-default", tmp_path / "model")
    card = json.loads((folder / "card.json").read_text())
    card["recipe"]["sampling"].pop("overlap_share", None)
    card |= {"format": 2, "calibration": {"majority": {"slope": 4, "intercept": -2}}}
    (folder / "card.json").write_text(json.dumps(card))
    assert load_model(folder).card.calibrated({"majority": 1}) == {"majority": pytest.approx(1 / (1 + np.exp(-2)))}


def test_an_inherited_threshold_rises_only_with_the_score_of_no_votes():
    old, new = Calibration(intercept=-2.1), Calibration(intercept=-1.8)
    assert above_floor(old(0), old, new) == pytest.approx(new(0), abs=1e-4)
    assert above_floor(old(0) + 0.01, old, new) > new(0)
    assert (above_floor(0.3, old, new), above_floor(new(0), new, old)) == (0.3, new(0))


def test_a_curve_that_rises_in_validation_does_not_accept_every_candidate(dataset, monkeypatch):
    monkeypatch.setattr("dbt_mass.training.validation.choose_threshold", lambda *_: None)  # The inherited one stands.
    model, low = load_model(), Calibration(slope=1, intercept=-6)
    thresholds = dict.fromkeys(UNTUNED, low(0))
    card = msgspec.structs.replace(model.card, calibration=dict.fromkeys(UNTUNED, low), thresholds=thresholds)
    card = validated(replace(model, card=card), read_dataset(dataset)[:4])
    assert card.calibration["majority"](0) > 2 * low(0)
    assert card.thresholds["majority"] > (1 - TIE_BREAK) * card.calibration["majority"](0)
