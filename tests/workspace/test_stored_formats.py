"""A workspace or model that each release saved must open, whole, in every later one. Never regenerate these folders."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from dbt_mass import load_model
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.store import Workspace


def test_format_1(tmp_path):
    workspace = Workspace(shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "workspace"))
    flat, volume = workspace.cases.all()
    assert [(case.hospital, case.split, case.facts.shape) for case in (flat, volume)] == [
        ("north", "train", (1, 120, 90)),
        ("south", "test", (3, 120, 90)),
    ]

    def counts(case, version):
        return np.bincount(workspace.labels.content(version.id).values(case.scan()).array().ravel(), minlength=3)[
            1:
        ].tolist()

    stored = [(v.kind, v.author, v.stale, counts(c, v)) for c in (flat, volume) for v in workspace.labels.history(c.id)]
    assert stored == [
        ("regions", "Ana", False, [600, 300]),
        ("mass", "Bo", True, [0, 0]),
        ("mass", "Ana", False, [16, 9]),
        ("mass", "imported", False, [0, 50]),
    ]
    current = workspace.models.current("mass")
    assert (current.version.split("-")[0], current.note) == ("tiny", "Simulated.")
    desk = Desk(workspace)
    assert desk.unconfirmed("Cy", flat.id) == ["mass"]
    assert desk.masses("Cy", flat.id, afresh=True).model == current.version
    assert desk.next("Di", "worklist") is None
    assert workspace.models.roll_back("mass").note == "Shipped."


def test_card_format_4():
    model = load_model(Path(__file__).parent / "stored" / "card-4")
    card, seen = model.card, model.card.patients
    assert (card.version, card.recipe.network.width, card.thresholds["majority"]) == ("tiny-991f1c8f", 2, 0.25)
    assert (len(seen.hashes), len(seen.validation_only), set(seen.sealed_by)) == (16, 2, {"468bb3da6d786f79"})
    assert model.logits(np.full((192, 192), 0.5, np.float32)).mean() == pytest.approx(-0.00195, abs=1e-4)
