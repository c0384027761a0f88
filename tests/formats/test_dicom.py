import numpy as np
import pydicom
import pytest
from pydicom import uid

from dbt_mass import InputError, Spacing, read
from dbt_mass.formats.reader import read_values
from dbt_mass.imaging.origin import Origin
from simulated_files import sequence, write_dicom, write_series, write_zip

VOLUME = np.random.default_rng(0).integers(1, 1023, (6, 20, 16), dtype=np.uint16)
IMAGE = VOLUME[0]
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
CT = {"SOPClassUID": uid.CTImageStorage, "Modality": "CT"}
DX = {"SOPClassUID": uid.DigitalXRayImageStorageForPresentation, "Modality": "DX"}


@pytest.mark.parametrize(
    "tags",
    [
        {**CAPTURE, "Modality": "RG"},
        {**CAPTURE, "Modality": "OT", "BodyPartExamined": "BREAST", "StudyDescription": "chest wall mass"},
        {**CT, "BodyPartExamined": "BREAST", "PixelSpacing": [0.085, 0.085]},
        {**CT, "SeriesDescription": "L_TOMO_recon"},
        {**DX, "StudyDescription": "Mammographie beidseits"},
        {**CAPTURE, "Modality": "OT", "BodyPartExamined": "ANONYMIZED"},
        {**DX, "PositionerType": "MAMMOGRAPHIC"},
        {**DX, "ViewPosition": "RCC"},
        {**DX, "SeriesDescription": "L MLO"},
        {**DX, "KVP": 28},
        {"Modality": "ANON"},
    ],
)
def test_a_breast_x_ray_is_read_whatever_its_modality(tags, tmp_path):
    assert (read(write_dicom(tmp_path / "a", IMAGE, **tags)).slice() == IMAGE).all()


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"SOPClassUID": uid.MRImageStorage, "Modality": "MR", "BodyPartExamined": "BREAST"}, "modality is 'MR'"),
        ({"SOPClassUID": uid.UltrasoundImageStorage, "Modality": "", "BodyPartExamined": "BREAST"}, "Ultrasound"),
        ({**CT, "BodyPartExamined": "BREAST", "PixelSpacing": [0.9, 0.9]}, "CT scan"),
        ({**CT, "StudyDescription": "Computed tomography"}, "nothing in its header names a breast"),
        ({**CAPTURE, "Modality": "RG", "BodyPartExamined": "CHEST"}, "another part"),
        ({**CAPTURE, "Modality": "RG", "StudyDescription": "Left knee"}, "nothing in its header"),
        ({**DX, "BodyPartExamined": "CHEST", "StudyDescription": "breast cancer staging"}, "another part"),
        (DX, "nothing in its header"),
        ({**DX, "KVP": 120, "BodyPartExamined": "UNKNOWN", "ViewPosition": "LL"}, "nothing in its header"),
        ({"QualityControlImage": "YES"}, "quality control"),
        ({"SOPClassUID": uid.SegmentationStorage, "Modality": "SEG"}, "Segmentation.*not an image"),
        ({"SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing}, "For Processing"),
        ({"SOPClassUID": uid.BreastProjectionXRayImageStorageForPresentation}, "projections"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TOMO_PROJ"]}, "projections"),
        ({"BitsStored": None}, "has no BitsStored"),
        ({"ConcatenationUID": "1.2.3"}, "one part of a volume"),
    ],
)
def test_anything_else_is_refused_by_name(tags, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(write_dicom(tmp_path / "a", IMAGE, **tags))


def test_a_hologic_capture_is_not_taken_for_its_one_visible_slice(tmp_path):
    header = pydicom.dcmread(path := write_dicom(tmp_path / "a", IMAGE, **CAPTURE))
    header.private_block(0x7E01, "HOLOGIC, Inc.", create=True).add_new(0x10, "SQ", sequence())
    header.save_as(path)
    with pytest.raises(InputError, match=r"private tags; export it again.*BTO"):
        read(path)


@pytest.mark.parametrize(
    ("pixels", "tags", "expected"),
    [
        (
            IMAGE,
            {"Manufacturer": "LORAD", "Laterality": "R", "ViewPosition": "CC"},
            ("Hologic", "R", "CC", "mammogram"),
        ),
        (
            IMAGE,
            {"ImageType": ["DERIVED", "PRIMARY", "TOMO_PROJ", "GENERATED_2D"], "Manufacturer": "Acme"},
            ("Acme", None, None, "synthetic 2D"),
        ),
        (IMAGE, {"SeriesDescription": "L MLO C-View", "ImageLaterality": "L"}, (None, "L", "MLO", "synthetic 2D")),
        (IMAGE, {"ViewPosition": "RMLO"}, (None, "R", "MLO", "mammogram")),
        (IMAGE, {"ViewPosition": "LM"}, (None, None, "LM", "mammogram")),
        (
            VOLUME,
            {
                "ViewCodeSequence": sequence(CodeValue="399368009"),
                "SharedFunctionalGroupsSequence": sequence(FrameAnatomySequence=sequence(FrameLaterality="L")),
            },
            (None, "L", "MLO", "tomosynthesis"),
        ),
    ],
)
def test_the_origin_is_recorded_and_names_nobody_when_printed(pixels, tags, expected, tmp_path):
    (tmp_path / "Doe").mkdir()
    scan = read(path := write_dicom(tmp_path / "Doe" / "a", pixels, PatientID="Doe", **tags))
    assert scan.origin == Origin("Doe", *expected, (path,))
    assert "Doe" not in repr(scan)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PixelSpacing": [0.1, 0.2], "ImagerPixelSpacing": [0.3, 0.3]}, Spacing(0.2, 0.1)),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.3, 0.3]}, Spacing(0.3, 0.3)),
        ({"ImagerPixelSpacing": [0.1, 0.1], "EstimatedRadiographicMagnificationFactor": 2}, Spacing(0.05, 0.05)),
        ({"PixelSpacing": [0.1, 0.1], "EstimatedRadiographicMagnificationFactor": 2}, Spacing(0.1, 0.1)),
        ({"NominalScannedPixelSpacing": [0.05, 0.05]}, Spacing(0.05, 0.05)),
        ({"PixelSpacing": [1, 1]}, None),
    ],
)
def test_spacing_comes_from_whichever_tag_has_it(tags, expected, tmp_path):
    assert read(write_dicom(tmp_path / "a", IMAGE, **tags)).spacing == expected


