import shutil
import subprocess
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

import dbt_mass
from simulated_files import write_dicom

TILTED = [0, 1, 0, 0.2955202, 0, -0.9553365]
NORMAL = np.cross(TILTED[:3], TILTED[3:]).round(6)
PATIENT = {
    "SpecificCharacterSet": "ISO_IR 100",
    "PatientName": "Müller^Anna",
    "PatientID": "P-17",
    "PatientBirthDate": "19600102",
    "PatientSex": "F",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
    "StudyDate": "20200304",
    "StudyTime": "101500",
    "StudyID": "S1",
}
PLACED = {"FrameOfReferenceUID": "1.2.826.0.1.3680043.8.498.2"}


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def multi_frame(step, measures, stride=1, **tags):
    def write(path, volume):
        order = np.arange(len(volume)) * stride % len(volume)
        frames = [
            item(
                PlanePositionSequence=[item(ImagePositionPatient=(NORMAL * z * step).round(5).tolist())],
                PlaneOrientationSequence=[item(ImageOrientationPatient=TILTED)],
            )
            for z in order
        ]
        shared = [item(PixelMeasuresSequence=[item(**measures)])]
        groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": frames}
        return write_dicom(path, volume[order], **PATIENT, **groups, **tags)

    return write


def file_a_slice(path, volume):
    path.mkdir()
    tags = {**PATIENT, **PLACED, "SeriesInstanceUID": uid.generate_uid(), "PixelSpacing": [0.4, 0.38]}
    tags |= {"SOPClassUID": uid.CTImageStorage, "BodyPartExamined": "BREAST", "ImageOrientationPatient": TILTED}
    for z, pixels in enumerate(volume):
        write_dicom(path / f"{-z % 7}-{z}", pixels, ImagePositionPatient=(NORMAL * z).round(5).tolist(), **tags)
    return path


MEASURES = {"PixelSpacing": [0.4, 0.38], "SliceThickness": 1}
VOLUMES = {
    "placed": multi_frame(1, MEASURES, **PLACED),
    "placed backwards": multi_frame(-1, MEASURES, **PLACED),
    "shuffled": multi_frame(1, MEASURES, stride=7, **PLACED),
    "a file a slice": file_a_slice,
    "no frame of reference": multi_frame(1, MEASURES),
    "one position and no spacing": multi_frame(0, {"SliceThickness": 65}, **PLACED),
    "no distance between slices": multi_frame(0, {"PixelSpacing": [0.4, 0.4]}, **PLACED),
    "bare": lambda path, volume: write_dicom(path, volume, StudyInstanceUID=PATIENT["StudyInstanceUID"]),
}
FLAT = {
    "mammogram": {**PATIENT, "ImagerPixelSpacing": [0.4, 0.4]},
    "anonymised badly": {**PATIENT, "PatientBirthDate": "00000000", "PatientSex": "FEMALE", "StudyTime": ""},
}


@pytest.fixture(scope="module", params=[*VOLUMES, *FLAT, "no mass"])
def written(request, volume, volume_result, flat, tmp_path_factory):
    """The result, its source headers and its folder. The network runs once for all the volumes."""
    folder, form = tmp_path_factory.mktemp("dicom"), request.param
    if form in FLAT:
        with pydicom.config.disable_value_validation():
            result = dbt_mass.segment(write_dicom(folder / "in", flat.scan.slice(), **FLAT[form]))
    else:
        scan = dbt_mass.read(VOLUMES.get(form, VOLUMES["placed"])(folder / "in", volume))
        result = replace(volume_result, scan=scan).decided(threshold=1 if form == "no mass" else None)
    assert bool(result.accepted) == (form != "no mass")
    dbt_mass.write(result, folder / "out", dicom=True)
    return result, [pydicom.dcmread(path, stop_before_pixels=True) for path in result.scan.origin.files], folder / "out"


def read_mask(folder, sources, depth):
    segmentation = hd.seg.segread(folder / "segmentation.dcm")
    options = {"combine_segments": True, "assert_missing_frames_are_empty": True}
    if len(sources) == depth:
        return segmentation.get_pixels_by_source_instance([source.SOPInstanceUID for source in sources], **options)
    return segmentation.get_pixels_by_source_frame(sources[0].SOPInstanceUID, range(1, depth + 1), **options)


def validator_errors(path):
    if not shutil.which("dciodvfy"):
        pytest.skip("dciodvfy (Debian's dicom3tools) is not on the PATH")
    lines = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace").stderr.splitlines()
    assert {"Segmentation", "ComprehensiveSR"} & set(lines)
    return [line for line in lines if line.startswith("Error")]


def test_the_segmentation_reads_back_to_the_mask(written, volume):
    result, sources, folder = written
    labels = read_mask(folder, sources, result.scan.depth)
    if len(sources) == 1 and result.scan.is_volume:  # Into the scan's order, by the frames' own pixels.
        stored = [frame.tobytes() for frame in pydicom.dcmread(result.scan.origin.files[0]).pixel_array]
        labels = labels[[stored.index(pixels.tobytes()) for pixels in volume]]
    assert ((labels > 0) == result.mass.array()).all()
    for number, mass in enumerate(result.accepted, 1):
        assert (labels[mass.best_slice][mass.box.plane][mass.shape.on(mass.best_slice)] == number).all()


