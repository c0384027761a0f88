"""A folder that is taken for a hospital may be a patient's, so its name stays inside the workspace."""

import shutil
from pathlib import Path

import pytest

from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.workspace.exporting import export
from dbt_mass.workspace.importing import import_path
from dbt_mass.workspace.store import Workspace
from planted import IN_PATHS, holding
from simulated_files import write_dataset

BRIEF = ("--epochs=1", "--set=schedule.steps_per_epoch=1", "--set=sampling.batch=2")


def exported_sites(workspace, out):
    export(workspace, out)
    return sorted({case.site for case in read_dataset(out)})


def test_a_folders_name_is_not_exported_and_the_export_imports_back(cli, workspace, noise, tmp_path):
    for seed, name in enumerate([f"{IN_PATHS}/visit1", f"{IN_PATHS}/visit2", f"{IN_PATHS} too"]):
        noise(tmp_path / "studies" / name / "a.png", seed)
    write_dataset(tmp_path / "studies" / f"{IN_PATHS} set", [{"seed": n, "site": ""} for n in (1, 2)])
    run = cli("import", tmp_path / "studies", "--workspace", workspace.folder)
    assert "taken for hospitals: 3" in run.stderr
    assert IN_PATHS.lower() not in run.output.lower()
    before = workspace.cases.all()
    sites = exported_sites(workspace, tmp_path / "out")
    assert ([site[:2] for site in sites], holding(IN_PATHS, tmp_path / "out")) == (["h-"] * 3, set())
    import_path(workspace, tmp_path / "out")
    assert (workspace.cases.all(), exported_sites(workspace, tmp_path / "again")) == (before, sites)


def test_a_name_that_a_person_states_is_exported(cli, workspace, noise, tmp_path):
    for seed, name in enumerate(["two/North/1", "two/South/1", "one/1"]):
        noise(tmp_path / name / "a.png", seed)
    write_dataset(tmp_path / "sets" / "east", [{"seed": 1, "site": "East"}])
    where = ("--workspace", workspace.folder)
    cli("import", tmp_path / "two", tmp_path / "sets", *where)
    before = workspace.cases.all()
    assert "pseudonyms" not in cli("import", tmp_path / "two", "--hospital-folders", *where).stderr
    assert workspace.cases.all() == before
    cli("import", tmp_path / "one", "--hospital", "West", *where)
    cli("import", tmp_path / "two", *where)
    assert exported_sites(workspace, tmp_path / "out") == ["east", "north", "south", "west"]
    assert "either" in cli("import", tmp_path / "one", "--hospital=West", "--hospital-folders", *where).stderr


def test_many_small_folders_are_hospitals_if_a_person_says_so(workspace, noise, tmp_path):
    for seed in range(10):
        noise(tmp_path / "studies" / f"clinic{seed}" / "a.png", seed)
    import_path(workspace, tmp_path / "studies", hospital_folders=True)
    assert len(workspace.cases.hospitals()) == 10


def test_a_patient_exported_before_and_after_the_hospital_is_named_has_one_split(workspace, noise, tmp_path):
    noise(tmp_path / "studies" / "north" / "1" / "a.png", 1)
    import_path(workspace, tmp_path / "studies")
    export(workspace, tmp_path / "before")
    noise(tmp_path / "studies" / "north" / "1" / "b.png", 2)
    import_path(workspace, tmp_path / "studies", test_patients=1, hospital_folders=True)
    export(workspace, tmp_path / "after")
    second = Workspace(tmp_path / "second", create=True)
    import_path(second, tmp_path / "before")
    import_path(second, tmp_path / "after")
    assert [case.split for case in second.cases.all()] == ["test", "test"]


def test_a_stored_workspace_that_does_not_say_who_named_its_hospitals_hides_them(tmp_path):
    workspace = Workspace(shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "workspace"))
    assert [site[:2] for site in exported_sites(workspace, tmp_path / "out")] == ["h-", "h-"]
    assert workspace.cases.hospitals() == ["north", "south"]


def test_training_and_its_card_do_not_name_a_folder(cli, workspace, tmp_path):
    write_dataset(tmp_path / "studies" / IN_PATHS, [{"seed": n, "site": ""} for n in range(6)])
    import_path(workspace, tmp_path / "studies")
    where = ("--workspace", workspace.folder)
    printed = cli("train", *where, "--hospital", IN_PATHS, *BRIEF).output
    model = workspace.models.all("mass")[-1]
    printed += cli("models", "compare", model.version, *where).output
    (held_out,) = workspace.cases.where("split = 'validation'")
    assert exported_sites(workspace, tmp_path / "out")[0] in printed
    Path(held_out.source.path).unlink()
    printed += cli("models", "compare", model.version, *where).output
    assert ("no scan of h-" in printed, IN_PATHS.lower() in printed.lower()) == (True, False)

    # The card answers alike for any site, so it confirms no guess at one. It knows the patients of the export.
    knows = model.card.patients.knows
    assert all(knows([f"{site}/{held_out.patient}"]) for site in (IN_PATHS.lower(), "any other"))
    assert all(knows([case.patient_key]) for case in read_dataset(tmp_path / "out"))
    assert model.card.patients.sealed_by == frozenset()


@pytest.mark.parametrize("damaged", [0, 9])
def test_a_damaged_slice_is_not_reported_by_its_files_name(workspace, noise, tmp_path, damaged):
    files = [tmp_path / "stack" / f"{IN_PATHS}{z}.png" for z in range(10)]
    for seed, file in enumerate(files):
        noise(file, seed)
    whole = files[damaged].read_bytes()
    files[damaged].write_bytes(whole[: len(whole) // 2])
    (case_id,) = import_path(workspace, tmp_path / "stack", stack=True).case_ids
    (problem,) = export(workspace, tmp_path / "out").problems
    assert problem.startswith(f"case {case_id}: slice {damaged}: ")
    assert IN_PATHS not in problem
