import json
import os
import shutil
from collections import Counter

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.errors import InputError
from dbt_mass.imaging.finding import Shape
from dbt_mass.workspace.as_dataset import labelled_cases
from dbt_mass.workspace.importing import import_path
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.uploads import add_uploads
from simulated_files import write_dataset, write_dicom


def contents(workspace):
    latest = [workspace.labels.all_latest(kind) for kind in ("mass", "regions")]
    return {
        case.id: (
            (case.hospital, case.patient, case.split, case.scan().spacing),
            [(v.author, v.time, v.model, workspace.labels.content(v.id)) for of in latest if (v := of.get(case.id))],
        )
        for case in workspace.cases.all()
    }


def test_a_patient_comes_from_the_header_before_the_folder(workspace, noise, tmp_path):
    root = tmp_path / "studies"
    for seed, name in enumerate(["North/7/a.png", "North/7/b.TIFF", "south/7/a.png", "south/loose.png", "top.png"]):
        noise(root / name, seed)
    (root / "North" / "8").mkdir()
    write_dicom(root / "North/8/x.dcm", noise(tmp_path / "x.png", 9), PatientID="7")
    (root / "North/7/._a.png").write_bytes(b"resource fork")
    assert not import_path(workspace, root).problems
    cases = {os.path.relpath(case.source.path, root): case for case in workspace.cases.all()}
    north = {cases[name].patient for name in ("North/7/a.png", "North/7/b.TIFF", "North/8/x.dcm")}
    assert len(north) == 1
    assert cases["south/7/a.png"].patient not in {"", *north}
    assert [(cases[n].hospital, cases[n].patient) for n in ("south/loose.png", "top.png")] == [
        ("south", ""),
        ("local", ""),
    ]


def test_splits_are_by_patient_and_never_move(workspace, noise, tmp_path):
    for seed in range(48):
        noise(tmp_path / "studies" / "ab"[seed % 2] / f"p{seed // 4}" / f"{seed}.png", seed)
    for seed in range(100, 110):
        noise(tmp_path / "studies" / "a" / f"{seed}.png", seed)
    import_path(workspace, tmp_path / "studies", test_patients=2)
    before = {(case.hospital, case.patient, case.split) for case in workspace.cases.all()}
    assert Counter(split for _, patient, split in before if patient) == {"train": 16, "validation": 4, "test": 4}
    assert {split for _, patient, split in before if not patient} == {"train"}
    for seed in range(200, 215):
        noise(tmp_path / "studies" / "a" / f"p{seed - 200}" / "later.png", seed)
    import_path(workspace, tmp_path / "studies", test_patients=2)
    after = {(case.hospital, case.patient, case.split) for case in workspace.cases.all()}
    assert before < after
    assert len({row[:2] for row in after}) == len(after) == len(before) + 3
    assert sum(split == "test" for *_, split in after) == 4


def test_copies_are_known_by_their_pixels(workspace, noise, tmp_path):
    write_dicom(tmp_path / "copy.dcm", noise(tmp_path / "first.png", 1))
    volume = np.random.default_rng(0).integers(0, 999, (9, 40, 38), np.uint16)
    tifffile.imwrite(tmp_path / "v1.tif", volume)
    nibabel.save(nibabel.Nifti1Image(volume.T.astype(np.float32), np.eye(4)), tmp_path / "v2.nii")
    volume[0, 0, 0] += 1
    tifffile.imwrite(tmp_path / "v3.tif", volume)
    assert import_path(workspace, tmp_path).counts["new"] == 3
    assert +import_path(workspace, tmp_path).counts == {"known": 5}


def test_moved_changed_and_offline_sources(workspace, noise, square, tmp_path):
    pixels = noise(tmp_path / "share" / "scan.png", 1)
    (case_id,) = import_path(workspace, tmp_path / "share").case_ids
    workspace.labels.add(case_id, square(), "Ana")
    (tmp_path / "share").rename(tmp_path / "moved")
    (tmp_path / "share").mkdir()
    import_path(workspace, tmp_path / "share")
    with pytest.raises(InputError, match="cannot be reached"):
        workspace.cases[case_id].scan()
    assert import_path(workspace, tmp_path / "moved").counts["relinked"] == 1
    os.utime(tmp_path / "moved" / "scan.png", (1, 1))
    assert np.array_equal(workspace.cases[case_id].scan().slice(), pixels)
    noise(tmp_path / "moved" / "scan.png", 2)
    with pytest.raises(InputError, match="has changed"):
        workspace.cases[case_id].scan()
    imported = import_path(workspace, tmp_path / "moved")
    assert (imported.counts["changed"], workspace.labels.history(imported.case_ids[0])) == (1, [])
    assert workspace.labels.content(workspace.labels.latest(case_id, "mass").id) == square()


