"""The loop of 3D Slicer's plugin, against the real server."""

import json
from pathlib import Path

import httpx
import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from monailabel.client.client import MONAILabelClientException
from PIL import Image

import dbt_mass
from dbt_mass.cohort.phantom import Phantom
from simulated_files import write_dataset, write_dicom, write_series, write_zip
from slicer_stand_in import Slicer


def stored(workspace, case_id, kind="mass"):
    version = workspace.labels.latest(case_id, kind)
    return version and workspace.labels.content(version.id).values(workspace.cases[case_id].scan()).array()


def refusal(call, *arguments, **named):
    with pytest.raises(MONAILabelClientException, match=r"Status: 4\d\d") as raised:
        call(*arguments, **named)
    return raised.value.msg


def test_outline_click_brush_submit_and_reopen(slicer, workspace, case):
    slicer.next("open", case=case.id)
    result = dbt_mass.segment(workspace.cases[case.id].scan())
    assert np.array_equal(slicer.segments["mass"], result.mass.array())
    assert workspace.labels.history(case.id) == []
    slicer.click([(mass.x, mass.y, 0) for mass in case.masses])
    assert all(slicer.segments["mass"][0, mass.y, mass.x] for mass in case.masses)
    slicer.segments["mass"][0, 5:9, 5:9] = slicer.segments["unsure"][0, 20:30, 5:9] = True
    sent = slicer.segments["mass"] + 2 * slicer.segments["unsure"]
    slicer.submit()
    (version,) = workspace.labels.history(case.id)
    assert (version.kind, version.author, version.model) == ("mass", slicer.client._client_id, result.model)
    assert np.array_equal(stored(workspace, case.id), sent)

    assert slicer.next("open")["id"] == case.id
    assert np.array_equal(slicer.segments["mass"] + 2 * slicer.segments["unsure"], sent)
    listed = slicer.client.datastore()["objects"][case.id]["labels"]["original"]["info"]
    assert list(listed["params"]["label_names"]) == ["mass", "unsure"]
    file = slicer.client.download_label(case.id, "original")
    assert np.array_equal(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(file)), sent)
    slicer.click([(case.masses[0].x, case.masses[0].y, 0)])
    assert slicer.segments["mass"][0, 5:9, 5:9].all()


def oblique(volume, path):
    turn = nibabel.eulerangles.euler2mat(0.3, -0.2, 0.1) @ np.diag([0.5, -0.5, 1.5])
    nibabel.save(nibabel.Nifti1Image(volume.T, nibabel.affines.from_matvec(turn, [9, -40, 7])), path)


def slices_first(volume, path):
    nibabel.save(nibabel.Nifti1Image(volume.transpose(0, 2, 1), np.diag([1.5, 0.5, 0.5, 1])), path)


def stack(volume, path):
    path.mkdir()
    for z, pixels in enumerate(volume):
        Image.fromarray(pixels).save(path / f"{z + 8}.PNG")