def placed_frames(path, heights):
    frames = [sequence(PlanePositionSequence=sequence(ImagePositionPatient=[0, 0, z]))[0] for z in heights]
    shared = sequence(PlaneOrientationSequence=sequence(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]))
    groups = {"PerFrameFunctionalGroupsSequence": frames, "SharedFunctionalGroupsSequence": shared}
    return write_dicom(path, VOLUME, PixelSpacing=[0.1, 0.1], **groups)


@pytest.mark.parametrize(
    ("heights", "order", "between"),
    [
        ([4, 0, 10, 2, 8, 6], [1, 3, 0, 5, 4, 2], 2),
        ([5, 4, 3, 2, 1, 0], range(6), 1),
        ([7] * 45, range(6), None),
    ],
)
def test_frames_follow_their_positions_where_those_tell(heights, order, between, tmp_path):
    scan = read(placed_frames(tmp_path / "a", heights))
    assert (scan.array() == VOLUME[list(order)]).all()
    assert list(scan.origin.frames or range(6)) == list(order)
    assert scan.spacing.z == between


def test_a_volume_with_a_frame_missing_is_refused(tmp_path):
    with pytest.raises(InputError, match="slices missing"):
        read(placed_frames(tmp_path / "a", [0, 1, 2, 4, 5, 6]))


