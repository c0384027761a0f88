import csv
from dataclasses import replace

import msgspec
import pytest

from dbt_mass.cohort.case import Mark
from dbt_mass.errors import InputError
from dbt_mass.imaging.box import Box
from dbt_mass.models.card import SeenPatients, read_card
from dbt_mass.models.model import load_model
from dbt_mass.workspace import model_store, promotion
from dbt_mass.workspace.importing import import_path
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.promotion import Gap
from dbt_mass.workspace.retraining import retrain
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.training_plan import Request
from simulated_files import write_dataset

BRIEF = ("schedule.epochs=1", "schedule.steps_per_epoch=2", "sampling.batch=2")


def test_wrong_labels_leave_the_current_model(workspace, labelled_folder, square):
    for case_id in import_path(workspace, labelled_folder).case_ids:
        if workspace.cases[case_id].split == "train":
            workspace.labels.add(case_id, square(60, 120), "Ana")
    before = workspace.models.current("mass")
    headlong = "schedule.steps_per_epoch=20", "schedule.learning_rate=0.003", "loss.imitation=0"
    verdict = retrain(workspace, Request(changes=(*BRIEF, *headlong)))
    assert (verdict.promote, workspace.models.current("mass")) == (False, before)
    assert verdict.overall.new < verdict.overall.current
    assert "Not promoted" in workspace.models.all("mass")[-1].note


def test_a_comparison_without_labels_prints_no_empty_table(cli, workspace):
    version = workspace.models.all("regions")[-1].version
    printed = cli("models", "compare", version, "--test", "--workspace", workspace.folder).stdout
    assert printed.startswith("No test patient has a label")
    assert "hospital" not in printed


@pytest.mark.parametrize("task", ["mass", "regions"])
def test_five_labels_train_a_model_that_is_kept_and_can_be_shared(cli, workspace, tmp_path, task):
    rows = [{"seed": n, "patient": f"Planted{n}", "split": "test" * (n == 5)} for n in range(6)]
    source = write_dataset(tmp_path / "Planted", rows)
    ids = import_path(workspace, source).case_ids
    where, before = ("--workspace", workspace.folder), workspace.models.current(task)
    result = cli("train", workspace.folder, "--task", task, *(f"--set={change}" for change in BRIEF))
    assert "Training on 4 scans, validating on 1" in result.stdout
    assert "Not promoted: too few to tell" in result.stdout
    new = workspace.models.all(task)[-1]
    assert (new.card.parent, workspace.models.current(task)) == (before.version, before)
    assert [new.card.patients.knows([case_id]) for case_id in ids] == [True] * 5 + [False]
    assert not new.card.patients.knows(["simulated/planted1"])
    assert "simulated" in cli("models", "compare", new.version, *where).stdout
    assert cli("models", *where, "promote", new.version).exit_code == 0
    assert [line.split()[0] for line in cli("models", *where).stdout.splitlines() if " current " in line].count(
        new.version
    )
    assert cli("models", "export", new.version, "--out", tmp_path / "shared", *where).exit_code == 0
    option = "--model" if task == "mass" else "--region-model"
    assert cli("segment", source / "image1.png", option, tmp_path / "shared", "--out", tmp_path / "out").exit_code == 0
    assert new.version in (tmp_path / "out/image1/findings.json").read_text()
    assert cli("models", "rollback", "--task", task, *where).exit_code == 0
    assert workspace.models.current(task).version == before.version
    assert "nothing to roll back" in cli("models", "rollback", "--task", task, *where).stderr


def test_boxes_alone_train_and_negatives_alone_say_why_not(workspace, tmp_path):
    ids = import_path(workspace, write_dataset(tmp_path / "set", [{"seed": n, "masses": 0} for n in range(5)])).case_ids
    with pytest.raises(InputError, match="no training scan has a mass"):
        retrain(workspace, Request(changes=BRIEF))
    for case_id in ids:
        if workspace.cases[case_id].split == "train":
            workspace.labels.add(case_id, MassLabel(boxes=(Mark(Box(40, 180, 30, 30)),)), "Ana")
    retrain(workspace, Request(changes=BRIEF))
    assert "From 4 labelled scans. Not promoted: too few" in workspace.models.all("mass")[-1].note


