import json

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from dbt_mass import InputError, Spacing
from dbt_mass.cohort.dataset import Mark, is_dataset, read_dataset
from dbt_mass.cohort.sources import find_sources
from dbt_mass.imaging.box import Box
from simulated_files import write_dicom

BOXES = "PatientID,StudyUID,View,Subject,Slice,X,Y,Width,Height,Class,AD,VolumeSlices\n"
LABELS = "PatientID,StudyUID,View,Normal,Actionable,Benign,Cancer\n"


def write_bcs(folder, volumes, absent=()):
    """As TCIA's downloader lays it out."""
    lines = ["PatientID,StudyUID,View,descriptive_path,classic_path"]
    for number, view in enumerate([*volumes, *absent]):
        listed = f"Breast-Cancer-Screening-DBT/DBT-P00001/01-01-2000-DBT-S00001-MAMMO-1/{number}.000000-5/1-1.dcm"
        lines.append(f"DBT-P00001,DBT-S00001,{view},{listed},Breast-Cancer-Screening-DBT/DBT-P00001/1.2/{view}/1.dcm")
        if view in volumes:
            path = folder / "manifest-1" / listed.replace("000000-", "000000-NA-")
            path.parent.mkdir(parents=True)
            write_dicom(path, volumes[view], uid.JPEG2000Lossless, PatientID="DBT-P00001", Laterality="L")
    (folder / "BCS-DBT-file-paths-validation-v2.csv").write_text("\n".join(lines))


def as_published(wall):
    """A simulated volume whose chest wall is in column `wall`, with a bright block at (10, 5) on slice 2."""
    volume = np.zeros((4, 40, 30), np.uint16)
    volume[:, :, wall], volume[2, 5:11, 10:14] = 500, 1000
    return volume


def test_bcs_dbt_boxes_land_on_the_mass_however_the_volume_is_stored(tmp_path):
    left, right = as_published(0), as_published(-1)
    write_bcs(
        tmp_path, {"lcc": left, "rcc": right, "lmlo": left[:, ::-1, ::-1].copy(), "rmlo1": right[:, ::-1, ::-1].copy()}
    )
    rows = (f"DBT-P00001,DBT-S00001,{view},0,2,10,5,4,6,cancer,0,4\n" for view in ("lcc", "rcc", "lmlo", "RMLO1"))
    (tmp_path / "boxes.csv").write_text(BOXES + "".join(rows))
    cases = read_dataset(tmp_path)
    assert [case.marks[0].box for case in cases] == [Box.around(case.scan().array() == 1000) for case in cases]
    last = cases[-1]
    assert (last.dbtex, last.view, last.split) == (("DBT-P00001", "DBT-S00001", "rmlo1"), "MLO", "validation")
    assert last.scan().origin.side == "R"
    assert find_sources([tmp_path])[-1].dbtex == last.dbtex


def test_only_bcs_dbts_normal_views_count_as_normal(tmp_path, caplog):
    write_bcs(tmp_path, dict.fromkeys(("lcc", "lmlo", "lcc1"), as_published(0)), absent=["rcc"])
    assert [case.marks for case in read_dataset(tmp_path)] == [None] * 3
    assert "3 of the 4" in caplog.text
    (tmp_path / "b.csv").write_text(BOXES + "DBT-P00001,DBT-S00001,lcc,0,2,10,5,4,6,benign,1,4\n")
    verdicts = ("lcc,0,0,1,0", "lmlo,1,0,0,0", "lcc1,0,1,0,0")
    (tmp_path / "l.csv").write_text(LABELS + "".join(f"DBT-P00001,DBT-S00001,{row}\n" for row in verdicts))
    distortion = Mark(Box(10, 5, 4, 6, z=2), is_mass=False, has_slice=True)
    assert [case.marks for case in read_dataset(tmp_path)] == [(distortion,), (), None]


def test_evaluate_takes_bcs_dbt(cli, phantom, volume, tmp_path):
    write_bcs(tmp_path, {"rcc" if volume[0, :, 0].sum() > volume[0, :, -1].sum() else "lcc": volume})
    (case,), (_, height, width) = read_dataset(tmp_path), volume.shape
    rows = (
        f"{','.join(case.dbtex)},0,{b.middle_slice(99)},{width - b.x - b.width},{height - b.y - b.height},"
        f"{b.width},{b.height},cancer,0,24\n"
        for b in map(phantom.box, phantom.masses)
    )
    (tmp_path / "b.csv").write_text(BOXES + "".join(rows))
    (tmp_path / "BCS-DBT-file-paths-validation-v2.csv").rename(tmp_path / "paths-test.csv")
    assert cli("evaluate", tmp_path, "--out", tmp_path / "out").exit_code == 0
    assert '"dbtex_score": 1.0' in json.dumps(json.loads((tmp_path / "out/metrics.json").read_text()))


INFO = """Prose about the columns, which mentions mdb001.

mdb001 G CIRC B 100 900 20\r
mdb002 G NORM
mdb003 D SPIC M 500 500 10
mdb003 D CALC M 300 200 5
mdb004 F CALC M *NOTE 3*
mdb005 F CIRC B
mdb006 F NORM
"""


def test_mini_mias_counts_from_the_bottom_left(tmp_path):
    (tmp_path / "Info.txt").write_text(INFO)
    for number in range(1, 6):
        Image.new("L", (1024, 1024)).save(tmp_path / f"mdb00{number}.pgm")
    cases = read_dataset(tmp_path)
    assert [case.marks for case in cases] == [
        (Mark(Box(80, 104, 40, 40)),),
        (),
        (Mark(Box(490, 514, 20, 20)), Mark(Box(295, 819, 10, 10), is_mass=False)),
        None,
        None,
    ]
    assert [case.patient[-1] for case in cases] == list("11223")
    assert cases[0].scan().spacing == Spacing(0.2, 0.2)
    Image.new("L", (512, 512)).save(tmp_path / "mdb001.pgm")
    with pytest.raises(InputError, match="mdb001: its circles are for a film of 1024"):
        read_dataset(tmp_path)


def test_other_notes_and_tables_make_no_data_set(tmp_path):
    (tmp_path / "info.txt").write_text("Exported on Monday")
    (tmp_path / "dbtex.csv").write_text("PatientID,StudyUID,View,X,Width,Y,Height,Z,Depth,Score\n")
    assert not is_dataset(tmp_path)


def test_a_real_mini_mias_film(shared, tmp_path):
    (tmp_path / "mdb001.pgm").symlink_to(shared / "data/files/mdb001.pgm")
    (tmp_path / "Info.txt").write_text("mdb001 G CIRC B 535 425 197\n")
    (ours,), theirs = read_dataset(tmp_path), read_dataset(shared / "data/mini-mias")[0]
    assert (ours.marks, ours.patient_key) == (theirs.marks, theirs.patient_key)