def test_each_slice_has_its_own_rescale_and_all_have_one_window(tmp_path):
    paths = write_series(tmp_path, VOLUME, WindowCenter=512, WindowWidth=1024)
    for z, path in enumerate(paths):
        header = pydicom.dcmread(path)
        header.PixelData = (VOLUME[z] // 2 + 10 * z).tobytes()
        header.RescaleSlope, header.RescaleIntercept = 1, -10 * z
        header.WindowCenter = 512 + 50 * (z - 3)
        header.save_as(path)
    shown = read(tmp_path).array()
    np.testing.assert_allclose(shown - shown[0, 0, 0], VOLUME // 2 - float(VOLUME[0, 0, 0] // 2), atol=0.01)


@pytest.mark.parametrize(
    "tag", ["PixelSpacing", "ImagePositionPatient", "ImageOrientationPatient", "WindowCenter", "WindowWidth"]
)
def test_a_tag_with_only_its_separators_left_is_empty(tag, tmp_path):
    tags = {"ImagerPixelSpacing": [0.1, 0.1], "ImagePositionPatient": [0, 0, 0], tag: ["", ""]}
    scan = read(write_dicom(tmp_path / "a", IMAGE, **tags))
    assert scan.spacing == Spacing(0.1, 0.1)
    assert (scan.slice() == IMAGE).all()


def test_a_negative_slope_is_windowed_the_right_way_up(tmp_path):
    tags = {"RescaleSlope": -1, "RescaleIntercept": 1023, "WindowCenter": 512, "WindowWidth": 1024}
    np.testing.assert_allclose(read(write_dicom(tmp_path / "a", 1023 - IMAGE, **tags)).slice(), IMAGE, atol=0.01)


@pytest.mark.parametrize("is_negative", [False, True])
def test_air_is_dark_where_the_header_contradicts_itself(is_negative, flat, tmp_path):
    pixels = flat.scan.slice()
    path = write_dicom(tmp_path / "a", 1023 - pixels if is_negative else pixels, PresentationLUTShape="INVERSE")
    assert (read(path).slice() == pixels).all()


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless, uid.JPEGLosslessSV1, uid.RLELossless]
)
@pytest.mark.parametrize("stated", [None, 3])
def test_a_volume_is_not_cut_to_the_frames_that_its_header_states(stated, syntax, tmp_path):
    with pytest.raises(InputError, match="more pixels than its header says"):
        read(write_dicom(tmp_path / "a", VOLUME, syntax, NumberOfFrames=stated))


def test_an_eight_bit_lut_does_not_wrap(tmp_path):
    lut = sequence(LUTDescriptor=[1024, 0, 8])
    lut[0].add_new("LUTData", "US", [value // 4 for value in range(1024)])
    assert (read(write_dicom(tmp_path / "a", IMAGE, VOILUTSequence=lut)).slice() == IMAGE // 4).all()


def test_padding_is_dark_whatever_its_value(tmp_path):
    header = pydicom.dcmread(path := write_dicom(tmp_path / "a", np.pad(IMAGE, 2, constant_values=1023)))
    header.add_new("PixelPaddingValue", "US", 1023)
    header.save_as(path)
    assert (read(path).slice() == np.pad(IMAGE, 2)).all()


@pytest.mark.parametrize("place", ["all/frames", "all/series", "series.zip", "all.zip/frames", "all.zip/series/IM0"])
def test_a_masks_values_are_not_windowed_wherever_it_lies(place, tmp_path):
    window = {"WindowCenter": 512, "WindowWidth": 100}
    write_series(tmp_path / "all/series", VOLUME % 3, **window)
    write_dicom(tmp_path / "all/frames", VOLUME % 3, **window)
    write_zip(tmp_path / "series.zip", tmp_path / "all/series")
    write_zip(tmp_path / "all.zip", tmp_path / "all")
    assert np.array_equal(read_values(tmp_path / place).array(), VOLUME % 3)


def test_real_headers(shared):
    files = shared / "data" / "files"
    found = [read(files / name).origin for name in ("ge-presentation.dcm", "tomo-jpeg2000-noise.dcm")]
    assert [(origin.vendor, origin.view, origin.kind) for origin in found] == [
        ("GE", "MLO", "mammogram"),
        ("Hologic", "CC", "tomosynthesis"),
    ]