def test_what_keeps_a_model_from_promotion():
    good = Gap(patients=9, new=0.8, current=0.6, ahead=0.95, behind=0.02)
    cases = [
        (good, good, ""),
        (good, replace(good, new=0.55, behind=0.6), ""),
        (replace(good, patients=4), good, "too few"),
        (replace(good, new=0.6), good, "no better"),
        (replace(good, ahead=0.6), good, "chance"),
        (good, replace(good, new=0.4, behind=0.95), "worse for north"),
        (good, Gap(1, 0.0, 1.0, 0, 0), "worse for north"),
    ]
    for overall, north, expected in cases:
        objection = promotion._objection(overall, {"north": north}, "mass")
        assert expected in objection
        assert bool(objection) == bool(expected)


@pytest.mark.parametrize("step", ["copy_durably", "now"])
@pytest.mark.parametrize("calls", [0, 1])
def test_a_death_during_promotion_leaves_a_whole_model(workspace, untrained, monkeypatch, step, calls):
    before, real, left = workspace.models.current("mass").version, getattr(model_store, step), iter(range(calls))

    def dying(*arguments):
        if next(left, None) is None:
            raise SystemExit
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(model_store, step, dying)
        workspace.models.add(untrained, "", promote=True)
    reopened = Workspace(workspace.folder)
    assert [reopened.models.load("mass", m.version).card.version for m in reopened.models.all("mass")] == [before]
    assert reopened.models.add(untrained, "", promote=True).version == read_card(untrained).version


def test_a_damaged_model_is_not_promoted(workspace, untrained):
    model = workspace.models.add(untrained, "")
    (model.folder / "weights.onnx").write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        workspace.models.promote(model.version)


def test_the_simulation_runs_and_resumes(cli, untrained, tmp_path):
    source = write_dataset(tmp_path / "set", [{"seed": 800 + n} for n in range(6)])
    arguments = [
        "simulate",
        source,
        "--out",
        tmp_path / "out",
        "--labels",
        "2",
        "--seeds",
        1,
        "--start-from",
        untrained,
    ]
    result = cli(*arguments, *(f"--set={change}" for change in BRIEF))
    assert "4 scans to choose from, and 2 to score on" in result.stdout
    with (tmp_path / "out/curves.csv").open() as file:
        assert [row["strategy"] for row in csv.DictReader(file)] == ["random", "likely-mass", "uncertainty", "diverse"]
    next((tmp_path / "out").rglob("diverse-0.json")).write_text("[0.987]")
    assert "0.987" in cli(*arguments, *(f"--set={change}" for change in BRIEF)).stdout


def test_lost_files_are_left_out_but_a_whole_hospital_must_be_heard(workspace, untrained, tmp_path):
    splits = ["train"] * 4 + ["validation"] * 2
    rows = [{"seed": n, "site": "ab"[n == 5], "split": split} for n, split in enumerate(splits)]
    import_path(workspace, source := write_dataset(tmp_path / "set", rows))
    workspace.models.add(untrained, "", promote=True)
    (source / "image0.png").unlink()
    (source / "image5.png").write_bytes(b"changed")
    (workspace.folder / "training" / "mass").mkdir(parents=True)
    (workspace.folder / "training" / "mass" / ".DS_Store").touch()
    lines = []
    verdict = retrain(workspace, Request(changes=BRIEF), lines.append)
    assert lines[0].startswith("Leaving out 1 of 4")
    assert (verdict.promote, verdict.reason.startswith("no scan of b is within reach")) == (False, True)
    source.rename(tmp_path / "offline")
    with pytest.raises(InputError, match="connect the share"):
        retrain(workspace, Request(changes=BRIEF))


def test_naming_a_model_again_undoes_no_retraining(workspace, untrained):
    workspace.models.adopt("default", "mass")
    retrained = workspace.models.add(untrained, "", promote=True)
    assert workspace.models.adopt("default", "mass") != retrained == workspace.models.current("mass")


def test_a_patient_who_set_a_models_thresholds_cannot_test_it(labelled_rows):
    shipped, (trained, tuned, new) = load_model(), labelled_rows[:3]
    patients = SeenPatients().including([trained.identities], [tuned.identities])
    model = replace(shipped, card=msgspec.structs.replace(shipped.card, patients=patients))
    for split, expected in (("validation", [tuned, new]), ("test", [new])):
        kept = promotion.unseen([replace(case, split=split) for case in (trained, tuned, new)], model)
        assert [case.image for case in kept] == [case.image for case in expected]