def test_geometry_is_the_sources_own_or_absent(written):
    result, sources, folder = written
    segmentation = pydicom.dcmread(folder / "segmentation.dcm")
    measures = segmentation.SharedFunctionalGroupsSequence[0].get("PixelMeasuresSequence")
    spacing = result.scan.spacing
    assert (measures and measures[0].PixelSpacing) == ([spacing.y, spacing.x] if spacing and spacing.z else None)
    is_placed = "FrameOfReferenceUID" in sources[0] and bool(spacing and spacing.z)
    assert segmentation.get("FrameOfReferenceUID") == (PLACED["FrameOfReferenceUID"] if is_placed else None)
    for frame in segmentation.PerFrameFunctionalGroupsSequence:
        assert ("PlanePositionSequence" in frame) == is_placed
        if is_placed:
            reference = frame.DerivationImageSequence[0].SourceImageSequence[0]
            source = next(source for source in sources if source.SOPInstanceUID == reference.ReferencedSOPInstanceUID)
            assert reference.ReferencedSOPClassUID == source.SOPClassUID
            if number := reference.get("ReferencedFrameNumber"):
                source = source.PerFrameFunctionalGroupsSequence[number - 1].PlanePositionSequence[0]
            assert frame.PlanePositionSequence[0].ImagePositionPatient == pytest.approx(source.ImagePositionPatient)


def test_the_report_measures_each_segment_in_the_sources_study(written):
    result, sources, folder = written
    report, segmentation = hd.sr.srread(folder / "measurements.dcm"), pydicom.dcmread(folder / "segmentation.dcm")
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    for output in (report, segmentation):
        assert output.StudyInstanceUID == sources[0].StudyInstanceUID
        assert (output.PatientName, output.PatientID) == (
            sources[0].get("PatientName", ""),
            sources[0].get("PatientID", ""),
        )
    assert {source.SOPInstanceUID for source in sources} <= {found[2] for found in report.get_evidence()}
    groups = report.content.get_volumetric_roi_measurement_groups()
    for number, (group, mass) in enumerate(zip(groups, result.accepted, strict=True), 1):
        assert group.referenced_segment.referenced_segment_numbers == [number]
        assert group.referenced_segment.referenced_sop_instance_uid == segmentation.SOPInstanceUID
        (diameter,) = group.get_measurements(codes.SCT.LongAxis)
        assert diameter.value == round(mass.size.diameter_mm or mass.size.diameter_px, 1)
        assert diameter.unit.value == ("mm" if mass.size.diameter_mm else "{pixels}")


def test_both_files_pass_dciodvfy(written):
    assert [validator_errors(written[2] / name) for name in ("segmentation.dcm", "measurements.dcm")] == [[], []]


def test_a_real_mammogram_gets_valid_dicom(cli, shared, tmp_path):
    source = shared / "data/files/ge-presentation.dcm"
    assert cli("segment", source, "--out", tmp_path, "--dicom", "--threshold", 0.01).exit_code == 0
    folder = tmp_path / source.stem
    mask = np.asarray(Image.open(folder / "mass.png")) > 0
    assert mask.any()
    assert ((read_mask(folder, [pydicom.dcmread(source)], 1)[0] > 0) == mask).all()
    assert validator_errors(folder / "segmentation.dcm") == validator_errors(folder / "measurements.dcm") == []


def test_a_file_without_a_preamble_gets_valid_dicom(cli, flat, tmp_path):
    source = pydicom.dcmread(write_dicom(tmp_path / "bare", flat.scan.slice(), **PATIENT))
    item(**{element.keyword: element.value for element in source}).save_as(
        tmp_path / "bare", implicit_vr=True, little_endian=True
    )
    assert b"DICM" not in (tmp_path / "bare").read_bytes()[:132]
    assert cli("segment", tmp_path / "bare", "--out", tmp_path / "out", "--dicom").exit_code == 0
    mask = np.asarray(Image.open(tmp_path / "out/bare/mass.png")) > 0
    assert mask.any()
    assert ((read_mask(tmp_path / "out/bare", [source], 1)[0] > 0) == mask).all()
    assert [validator_errors(path) for path in tmp_path.glob("out/bare/*.dcm")] == [[], []]


def test_a_picture_is_segmented_but_has_no_study(cli, flat, tmp_path):
    Image.fromarray(flat.scan.slice()).save(tmp_path / "a.png")
    result = cli("segment", tmp_path / "a.png", "--out", tmp_path / "out", "--dicom")
    assert (result.exit_code, "not a DICOM file" in result.stderr) == (1, True)
    assert [path.name for path in (tmp_path / "out/a").glob("*.[jd]*")] == ["findings.json"]
