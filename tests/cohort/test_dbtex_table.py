import csv
import json

import pytest

from dbt_mass.imaging.box import Box
from simulated_files import write_dicom


def table(out):
    with (out / "dbtex.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def box(row):
    return Box(*(int(row[column]) for column in ("X", "Y", "Width", "Height", "Z", "Depth")))


@pytest.mark.parametrize(("view", "is_turned"), [("lcc", False), ("rmlo1", True)])
def test_bcs_dbts_boxes_are_on_the_grid_of_its_tables(view, is_turned, cli, flat, tmp_path):
    pixels = flat.scan.slice()
    stored = pixels if pixels[:, 0].sum() > pixels[:, -1].sum() else pixels[:, ::-1].copy()
    write_dicom(tmp_path / "1-1.dcm", stored, PatientID="DBT-P00001")
    (tmp_path / "paths.csv").write_text(f"PatientID,StudyUID,View,classic_path\nDBT-P00001,DBT-S00002,{view},1-1.dcm\n")
    for _ in range(2):  # The second run skips the scan, and must still list it.
        assert cli("segment", tmp_path, "--out", tmp_path / "out", "--dbtex").exit_code == 0
    rows = table(tmp_path / "out")
    assert ",".join(rows[0]) == "PatientID,StudyUID,View,X,Width,Y,Height,Z,Depth,Score"
    assert {(row["PatientID"], row["StudyUID"], row["View"]) for row in rows} == {("DBT-P00001", "DBT-S00002", view)}
    findings = json.loads(next(tmp_path.glob("out/*/findings.json")).read_text())["findings"]
    assert [float(row["Score"]) for row in rows] == [finding["score"] for finding in findings]
    as_tables_see = stored[::-1, ::-1] if is_turned else stored
    patch = stored[Box(**findings[0]["box"]).plane]
    assert (as_tables_see[box(rows[0]).plane] == (patch[::-1, ::-1] if is_turned else patch)).all()


def test_other_files_go_by_their_headers_or_are_left_out(cli, flat, tmp_path):
    tags = {"StudyInstanceUID": "1.2.3", "ImageLaterality": "R", "ViewPosition": "MLO"}
    for name, patient in (("a", "=7"), ("b", "=7"), ("unsure-side", "DBT-P00001")):
        write_dicom(tmp_path / f"{name}.dcm", flat.scan.slice(), PatientID=patient, **tags)
    result = cli("segment", tmp_path, "--out", tmp_path / "out", "--dbtex")
    assert (result.exit_code, result.stderr.count("unsure-side.dcm: segmented, but left out")) == (1, 1)
    keys = {(row["PatientID"], row["StudyUID"], row["View"]) for row in table(tmp_path / "out")}
    assert keys == {("'=7", "1.2.3", "rmlo"), ("'=7", "1.2.3", "rmlo1")}
