from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbt_mass import InputError, Spacing
from dbt_mass.cohort.dataset import Case, Mark, read_dataset
from dbt_mass.cohort.folds import make_folds
from dbt_mass.cohort.split import hold_out
from dbt_mass.imaging.box import Box

CLEAN = "image,patient,split,spacing_mm\nimages/a.png,p1,train,0.25\nimages/b.png,p2,test,\n"


def load(folder, cases, boxes=None):
    (folder / "cases.csv").write_bytes(cases.encode())
    if boxes:
        (folder / "boxes.csv").write_text(boxes)
    return read_dataset(folder)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.25", "0,25"),
        CLEAN.replace(",", "\t"),
        "Our study,,\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("image,patient,split,spacing_mm", "Image, PATIENT ,Split,Spacing mm").replace("test", "Test"),
        CLEAN.replace("/", "\\"),
        CLEAN + "Total,2,,\n",
        CLEAN + ",Grand total:,,0.25\n",
        CLEAN.replace("images/b", CLEAN.splitlines()[0] + "\nimages/b"),
    ],
)
def test_tables_as_spreadsheets_save_them(text, tmp_path):
    assert load(tmp_path, text) == [
        Case(tmp_path / "images/a.png", "p1", split="train", spacing=Spacing(0.25, 0.25)),
        Case(tmp_path / "images/b.png", "p2", split="test"),
    ]


@pytest.mark.parametrize("written", [r"C:\Study\Images\A.PNG", r"\\server\share\images\a.png", r".\IMAGES\a.png"])
def test_paths_written_on_windows_find_their_files(written, tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/a.png").touch()
    (case,) = load(tmp_path, f"image\n{written}\n", "image,x,y,width,height\nimages/a.png,1,2,3,4\nTOTAL,1,2,3,4\n")
    assert (case.image.resolve(), len(case.marks)) == ((tmp_path / "images/a.png").resolve(), 1)


def test_accents_spelled_two_ways_name_one_patient_and_one_file(tmp_path):
    (tmp_path / "e\u0301.png").touch()
    first, second = load(tmp_path, "image,patient\ne\u0301.png,Zoe\u0308\nb.png,Zo\u00eb\n")
    assert first.image.exists()
    assert first.patient_key == second.patient_key


def test_a_case_that_only_looks_like_a_total_is_kept(tmp_path):
    assert len(load(tmp_path, "patient,image\nSum,a.png\np2,total.png\n")) == 2


def test_no_box_means_no_mass_but_no_table_means_unlabelled(tmp_path):
    assert not any(case.has_mass_labels for case in load(tmp_path, CLEAN))
    first, second = load(tmp_path, CLEAN, "image,x,y,width,height,kind\nimages/a.png,1,2,3,4,Mass\n")
    assert (first.marks, second.marks) == ((Mark(Box(1, 2, 3, 4)),), ())


@pytest.mark.parametrize(
    ("cases", "boxes", "cause"),
    [
        ("file,patient\na.png,1\n", None, "header with the columns image"),
        (CLEAN.replace("test", "tset"), None, "line 3: split must be"),
        (CLEAN.replace("0.25", "fine"), None, "line 2: spacing_mm must be a number"),
        (CLEAN.replace("0.25", "0,25"), None, "more cells"),
        (CLEAN + "images/a.png,p3,test,\n", None, "listed twice"),
        (CLEAN, "image,x,y,width,height\nimages/c.png,1,2,3,4\n", "not an image in cases.csv"),
        (CLEAN, 'image,x,y,width,height\nimages/a.png,"1,116",2,3,4\n', "thousands or a fraction"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(cases, boxes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, cases, boxes)


@pytest.mark.parametrize(("z", "has_slice"), [("0", True), ("", False), ("n/a", False)])
def test_an_unknown_slice_is_not_the_first_slice(z, has_slice, tmp_path):
    first, _ = load(tmp_path, CLEAN, f"image,x,y,width,height,z\nimages/a.png,1,2,3,4,{z}\n")
    assert first.marks[0].has_slice is has_slice


def cohort(rows):
    return [Case(Path(f"{n}.png"), str(patient), site, split) for n, (patient, site, split) in enumerate(rows)]


ENOUGH = [(100 + patient, site, "train") for patient in range(5) for site in "abc"]
rows = st.lists(st.tuples(st.integers(0, 9), st.sampled_from("abc"), st.sampled_from(["train", "test", ""])))


@given(rows, st.integers(0, 99))
def test_no_patient_is_on_two_sides_and_test_patients_are_on_neither(extra, seed):
    cases = cohort(ENOUGH + extra)
    training, validation = ({case.patient_key for case in part} for part in hold_out(cases, 0.2, seed))
    tested = {case.patient_key for case in cases if case.split == "test"}
    assert validation
    assert not training & validation
    assert training | validation == {case.patient_key for case in cases} - tested


@given(rows, st.integers(0, 99))
def test_folds_test_each_scan_once_and_train_on_equal_numbers(extra, seed):
    cases = cohort(ENOUGH + extra)
    folds = make_folds(cases, 5, seed)
    tested = [case.image for fold in folds for own in fold.testing.values() for case in own]
    assert sorted(tested) == sorted(case.image for case in cases)
    for fold in folds:
        assert len({len(own) for own in fold.training.values()}) == 1
        for site, own in fold.training.items():
            assert {case.site for case in own} == {site}
            assert not {case.patient for case in own} & {case.patient for case in fold.testing[site]}


def test_an_image_does_not_stand_in_for_its_missing_mask(tmp_path):
    (tmp_path / "1.png").touch()
    (tmp_path / "cases.csv").write_text("image,mask\nC:\\set\\1.png,C:\\set\\masks\\1.png\n")
    with pytest.raises(InputError, match="line 2: a mask is missing"):
        read_dataset(tmp_path)
