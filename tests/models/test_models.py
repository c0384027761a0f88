import json
import shutil

import pytest

from dbt_mass import InputError, load_model
from dbt_mass.choices import REGION_MODELS
from dbt_mass.models.card import FORMAT
from dbt_mass.models.model import SHIPPED
from dbt_mass.models.recipes import RECIPES, load_recipe, to_toml


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "mass-default", tmp_path / "model")


def test_shipped_weights_stay_small():
    assert 1e6 < sum(file.stat().st_size for file in SHIPPED.rglob("*.onnx")) < 40e6


def test_the_region_models_differ_only_in_their_network():
    for name in REGION_MODELS:
        expected = load_recipe("regions", [f"name={name}", f"network.architecture={name}"])
        assert load_model(name, "regions").card.recipe == expected


def test_damaged_weights_are_refused(copy):
    (copy / "weights.onnx").write_bytes((copy / "weights.onnx").read_bytes()[:-1])
    with pytest.raises(InputError, match="damaged"):
        load_model(copy)


def test_a_newer_format_is_refused(copy):
    (copy / "card.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="newer"):
        load_model(copy)


def test_a_model_of_the_wrong_kind_is_refused(copy):
    with pytest.raises(InputError, match="is a mass model"):
        load_model(copy, "regions")


@pytest.mark.parametrize("name", RECIPES)
def test_a_saved_recipe_reads_back(name, tmp_path):
    (tmp_path / "saved.toml").write_bytes(to_toml(RECIPES[name]))
    assert load_recipe(str(tmp_path / "saved.toml")) == RECIPES[name]


def test_changes_go_over_the_file_and_the_file_over_its_base(tmp_path):
    (tmp_path / "my trial.toml").write_text('base = "lai2020"\n[network]\nwidth = 8\n[schedule]\nepochs = 3\n')
    recipe = load_recipe(str(tmp_path / "my trial.toml"), ["schedule.epochs=5", "preprocess.top_hat=False"])
    assert (recipe.name, recipe.network.width, recipe.schedule.epochs) == ("my-trial", 8, 5)
    assert (recipe.preprocess.top_hat, recipe.preprocess.constraint) == (False, True)
    assert (recipe.schedule.learning_rate, recipe.sampling.batch, recipe.cleaning.min_voxels) == (2e-4, 1, 50)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("schedule.epoch=5", "epoch"),
        ("schedule.epochs=0", ">= 1"),
        ("sampling.patch=50", "multiple"),
        ("x", "name=value"),
    ],
)
def test_a_bad_setting_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        load_recipe("default", [change])