@pytest.mark.parametrize("depth", [1, 6])
def test_an_export_imports_back_the_same(cli, workspace, tmp_path, depth):
    splits = ["train", "train", "validation", "test", "train"]
    rows = [{"seed": n, "split": split, "masses": n % 3, "spacing_mm": 0.5} for n, split in enumerate(splits)]
    rows[4] |= {"read": "false"}
    source = write_dataset(tmp_path / "Planted", [row | {"patient": f"Planted{row['seed']}"} for row in rows], depth)
    before = {path: path.read_bytes() for path in source.iterdir()}
    ids = import_path(workspace, source).case_ids
    mass, doubt = (Shape.of(np.tri(9, dtype=bool)[None], at, 30, depth - 1) for at in (20, 60))
    workspace.labels.add(ids[1], MassLabel((mass,), (doubt,)), "@ana", "some-model")
    assert import_path(workspace, source).counts["labels"] == 0
    assert before == {path: path.read_bytes() for path in source.iterdir()}

    out = tmp_path / "out"
    assert cli("export", "--workspace", workspace.folder, "--out", out).exit_code == 0
    assert not any(b"lanted" in file.read_bytes() + bytes(file.relative_to(out)) for file in out.rglob("*.*"))
    exported = read_dataset(out)
    assert [case.split for case in exported] == splits
    assert [case.has_mass_labels for case in exported] == [True] * 4 + [False]
    assert (exported[0].marks, [mark.is_mass for mark in exported[1].marks]) == ((), [True, False])
    assert cli("import", out, "--workspace", tmp_path / "second").exit_code == 0
    assert contents(Workspace(tmp_path / "second")) == contents(workspace)
    assert +import_path(workspace, out).counts == {"known": 5, "known labels": 9}


def test_a_test_row_without_a_patient_neither_trains_nor_tests(workspace, tmp_path):
    rows = [{"seed": n, "split": split, "patient": ""} for n, split in enumerate(["test", "validation", "train"])]
    ids = import_path(workspace, write_dataset(tmp_path / "set", rows)).case_ids
    cases = labelled_cases(workspace, "mass", tmp_path / "masks", ("train", "validation", "test"))
    assert [(case.stored.id, case.split) for case in cases] == [(ids[1], "train"), (ids[2], "train")]


def test_a_monai_label_folder(workspace, tmp_path):
    root, names = tmp_path / "stock", ["named", "plain", "proposed", "untouched", "strange"]
    for tag in ("final", "original"):
        (root / "labels" / tag).mkdir(parents=True)
    for seed, name in enumerate(names):
        values = np.zeros((30, 40, 1), np.uint8)
        values[5:9, 6:12] = {"named": 2, "untouched": 0}.get(name, 1)
        image = np.random.default_rng(seed).integers(0, 99, values.shape, np.uint8)
        tag = "original" if name == "proposed" else "final"
        for array, folder in ((image, root), (values, root / "labels" / tag)):
            nibabel.save(nibabel.Nifti1Image(array, np.eye(4)), folder / f"{name}.nii.gz")
    segments = {"named": ["unsure", "mass"], "strange": ["spleen"]}
    info = {n: {"client_id": "Ana", "label_info": [{"name": s, "idx": 7} for s in own]} for n, own in segments.items()}
    index = {"objects": {name: {"labels": {"final": {"info": own}}} for name, own in info.items()}}
    (root / "datastore_v2.json").write_text(json.dumps(index))
    imported = import_path(workspace, root)
    assert (imported.counts["new"], ["spleen" in cause for _, cause in imported.problems]) == (5, [True])
    latest = {workspace.cases[case_id].file_name: v for case_id, v in workspace.labels.all_latest("mass").items()}
    assert {name: v.author for name, v in latest.items()} == {"named.nii.gz": "Ana", "plain.nii.gz": "imported"}
    expected = MassLabel((Shape.of(np.ones((1, 6, 4), bool), 5, 6),))
    assert all(workspace.labels.content(version.id) == expected for version in latest.values())


def test_a_bad_file_stops_no_other_and_a_dry_run_stores_nothing(cli, noise, tmp_path):
    (tmp_path / "studies" / "north").mkdir(parents=True)
    tags = {"Manufacturer": "HOLOGIC", "ImageLaterality": "L", "ViewPosition": "CC"}
    write_dicom(tmp_path / "studies/north/a.dcm", noise(tmp_path / "x.png", 1), **tags)
    (tmp_path / "studies/north/bad.png").write_bytes(b"")
    dry = cli("import", tmp_path / "studies", "--workspace", tmp_path / "w", "--dry-run")
    assert dry.stdout.splitlines()[1].lower().split() == ["north", "hologic", "mammogram", "l", "cc", "1"]
    assert not (tmp_path / "w").exists()
    real = cli("import", tmp_path / "studies", "--workspace", tmp_path / "w")
    assert (real.exit_code, "bad.png: the file is empty" in real.stderr) == (1, True)
    assert Workspace(tmp_path / "w").cases.count() == 1


