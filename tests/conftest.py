import os
from pathlib import Path

import pytest
import tifffile
from click.testing import CliRunner
from hypothesis import settings

import dbt_mass
from dbt_mass.cli.main import main
from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.cohort.phantom import Phantom
from simulated_files import write_dataset

# Torch's threads spin against each other on a busy machine, and these networks are tiny.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _keys_outside_the_home_folder(tmp_path_factory):
    os.environ["DBT_MASS_KEYS"] = str(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def cli():
    """Runs dbt-mass in this process. An exception that would be a traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def phantom():
    return Phantom(seed=1, shape=(24, 600, 450))


@pytest.fixture(scope="session")
def volume(phantom):
    return phantom.scan.array()


@pytest.fixture(scope="session")
def volume_file(volume, tmp_path_factory):
    path = tmp_path_factory.mktemp("volume") / "simulated.tif"
    tifffile.imwrite(path, volume)
    return path


@pytest.fixture(scope="session")
def volume_result(phantom):
    return dbt_mass.segment(phantom.scan)


@pytest.fixture(scope="session")
def flat():
    return Phantom(seed=4, shape=(1, 600, 450))


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Two sites, each with four training patients and three test patients, one of them without a mass."""
    rows = [
        {"seed": 100 + n, "site": "ab"[n % 2], "split": "train" if n < 8 else "test", "masses": int(n < 12)}
        for n in range(14)
    ]
    return write_dataset(tmp_path_factory.mktemp("dataset"), rows)


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory):
    """Trains in seconds, and downloads nothing."""
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(
        "[preprocess]\nbreast_size = 96\n"
        '[network]\nencoder = "mobilenetv3_small_050"\npretrained = false\nwidth = 16\n'
        "[sampling]\npatch = 64\nbatch = 8\n"
        "[schedule]\nepochs = 2\nsteps_per_epoch = 3\nlearning_rate = 0.01\n"
    )
    return path


@pytest.fixture(scope="session")
def labelled_folder(tmp_path_factory):
    """Twelve training patients and eight validation patients, each with one mass."""
    rows = [{"seed": 600 + n, "site": "ab"[n % 2], "split": "train" if n < 12 else "validation"} for n in range(20)]
    return write_dataset(tmp_path_factory.mktemp("labelled"), rows)


@pytest.fixture(scope="session")
def labelled_rows(labelled_folder):
    return read_dataset(labelled_folder)


@pytest.fixture(scope="session")
def untrained(cli, dataset, tiny_recipe, tmp_path_factory):
    """A tiny model that has hardly begun to learn."""
    folder = tmp_path_factory.mktemp("untrained") / "model"
    assert cli("train", dataset, "--recipe", tiny_recipe, "--out", folder).exit_code == 0
    return folder
