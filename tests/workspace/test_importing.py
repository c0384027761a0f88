import json
import os
from collections import Counter

import nibabel
import numpy as np
import pytest
import tifffile
from pydicom import uid

from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.errors import InputError
from dbt_mass.formats.reader import read
from dbt_mass.imaging.finding import Shape
from dbt_mass.workspace import arrivals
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


def test_importing_again_reads_only_the_labels_that_have_changed(workspace, tmp_path, monkeypatch):
    source = write_dataset(tmp_path / "set", [{"seed": n, "spacing_mm": 0.5} for n in (1, 2)])
    case_id, _ = import_path(workspace, source).case_ids
    opened, real = [], arrivals.read_mass_mask
    monkeypatch.setattr(arrivals, "read_mass_mask", lambda path, scan: opened.append(path.name) or real(path, scan))
    assert (+import_path(workspace, source).counts, opened) == ({"known": 2}, [])

    first = workspace.labels.content(workspace.labels.latest(case_id, "mass").id)
    right = (source / "mask1.png").read_bytes()
    for content in ((source / "mask2.png").read_bytes(), right):
        (source / "mask1.png").write_bytes(content)
        assert import_path(workspace, source).counts["labels"] == 1
    assert (workspace.labels.content(workspace.labels.latest(case_id, "mass").id), opened) == (first, ["mask1.png"] * 2)

    (source / "cases.csv").write_text((source / "cases.csv").read_text().replace(",0.5", ",0.25"))
    assert import_path(workspace, source).counts["labels"] == 0
    assert workspace.cases[case_id].scan().spacing.x == 0.25


def test_a_data_set_deep_in_a_folder_keeps_its_labels_and_splits(workspace, noise, tmp_path):
    write_dataset(tmp_path / "studies" / "north" / "2024" / "set", [{"seed": 1, "split": "test", "site": ""}])
    noise(tmp_path / "studies" / "north" / "p2" / "a.png", 1)
    assert import_path(workspace, tmp_path / "studies").counts["labels"] == 2
    assert [(case.hospital, case.split) for case in workspace.cases.all()] == [("north", "test"), ("north", "train")]


def test_an_export_has_integers_where_they_are_exact_and_no_part_of_a_damaged_scan(cli, workspace, tmp_path):
    (studies := tmp_path / "studies").mkdir()
    volume = np.random.default_rng(0).integers(0, 999, (9, 40, 38), np.uint16)
    late_fraction = volume.astype(np.float32)
    late_fraction[-1] += 0.5
    tifffile.imwrite(studies / "0.tif", late_fraction)
    for intercept in (1, -5):
        write_dicom(studies / f"{intercept}.dcm", volume, RescaleSlope=1, RescaleIntercept=intercept)
    content = write_dicom(studies / "damaged.dcm", volume + 9, uid.JPEG2000Lossless).read_bytes()
    at = content.rindex(b"\xff\x4f\xff\x51") + 8  # the last frame's size
    (studies / "damaged.dcm").write_bytes(content[:at] + bytes(4) + content[at + 4 :])
    assert import_path(workspace, studies).counts["new"] == 4
    assert "Left out case" in cli("export", "--workspace", workspace.folder, "--out", tmp_path / "out").stderr
    written = {file.name.split(".")[0]: read(file).array() for file in (tmp_path / "out" / "images").iterdir()}
    types = {workspace.cases[case_id].file_name: pixels.dtype.name for case_id, pixels in written.items()}
    assert types == {"0.tif": "float32", "1.dcm": "uint16", "-5.dcm": "int16"}
    assert all(np.array_equal(pixels, workspace.cases[case_id].scan().array()) for case_id, pixels in written.items())


def test_a_respelled_time_buries_no_label(cli, workspace, noise, square, tmp_path):
    noise(tmp_path / "a.png", 1)
    (case_id,) = import_path(workspace, tmp_path / "a.png").case_ids
    workspace.labels.add(case_id, square(), "Ana", time="2027-01-04T10:00:00+00:00")
    cli("export", "--workspace", workspace.folder, "--out", tmp_path / "out")
    copy = Workspace(tmp_path / "copy", create=True)
    import_path(copy, tmp_path / "a.png")
    later = copy.labels.add(case_id, square(6), "Bo", time="2027-01-04T11:00:00+00:00")
    for time in ("4/1/2027 10:00", "2027-01-04 12:00+02:00", "2027-01-04T12:00+02:00"):
        (tmp_path / "out/versions.csv").write_text(f"image,kind,author,time\nimages/{case_id}.png,mass,Ana,{time}")
        imported = import_path(copy, tmp_path / "out")
        assert (copy.labels.history(case_id), bool(imported.problems)) == ([later], "/" in time)


def test_accents_are_the_same_in_any_spelling_and_case(workspace, noise, tmp_path):
    noise(tmp_path / "mac" / "Zu\u0308rich" / "Mu\u0308ller" / "a.png", 1)
    noise(tmp_path / "typed" / "M\xdcLLER" / "b.png", 2)
    import_path(workspace, tmp_path / "mac")
    import_path(workspace, tmp_path / "typed", hospital="Z\xfcrich")
    assert len({(case.hospital, case.patient) for case in workspace.cases.all()}) == 1
    assert len(workspace.cases.search("m\xfcller")) == 2
