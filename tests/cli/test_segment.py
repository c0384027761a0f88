import csv
import json
import shutil

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from pydicom import uid

import dbt_mass
from dbt_mass.cli.main import main
from dbt_mass.formats.results import describe
from simulated_files import write_dicom


def findings(folder):
    return json.loads((folder / "findings.json").read_text())


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def test_a_volume_gives_the_same_result_as_python(cli, volume_file, tmp_path):
    assert cli("segment", volume_file, "--out", tmp_path, "--spacing", "0.38,1").exit_code == 0
    folder, result = tmp_path / "simulated", dbt_mass.segment(volume_file, spacing=(0.38, 0.38, 1))
    assert names(folder) == ["findings.json", "mass.nii.gz", "overlay.png", "regions.nii.gz"]
    assert findings(folder)["findings"] == describe(result)["findings"]
    assert findings(folder)["findings"][0]["volume_mm3"] > 0
    for name, labels in (("mass", result.mass), ("regions", result.regions.labels)):
        assert (labels.array() == np.asarray(nibabel.load(folder / f"{name}.nii.gz").dataobj).T).all()


def test_a_flat_image_without_spacing_reports_no_millimetres(cli, flat, tmp_path):
    cli("segment", save(tmp_path / "a.png", flat.scan.slice()), "--out", tmp_path / "out")
    content, mask = findings(tmp_path / "out/a"), np.asarray(Image.open(tmp_path / "out/a/mass.png"))
    best = content["findings"][0]
    assert (best["diameter_mm"], best["area_mm2"], content["regions"]["breast"]["area_mm2"]) == (None, None, None)
    assert mask.shape == (600, 450)
    assert all(mask[y, x] for x, y in best["outline"])
    assert np.unique(Image.open(tmp_path / "out/a/regions.png")).tolist() == [0, 1, 2]