def test_a_backup_is_a_whole_workspace(cli, workspace, noise, square, tmp_path):
    noise(tmp_path / "upload.png", 1)
    (case_id,) = add_uploads(workspace, [tmp_path / "upload.png"]).case_ids
    Image.new("L", (4, 4)).save(tmp_path / "upload.png")
    workspace.labels.add(case_id, square(), "Ana")
    version = workspace.models.promote(workspace.models.all("regions")[1].version).version
    expected = contents(workspace)
    assert cli("backup", "--workspace", workspace.folder, "--out", tmp_path / "copy").exit_code == 0
    assert cli("backup", "--workspace", workspace.folder, "--out", tmp_path / "copy").exit_code == 1
    shutil.rmtree(workspace.folder)
    assert cli("restore", tmp_path / "copy", "--workspace", workspace.folder).exit_code == 0
    restored = Workspace(workspace.folder)
    assert (contents(restored), restored.models.load("regions").card.version) == (expected, version)


def test_a_newer_or_damaged_workspace_is_refused(workspace):
    workspace.database.run("PRAGMA user_version = 99")
    workspace.database.close()
    with pytest.raises(InputError, match="newer dbt-mass"):
        Workspace(workspace.folder)
    (workspace.folder / "workspace.sqlite").write_bytes(b"damaged" * 999)
    with pytest.raises(InputError, match="cannot use the workspace"):
        Workspace(workspace.folder)


def test_an_import_never_buries_a_persons_label(workspace, noise, square, tmp_path):
    noise(tmp_path / "set" / "a.png", 1)
    (case_id,) = import_path(workspace, tmp_path / "set").case_ids
    mine = workspace.labels.add(case_id, square(), "Ana")
    (tmp_path / "set/cases.csv").write_text("image\na.png")
    (tmp_path / "set/boxes.csv").write_text("image,x,y,width,height")
    assert "1 labels left out" in import_path(workspace, tmp_path / "set").summary()
    assert workspace.labels.history(case_id) == [mine]


def test_folders_of_patients_are_not_taken_for_hospitals(workspace, noise, tmp_path):
    for seed in range(10):
        noise(tmp_path / "scans" / f"Smith{seed}" / "a.png", seed)
    (tmp_path / "scans" / os.fsdecode(b"M\xfcller.png")).write_bytes((tmp_path / "scans/Smith0/a.png").read_bytes())
    import_path(workspace, tmp_path / "scans")
    assert (workspace.cases.hospitals(), len({case.patient for case in workspace.cases.all()})) == (["local"], 10)
    assert "rename it" in import_path(workspace, tmp_path / "scans", hospital="nroth").problems[0][1]
    import_path(workspace, tmp_path / "scans", hospital="north")
    import_path(workspace, tmp_path / "scans", hospital="north", test_patients=3)
    assert workspace.cases.hospitals() == ["north"]
    assert Counter(case.split for case in workspace.cases.all()) == {"train": 5, "validation": 2, "test": 3}


def test_one_person_under_two_names_has_one_split(workspace, noise, tmp_path):
    north = tmp_path / "studies" / "north"
    for name, seed in (("Interesting/copy.png", 1), ("p1/cc.png", 1), ("p1/mlo.png", 2)):
        noise(north / name, seed)
    import_path(workspace, tmp_path / "studies", test_patients=1)
    assert [case.split for case in workspace.cases.all()] == ["test", "test"]

    for seed in (3, 4, 5):
        write_dicom(tmp_path / f"{seed}.dcm", noise(tmp_path / "x.png", seed), PatientID="77")
    add_uploads(workspace, [tmp_path / "3.dcm"], draft=True)
    import_path(workspace, tmp_path / "4.dcm")
    for seed in (3, 5):
        import_path(workspace, tmp_path / f"{seed}.dcm", hospital="south", test_patients=1)
    assert [case.split for case in workspace.cases.all()] == ["test"] * 5


def test_a_table_corrects_the_folders(workspace, noise, tmp_path):
    for seed in range(6):
        noise(tmp_path / "studies" / "north" / f"visit{seed}" / "a.png", seed)
    import_path(workspace, tmp_path / "studies")
    rows = [f"north/visit{seed}/a.png,A,north" for seed in range(6)]
    (tmp_path / "studies/cases.csv").write_text("\n".join(["image,patient,site", *rows]))
    import_path(workspace, tmp_path / "studies")
    assert len({(case.patient, case.split) for case in workspace.cases.all()}) == 1
