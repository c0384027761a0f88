"""Planted names are looked for in what the commands write and print. Training's are in `test_team`."""

import subprocess
import sys

from dbt_mass.evaluation import bootstrap
from planted import IN_HEADERS, IN_PATHS, holding, plant, planted_dataset


def test_segment_puts_header_identifiers_only_in_dicom_output_and_dbtexs_table(volume, flat, tmp_path):
    (scans := tmp_path / IN_PATHS).mkdir()
    plant(scans / "volume.dcm", volume[10:13])
    plant(scans / "flat.dcm", flat.scan.slice())
    (scans / "cut.dcm").write_bytes((scans / "flat.dcm").read_bytes()[:5000])
    # A process of its own, since pytest would catch the libraries' warnings and logs.
    command = [sys.executable, "-m", "dbt_mass", "segment", scans, "--out", tmp_path / "out", "--dicom", "--dbtex"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert "2 of 3 scans" in run.stdout
    assert [line.split(": ")[0] for line in run.stderr.splitlines()] == [str(scans / "cut.dcm")]
    assert IN_HEADERS.lower() not in (run.stdout + run.stderr).lower()
    assert holding(IN_HEADERS, tmp_path / "out") == {"segmentation.dcm", "measurements.dcm", "dbtex.csv"}
    assert holding(IN_PATHS, tmp_path / "out") == {"summary.csv"}


def test_evaluate_names_only_the_users_own_files(cli, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(bootstrap, "SAMPLES", 10)
    report = tmp_path / "report"
    run = cli("evaluate", planted_dataset(tmp_path, ["test"] * 2), "--out", report, "--threshold", 1)
    assert run.exit_code == 0
    for name in (IN_HEADERS, IN_PATHS):
        assert name.lower() not in (run.output + caplog.text).lower()
    assert holding(IN_HEADERS, report) == set()
    assert holding(IN_PATHS, report) == {"scans.csv", "report.html"}