def test_bad_files_get_one_line_each_and_the_others_still_run(cli, flat, tmp_path):
    good = save(tmp_path / "in/good.png", flat.scan.slice())
    bad = {"empty.png": b"", "cut.png": good.read_bytes()[:9000], "text.jpg": b"hello", "text.dcm": b"x" * 500}
    for name, content in bad.items():
        (tmp_path / "in" / name).write_bytes(content)
    (tmp_path / "in/notes.txt").write_text("not a scan, and not named by the user")
    result = cli("segment", tmp_path / "in", tmp_path / "missing.png", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert sorted(line.split(": ")[0].rpartition(tmp_path.anchor)[2] for line in result.stderr.splitlines()) == sorted(
        [*bad, "missing.png"]
    )
    assert names(tmp_path / "out") == ["good", "summary.csv"]


def test_inputs_with_one_name_never_overwrite_each_other(cli, flat, tmp_path):
    paths = [
        save(tmp_path / name, flat.scan.slice()[: 600 - n]) for n, name in enumerate(["a/x.png", "b/x.png", "c/X.png"])
    ]
    cli("segment", *paths[:2], "--out", tmp_path / "out")
    cli("segment", paths[2], paths[1], "--out", tmp_path / "out")
    heights = {
        name: findings(tmp_path / "out" / name)["scan"]["height"] for name in names(tmp_path / "out") if "." not in name
    }
    assert heights == {"x": 600, "x-2": 599, "X-3": 598}


def test_a_name_that_the_log_cannot_spell_is_no_error(flat, tmp_path):
    Image.fromarray(flat.scan.slice()).save(file := tmp_path / "scan.png")
    result = CliRunner(charset="cp1252").invoke(main, ["segment", str(file), "--out", str(tmp_path / "病院")])
    assert result.exit_code == 0
    assert r"\u75c5\u9662" in result.stdout


def test_a_users_own_folder_of_that_name_is_left_alone(cli, flat, tmp_path):
    scan, theirs = save(tmp_path / "case/case.png", flat.scan.slice()), tmp_path / "case/mass.png"
    theirs.write_text("drawn by a reader")
    cli("segment", scan, "--out", tmp_path)
    assert theirs.read_text() == "drawn by a reader"
    assert names(tmp_path) == ["case", "case-2", "summary.csv"]


def test_results_inside_the_input_folder_are_not_segmented_again(cli, flat, tmp_path):
    save(tmp_path / "=sum(1).png", flat.scan.slice())
    for _ in range(2):
        assert cli("segment", tmp_path, "--out", tmp_path / "out").exit_code == 0
    with (tmp_path / "out/summary.csv").open(encoding="utf-8-sig") as file:
        assert [(row["scan"], row["masses"]) for row in csv.DictReader(file)] == [("'=sum(1)", "2")]


@pytest.fixture
def series(volume, tmp_path):
    """A DICOM file a slice, with names and instance numbers out of order."""
    folder, series_uid = tmp_path / "series", uid.generate_uid()
    folder.mkdir()
    for z, number in enumerate(np.random.default_rng(0).permutation(len(volume)).tolist()):
        place = {"ImagePositionPatient": [0, 0, z], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        write_dicom(folder / f"IM{number}", volume[z], SeriesInstanceUID=series_uid, InstanceNumber=number, **place)
    return folder


def test_slices_in_separate_files_are_one_volume(cli, volume, volume_file, series, tmp_path):
    for z, pixels in enumerate(volume):
        save(tmp_path / f"numbered/slice{z}.png", pixels)
    assert cli("segment", tmp_path / "numbered", series, "--stack", "--out", tmp_path / "out").exit_code == 0
    expected = describe(dbt_mass.segment(volume_file))["findings"]
    assert findings(tmp_path / "out/numbered")["findings"] == findings(tmp_path / "out/series")["findings"] == expected
    for folder in (tmp_path / "numbered", series):
        assert (dbt_mass.read(folder).array() == volume).all()


def test_a_series_with_a_slice_missing_is_refused(cli, series, tmp_path):
    (series / "IM7").unlink()
    assert "slices missing" in cli("segment", series, "--out", tmp_path / "out").stderr


def test_mammograms_of_one_series_stay_apart(cli, flat, tmp_path):
    series_uid = uid.generate_uid()
    for number, view in enumerate(("CC", "MLO", "MLO")):
        write_dicom(tmp_path / f"{number}.dcm", flat.scan.slice(), SeriesInstanceUID=series_uid, ViewPosition=view)
    cli("segment", tmp_path, "--out", tmp_path / "out")
    assert names(tmp_path / "out") == ["0", "1", "2", "summary.csv"]


def test_left_and_right_are_never_stacked(cli, flat, tmp_path):
    series_uid = uid.generate_uid()
    for n in range(6):
        tags = {"SeriesInstanceUID": series_uid, "Laterality": "LR"[n % 2], "InstanceNumber": n}
        write_dicom(tmp_path / f"{n}.dcm", flat.scan.slice(), **tags)
    assert "6 of 6 scans" in cli("segment", tmp_path, "--out", tmp_path / "out").stdout


def test_a_data_set_gives_its_spacing(cli, flat, tmp_path):
    save(tmp_path / "set/a.png", flat.scan.slice())
    (tmp_path / "set/cases.csv").write_text("image,spacing_mm\na.png,0.5\n")
    save(tmp_path / "set/mask.png", flat.regions)
    cli("segment", tmp_path, "--out", tmp_path / "out")
    assert names(tmp_path / "out") == ["a", "summary.csv"]
    best = findings(tmp_path / "out/a")["findings"][0]
    assert best["diameter_mm"] == pytest.approx(best["diameter_px"] / 2, abs=0.1)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--model=nowhere", "neither a shipped"), ("--spacing=0,1", "decimal point"), ("--threshold=2", "range")],
)
def test_a_bad_option_is_named(option, cause, cli, volume_file, tmp_path):
    result = cli("segment", volume_file, "--out", tmp_path, option)
    assert result.exit_code
    assert cause in result.stderr


def test_a_folder_named_like_a_shipped_model_is_never_passed_over(cli, untrained, dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(untrained, "default")
    arguments = ["segment", dataset / "image100.png", "--out", "out", "--model"]
    refused = cli(*arguments, "default")
    assert (refused.exit_code, "write ./default" in refused.stderr) == (2, True)
    assert cli(*arguments, "./default").exit_code == 0
    assert dbt_mass.load_model(untrained).card.version in (tmp_path / "out/image100/findings.json").read_text()
