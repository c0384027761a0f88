import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import dbt_mass
from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.models.inputs import Inputs
from dbt_mass.models.recipes import load_recipe
from dbt_mass.preprocess.framing import frame
from dbt_mass.training.train import labelled, train, train_on_split
from simulated_files import write_dataset


def succeed(cli, *arguments):
    result = cli(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def trained(cli, dataset, tiny_recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    succeed(cli, "train", dataset, "--out", out, "--recipe", tiny_recipe, "--set", "schedule.steps_per_epoch=60")
    return out


def test_a_trained_model_finds_masses_of_unseen_patients(cli, dataset, trained, tmp_path):
    assert sorted(path.name for path in trained.iterdir()) == ["card.json", "recipe.toml", "weights.onnx"]
    assert load_recipe(str(trained / "recipe.toml")).schedule.steps_per_epoch == 60
    succeed(cli, "evaluate", dataset, "--model", trained, "--out", tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["sensitivity_at_1"] >= 0.75


def test_the_card_knows_its_patients_without_naming_them(dataset, trained):
    patients = dbt_mass.load_model(trained).card.patients
    assert all(patients.knows(case.identities) == (case.split == "train") for case in read_dataset(dataset))
    assert "p100" not in (trained / "card.json").read_text()


def test_a_model_is_never_scored_on_what_it_or_its_parent_has_seen(cli, dataset, tiny_recipe, trained, tmp_path):
    new = write_dataset(tmp_path / "new", [{"seed": seed} for seed in (1, 2, 3)])
    succeed(cli, "train", new, "--out", tmp_path / "child", "--recipe", tiny_recipe, "--start-from", trained)
    same_patient = write_dataset(tmp_path / "patient", [{"seed": 9, "patient": "P100", "site": "A"}])
    same_file = write_dataset(tmp_path / "file", [{"seed": 100, "patient": "renamed"}])
    for model in (trained, tmp_path / "child"):
        for folder in (same_patient, same_file):
            result = cli("evaluate", folder, "--model", model, "--out", tmp_path / "out")
            assert (result.exit_code, "trained or tuned" in result.stderr) == (1, True)


def test_a_finished_model_is_not_overwritten(cli, dataset, tiny_recipe, trained):
    assert "already holds" in cli("train", dataset, "--out", trained, "--recipe", tiny_recipe).stderr


def test_a_resumed_run_ends_with_the_same_weights(dataset, tiny_recipe, tmp_path):
    cases, recipe = read_dataset(dataset), load_recipe(str(tiny_recipe))

    def interrupt(line):
        if line.startswith("Epoch 1"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(cases, recipe, tmp_path / "resumed", device="cpu", report=interrupt)
    with pytest.raises(dbt_mass.InputError, match="other settings"):
        train(cases, load_recipe(str(tiny_recipe), ["seed=1"]), tmp_path / "resumed")
    lines = []
    resumed = train(cases, recipe, tmp_path / "resumed", device="cpu", report=lines.append)
    assert [line[:7] for line in lines if line.startswith("Epoch")] == ["Epoch 2"]
    assert resumed.weights_sha256 == train(cases, recipe, tmp_path / "straight", device="cpu").weights_sha256


def test_imitation_holds_a_model_to_its_parents_answers(dataset, tiny_recipe, trained, tmp_path):
    cases = [case for case in read_dataset(dataset) if case.split == "train"]
    parent = dbt_mass.load_model(trained)
    image = Inputs(frame(cases[0].scan()), parent.card.recipe.preprocess)[0]

    def distance_after(weight):
        recipe = load_recipe(str(tiny_recipe), [f"loss.imitation={weight}", "schedule.steps_per_epoch=15"])
        train_on_split(cases, [], recipe, tmp_path / str(weight), parent)
        return np.abs(dbt_mass.load_model(tmp_path / str(weight)).logits(image) - parent.logits(image)).mean()

    assert distance_after(100) < 0.75 * distance_after(0)
    with pytest.raises(dbt_mass.InputError, match="needs a model to start from"):
        train(cases, load_recipe(str(tiny_recipe), ["loss.imitation=1"]), tmp_path / "alone")


def test_unread_scans_do_not_train(dataset, tiny_recipe, tmp_path):
    unread = [replace(case, was_read=False) for case in read_dataset(dataset)]
    with pytest.raises(dbt_mass.InputError, match="nothing to train on"):
        train(unread, load_recipe(str(tiny_recipe)), tmp_path)


def test_a_copy_of_a_test_image_does_not_train(dataset):
    cases = read_dataset(dataset)
    copy = replace(cases[-1], patient="renamed", split="train")
    assert copy not in labelled([*cases, copy], load_recipe())


def test_crossval_on_two_folders_with_boxes_and_no_sites(cli, tiny_recipe, tmp_path):
    folders = [
        write_dataset(tmp_path / name, [{"seed": start + n, "patient": n, "site": "", "mask": ""} for n in range(4)])
        for name, start in (("north", 0), ("south", 4))
    ]
    output = succeed(cli, "crossval", *folders, "--out", tmp_path / "out", "--recipe", tiny_recipe, "--folds", 2)
    assert "Test on south" in output
    assert "other site" in output
    assert "absent" not in output


SHORT = ("--epochs", 1, "--set", "schedule.steps_per_epoch=2")


def test_lai2020_trains_from_boxes_on_volumes(cli, tmp_path):
    folder = write_dataset(tmp_path / "set", [{"seed": seed, "mask": ""} for seed in (1, 2)], depth=6)
    narrow = ("--set", "network.width=2", "--set", "preprocess.breast_size=96")
    succeed(cli, "train", folder, "--out", tmp_path / "model", "--recipe", "lai2020", *SHORT, *narrow)
    assert dbt_mass.segment(folder / "image1.tif", model=tmp_path / "model").model.startswith("lai2020-")


def test_zhou2022_trains_its_xception_on_a_users_masks(cli, tmp_path):
    folder = write_dataset(tmp_path / "set", [{"seed": seed} for seed in (2, 4)])
    small = ("--set", "network.pretrained=false", "--set", "preprocess.shape=[64, 64]")
    succeed(cli, "train", folder, "--out", tmp_path / "model", "--recipe", "zhou2022", *SHORT, *small)
    assert dbt_mass.segment(folder / "image2.png", region_model=tmp_path / "model").regions.model.startswith(
        "zhou2022-"
    )


def test_crossval_writes_the_papers_tables_and_resumes(cli, dataset, tiny_recipe, tmp_path):
    command = ("crossval", dataset, "--out", tmp_path, "--recipe", tiny_recipe, "--folds", 2)
    succeed(cli, *command)
    folds = json.loads((tmp_path / "folds.json").read_text())
    assert len({(fold["trained_on"], fold["tested_on"]) for fold in folds}) == 6
    sizes = {fold["trained_on"]: fold["training_scans"] for fold in folds if fold["fold"] == 1}
    assert sizes == {"a": 3, "b": 3, None: 6}
    with (tmp_path / "table3.csv").open(encoding="utf-8-sig") as file:
        rows = {row["Train on"]: row["Test on a"] for row in csv.DictReader(file)}
    other = [
        f["figures"]["max-probability"]["pixel_specificity"]
        for f in folds
        if (f["trained_on"], f["tested_on"]) == ("b", "a")
    ]
    assert list(rows) == ["same site", "other site", "all sites"]
    assert rows["other site"].startswith(f"{sum(other) / 2:.3f} ± ")
    kept = tmp_path / "tiny" / "fold1-site1" / "weights.onnx"
    saved_at = kept.stat().st_mtime_ns
    shutil.rmtree(tmp_path / "tiny" / "fold2-all")
    succeed(cli, *command)
    assert kept.stat().st_mtime_ns == saved_at
    assert json.loads((tmp_path / "folds.json").read_text()) == folds
    assert "other settings" in cli(*command, "--seed", 1).stderr
