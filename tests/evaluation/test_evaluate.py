import base64
import csv
import json
import re
import subprocess
import sys

import pytest

from dbt_mass.choices import VOTING_SCHEMES
from simulated_files import write_dataset


def evaluate(cli, folder, out, *options):
    result = cli("evaluate", folder, "--out", out, *options)
    assert result.exit_code == 0, result.output
    return json.loads((out / "metrics.json").read_text())


def test_figures_on_the_test_rows_by_site_and_scheme(cli, dataset, tmp_path):
    metrics = evaluate(cli, dataset, tmp_path)
    assert (metrics["images"], metrics["masses"], metrics["sensitivity_at_1"], metrics["scan_auc"]) == (6, 4, 1, 1)
    low, high = metrics["intervals"]["mass_dice"]
    assert 0.5 < low <= metrics["mass_dice"] <= high
    assert metrics["pixel_balanced_accuracy"] == (metrics["pixel_sensitivity"] + metrics["pixel_specificity"]) / 2
    assert metrics["pixel_auc"] > 0.99
    assert metrics["breast_dice"] > 0.97
    assert {site: own["images"] for site, own in metrics["by_site"].items()} == {"a": 3, "b": 3}
    assert tuple(metrics["by_site"]["a"]["by_voting"]) == VOTING_SCHEMES
    assert "dbtex_score" in metrics["absent"]
    with (tmp_path / "curves.csv").open() as file:
        assert {row["curve"] for row in csv.DictReader(file)} >= {"froc", "pixel_roc", "scan_roc"}


def test_what_the_data_cannot_give_is_absent_with_a_reason(cli, tmp_path):
    normal = write_dataset(
        tmp_path / "normal", [{"seed": 1, "masses": 0}, {"seed": 2, "masses": 0}, {"seed": 3, "read": "no"}]
    )
    metrics = evaluate(cli, normal, tmp_path / "out")
    assert (metrics["images"], metrics["masses"]) == (2, 0)
    for name in ("sensitivity_at_1", "mass_dice", "scan_auc", "pixel_accuracy"):
        assert name not in metrics
        assert metrics["absent"][name]


def test_a_scan_with_another_kind_of_lesion_is_not_normal(cli, tmp_path):
    folder = write_dataset(tmp_path / "set", [{"seed": seed, "mask": ""} for seed in (1, 2)])
    boxes = folder / "boxes.csv"
    boxes.write_text(boxes.read_text().replace("mass", "distortion", 1).replace("mass", "Malignant mass"))
    metrics = evaluate(cli, folder, tmp_path / "out")
    assert metrics["masses"] == 1
    assert {"scan_auc", "normal_false_positives", "mass_dice"} <= set(metrics["absent"])


def test_volumes_get_the_dbtex_score(cli, tmp_path):
    metrics = evaluate(cli, write_dataset(tmp_path / "volumes", [{"seed": 1}, {"seed": 2}], depth=12), tmp_path / "out")
    assert metrics["dbtex_score"] == 1


def test_the_report_stands_alone_shows_misses_and_keeps_text_as_text(cli, tmp_path):
    folder = write_dataset(tmp_path / "set", [{"seed": 1, "site": "<script>x"}, {"seed": 2, "site": "=cmd()"}])
    assert evaluate(cli, folder, tmp_path, "--threshold", 1)["default_sensitivity"] == 0
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="([^:"]*)', report)) == {"data"}
    assert report.count("data:image/jpeg") == 2
    assert "<script>" not in report
    assert "&lt;script&gt;x" in report
    assert ",'=cmd()," in (tmp_path / "scans.csv").read_text()


def test_two_models_compare_on_the_same_patients(cli, dataset, tmp_path):
    comparison = evaluate(cli, dataset, tmp_path, "--threshold", 1, "--against", "default")["comparison"]
    assert comparison["difference"]["mass_dice"] == -comparison["figures"]["mass_dice"] < -0.5
    assert comparison["intervals"]["mass_dice"][1] < 0
    # Unpaired samples would give this one a width.
    assert comparison["intervals"]["breast_dice"] == [0, 0]
    plot = re.search(r'alt="ROC of pixels" src="[^,]*,([^"]*)', (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert re.findall(r">([^<]*) \(AUC", base64.b64decode(plot[1]).decode()) == ["this model", "other model"]


@pytest.mark.parametrize("name", ["mini-mias", "ddsm-regions", None])
def test_figures_agree_with_the_independent_scorer(name, cli, shared, dataset, tmp_path):
    folder = shared / "data" / name if name else dataset
    metrics = evaluate(cli, folder, tmp_path / "evaluation")
    assert cli("segment", folder, "--out", tmp_path / "results").exit_code == 0
    theirs = json.loads(subprocess.check_output([sys.executable, shared / "score.py", folder, tmp_path / "results"]))
    assert {key: round(metrics[key], 3) for key in theirs} == theirs