FORMS = {
    "flat.JPG": lambda v, path: Image.fromarray((v[2] // 4).astype(np.uint8)).save(path),
    "true2d.nii": lambda v, path: nibabel.save(nibabel.Nifti1Image(v[2].T, np.diag([0.5, 0.5, 1, 1])), path),
    "inverted.dcm": lambda v, path: write_dicom(path, 1023 - v[2], PhotometricInterpretation="MONOCHROME1"),
    "frames.dcm": lambda v, path: write_dicom(path, v, PixelSpacing=[0.5, 0.55]),
    "series": lambda v, path: write_series(path, v),
    "series.zip": lambda v, path: write_zip(path, write_series(path.with_suffix(""), v)[0].parent),
    "float.tiff": lambda v, path: tifffile.imwrite(path, v.astype(np.float32) / 7),
    "oblique.nii.gz": oblique,
    "slices-first.nii.gz": slices_first,
    "itk.mhd": lambda v, path: SimpleITK.WriteImage(SimpleITK.GetImageFromArray(v), path),
    "stack": stack,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_lines_up_voxel_for_voxel(slicer, workspace, add, tmp_path, form):
    phantom = Phantom(300 + list(FORMS).index(form), (5, 420, 320), masses=1)
    FORMS[form](phantom.scan.array(), tmp_path / form)
    case_id, scan = add(tmp_path / form, stack=True), dbt_mass.read(tmp_path / form)

    def ours(array):
        return np.moveaxis(array, 2 - scan.slice_axis, 0)

    slicer.next("open", case=case_id)
    assert np.array_equal(ours(SimpleITK.GetArrayFromImage(slicer.image)), scan.array())
    assert ("float" in slicer.image.GetPixelIDTypeAsString()) == (form == "float.tiff")
    assert np.array_equal(ours(slicer.segments["mass"]), dbt_mass.segment(scan).mass.array())
    mass, z = phantom.masses[0], min(phantom.masses[0].z, scan.depth - 1)
    point = [mass.x, mass.y]
    point.insert(scan.slice_axis, z)
    slicer.click([point])
    assert ours(slicer.segments["mass"])[z, mass.y, mass.x]
    slicer.segments["mass"][0, 1, 2] = True
    slicer.submit()
    assert np.array_equal(stored(workspace, case_id), ours(slicer.segments["mass"]))


def test_menus_change_the_proposal(slicer, workspace, case):
    slicer.next("open", case=case.id)
    menus, scan = slicer.info["models"]["mass"]["config"], workspace.cases[case.id].scan()
    reply = slicer.infer("mass", voting="majority", threshold="0.1", model_version=menus["model_version"][1])
    expected = dbt_mass.segment(scan, voting="majority", threshold=0.1)
    assert [finding["score"] for finding in reply["findings"]] == [finding.score for finding in expected.findings]
    slicer.infer("regions", region_model=menus["region_model"][1])
    regions = dbt_mass.segment(scan, region_model="unet").regions.labels.array()
    assert np.array_equal(slicer.segments["breast"] + 2 * slicer.segments["pectoral"], regions)
    assert "config" not in slicer.info
    assert (slicer.info["models"]["mass_click"]["type"], slicer.info["models"]["mass_click"]["dimension"]) == (
        "deepgrow",
        3,
    )


def test_correcting_regions_says_nothing_about_the_mass_proposal(slicer, workspace, case):
    slicer.next("open", segment=False, case=case.id)
    slicer.infer("mass", threshold=0.01)
    slicer.infer("regions")
    assert slicer.segments["mass"].any()
    slicer.segments["pectoral"][0, :3, -3:] = True
    regions = np.where(slicer.segments["pectoral"], 2, slicer.segments["breast"])
    assert "mass proposal was not saved" in slicer.submit()["message"]
    assert stored(workspace, case.id) is None
    hidden = slicer.segments["mass"]
    assert np.array_equal(stored(workspace, case.id, "regions")[~hidden], regions[~hidden])
    assert stored(workspace, case.id, "regions")[hidden].all()
    slicer.submit()
    assert [version.kind for version in workspace.labels.history(case.id)] == ["mass", "regions"]


def test_correcting_a_mass_says_nothing_about_the_region_proposal(slicer, workspace, case):
    slicer.next("open", case=case.id)
    slicer.infer("regions")
    slicer.segments["mass"][0, 200:220, 100:120] ^= True
    slicer.submit()
    assert [version.kind for version in workspace.labels.history(case.id)] == ["mass"]


@pytest.mark.parametrize("erase", [True, False])
def test_beside_a_region_proposal_masses_are_asked_about(slicer, workspace, case, erase):
    slicer.next("open", segment=False, case=case.id)
    slicer.infer("mass", threshold=0.01)
    slicer.infer("regions")
    slicer.segments["mass"] &= not erase
    assert "once more" in refusal(slicer.submit)
    assert workspace.labels.history(case.id) == []
    assert [version["kind"] for version in slicer.submit()["versions"]] == ["mass", "regions"][: 2 - erase]
    assert np.array_equal(stored(workspace, case.id), slicer.segments["mass"])


def test_regions_alone_make_no_negative(slicer, workspace, case):
    slicer.next("open", segment=False, case=case.id)
    slicer.infer("regions")
    slicer.submit()
    assert [version.kind for version in workspace.labels.history(case.id)] == ["regions"]


def test_an_untouched_segmentation_is_a_negative_only_when_sent_again(slicer, workspace, case):
    slicer.next("open", segment=False, case=case.id)
    assert "once more" in refusal(slicer.submit)
    assert workspace.labels.history(case.id) == []
    assert slicer.submit()["message"] == "Saved: no mass."
    assert not stored(workspace, case.id).any()


def test_erasing_a_proposal_is_a_negative(slicer, workspace, case):
    slicer.next("open", segment=False, case=case.id)
    slicer.infer("mass", threshold=0.01)
    slicer.segments["mass"][:] = False
    slicer.submit()
    assert not stored(workspace, case.id).any()


def test_values_are_positions_among_the_segments_that_remain(slicer, workspace, case):
    slicer.next("open", segment=False, case=case.id)
    slicer.segments = {name: np.zeros((1, 500, 380), bool) for name in ("background", "Mass ", "unsure")}
    slicer.segments["Mass "][0, 10:20, 10:20] = True
    slicer.submit()
    assert np.array_equal(stored(workspace, case.id), slicer.segments["Mass "])


def test_a_submission_based_on_an_older_version_is_kept_and_flagged(slicer, server, workspace, case, tmp_path):
    other = Slicer(server.url, tmp_path / "other", "other")
    for size, reader in enumerate((slicer, other), 5):
        reader.next("open", segment=False, case=case.id)
        reader.segments["mass"][0, :size, :size] = True
    slicer.submit()
    assert "flagged" in other.submit()["message"]
    assert [(v.author == "other", v.stale) for v in workspace.labels.history(case.id)] == [(True, True), (False, False)]
    assert slicer.next("review")["id"] == case.id
    assert slicer.segments["mass"].sum() == 36
    assert not slicer.submit()["versions"][0]["stale"]


def test_what_is_not_a_label_of_this_scan_is_refused(slicer, workspace, case):
    slicer.next("open", segment=False, case=case.id)
    slicer.segments["mass"][0, 10:20, 10:20] = True
    path, info = slicer.label_file()
    good = SimpleITK.ReadImage(path)

    def sent(label=good, name="bad.nii.gz", tag="", info=info):
        SimpleITK.WriteImage(label, file := slicer.folder / name)
        return refusal(slicer.client.save_label, case.id, str(file), tag, {"label_info": info})

    moved = SimpleITK.Image(good)
    moved.SetOrigin((3, 0, 0))
    for label in (good[:100], good[::-1], moved, SimpleITK.PermuteAxes(good, (1, 0, 2))):
        assert "wrong grid" in sent(label)
    assert "'segment_1' is unknown" in sent(info=[*info[:-1], {"name": "Segment_1"}])
    assert "only 2 segments" in sent(info=info[:2])
    assert "only 0 and 1" in sent(info=None)
    assert ".nii.gz" in sent(name="label.seg.nrrd")
    assert "person's final label" in sent(tag="original") == sent(tag="../../x")
    path.write_bytes(b"not a label")
    assert "damaged" in refusal(slicer.client.save_label, case.id, str(path), params={"label_info": info})
    assert workspace.labels.history(case.id) == []


def test_a_volume_opened_by_hand(slicer, workspace, tmp_path):
    volume, file = Phantom(400, (5, 420, 320)).scan.array(), tmp_path / "tmp1.nii.gz"
    oblique(volume, file)
    before = workspace.cases.count()
    slicer.load(file, "../../Jane Doe: 3 MLO")
    slicer.session = slicer.client.create_session(str(file))["session_id"]
    assert slicer.client.get_session(slicer.session)
    model = slicer.infer("mass")["model"]
    assert workspace.cases.count() == before
    case_id = slicer.client.upload_image(str(file), slicer.id)["image"]
    slicer.segments["mass"][0, 1, 2] = True
    slicer.submit()
    assert np.array_equal(stored(workspace, case_id), slicer.segments["mass"])
    assert (workspace.cases[case_id].patient, workspace.labels.latest(case_id, "mass").model) == ("", model)
    assert not any(b"Jane" in p.read_bytes() or "Jane" in p.name for p in workspace.folder.rglob("*") if p.is_file())

    oblique(volume + 1, file)
    assert "other pixels" in refusal(slicer.client.upload_image, str(file), case_id)
    assert slicer.client.upload_image(str(file), slicer.id)["image"] != case_id
    assert np.array_equal(workspace.cases[case_id].scan().array(), volume)


def test_a_copy_opened_by_hand_keeps_its_own_grid(slicer, workspace, case, tmp_path):
    oblique(case.scan.array(), file := tmp_path / "copy.nii.gz")
    slicer.load(file, "copy")
    assert slicer.client.upload_image(str(file), "copy")["image"] == case.id
    slicer.click([(case.masses[0].x, case.masses[0].y, 0)])
    slicer.submit()
    assert np.array_equal(stored(workspace, case.id), slicer.segments["mass"])
    slicer.load(file, "again")
    slicer.client.upload_image(str(file), "again")
    assert "once more" in refusal(slicer.submit)
    assert slicer.submit()["versions"][0]["stale"]


def test_a_download_names_no_patient(slicer, workspace, add, tmp_path):
    (folder := tmp_path / "studies" / "north" / "Planted Name").mkdir(parents=True)
    pixels = Phantom(401, (1, 420, 320)).scan.slice()
    write_dicom(folder / "Planted.dcm", pixels, PatientName="Planted^Name", PatientID="Planted7")
    sample = slicer.next("open", case=add(tmp_path / "studies"))
    seen = [sample, slicer.infer("mass"), slicer.client.datastore(), slicer.client.info()]
    log = workspace.folder.with_name("server.log").read_text()
    assert "planted" not in (str(seen) + log + (slicer.folder / sample["name"]).read_text("latin-1")).lower()
    assert "path" not in sample
    (folder / "Planted.dcm").unlink()
    assert "cannot be reached" in (message := refusal(slicer.infer, "mass"))
    assert "Planted" not in message


def test_requests_name_only_known_cases_and_parameters(slicer, case, tmp_path):
    slicer.next("open", case=case.id)
    for name in (str(tmp_path / "scan.png"), "../workspace.sqlite", ""):
        assert "no case" in refusal(slicer.client.infer, "mass", name, {})
    for name in ("image", "model", "save_label", "label_tag", "result_file", "device"):
        assert f"unknown field `{name}`" in refusal(slicer.client.infer, "mass", case.id, {name: "x"})
    assert "no model" in refusal(slicer.infer, "mass", model_version=str(tmp_path))
    assert "from 0 to 1" in refusal(slicer.infer, "mass", threshold="nan")
    assert "outside the scan" in refusal(slicer.click, [(5000, 1, 0)])
    assert "masses only" in refusal(slicer.infer, "mass_click", label="breast")
    assert "no such" in refusal(slicer.client.infer, "other", case.id, {})
    assert "must be one of" in refusal(slicer.client.train_start, "mass", {"recipe": str(tmp_path / "recipe.toml")})


def test_a_corrected_spacing_reaches_the_next_download(slicer, add, tmp_path):
    for spacing in (0.5, 0.25):
        slicer.next("open", case=add(write_dataset(tmp_path / "set", [{"seed": 402, "spacing_mm": spacing}])))
        assert slicer.image.GetSpacing()[0] == spacing


def test_monai_labels_own_loader_offers_what_the_server_does(server, workspace):
    from dbt_mass import main  # noqa: I001  First, since it makes the rest of MONAI Label importable.
    from monailabel.interfaces.utils.app import app_instance

    stock = app_instance(str(Path(main.__file__).parent), str(workspace.folder), {})
    assert json.loads(json.dumps(stock.info())) == httpx.get(f"{server.url}/info/").json()
