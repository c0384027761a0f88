import errno

import cv2
import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
from PIL import Image, ImageOps
from pydicom import uid

from dbt_mass import InputError, Scan, Spacing, read
from dbt_mass.formats.nifti_writer import write_nifti
from simulated_files import sequence, write_dicom

VOLUME = np.random.default_rng(0).integers(0, 1024, (6, 50, 37), dtype=np.uint16)
IMAGE = VOLUME[0]


def save_nifti(path, array, affine=None):
    nibabel.save(nibabel.Nifti1Image(array, np.eye(4) if affine is None else affine), path)


def save_with_itk(path, array, packed=False):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(array), path, packed)


def save_bare(path, pixels):
    header = pydicom.dcmread(write_dicom(path, pixels))
    pydicom.Dataset(header).save_as(path, implicit_vr=True)


FLAT = {
    "a.nrrd": lambda path: save_with_itk(path, IMAGE),
    "a.mha": lambda path: save_with_itk(path, IMAGE),
    "a.png": lambda path: Image.fromarray(IMAGE).save(path),
    "upper.PNG": lambda path: Image.fromarray(IMAGE).save(path, "png"),
    "rgb16.png": lambda path: cv2.imwrite(str(path), np.dstack([IMAGE] * 3)),
    "a.pgm": lambda path: path.write_bytes(b"P5 37 50 65535\n" + IMAGE.astype(">u2").tobytes()),
    "12-bit.pgm": lambda path: path.write_bytes(b"P5 37 50 4095\n" + IMAGE.astype(">u2").tobytes()),
    "12-bit.jpg": lambda path: path.write_bytes(imagecodecs.jpeg8_encode(IMAGE, lossless=True, bitspersample=12)),
    "really-tiff.png": lambda path: tifffile.imwrite(path, IMAGE),
    "no-preamble": lambda path: save_bare(path, IMAGE),
    "jpeg-lossless.dcm": lambda path: write_dicom(path, IMAGE, uid.JPEGLosslessSV1),
    "a.tiff": lambda path: tifffile.imwrite(path, IMAGE),
    "float.tif": lambda path: tifffile.imwrite(path, IMAGE.astype(np.float32)),
    "white-is-zero.tif": lambda path: tifffile.imwrite(path, 65535 - IMAGE, photometric="miniswhite"),
    "rgb.tif": lambda path: tifffile.imwrite(path, np.dstack([IMAGE] * 3), photometric="rgb"),
    "a.nii": lambda path: save_nifti(path, IMAGE.T),
    "a.dcm": lambda path: write_dicom(path, IMAGE),
    "no-extension": lambda path: write_dicom(path, IMAGE, uid.ImplicitVRLittleEndian),
    "inverted.dcm": lambda path: write_dicom(path, 1023 - IMAGE, PhotometricInterpretation="MONOCHROME1"),
}
STACKS = {
    "stack.nrrd": lambda path: save_with_itk(path, VOLUME),
    "packed.nrrd": lambda path: save_with_itk(path, VOLUME, packed=True),
    "stack.mha": lambda path: save_with_itk(path, VOLUME.astype(np.float32)),
    "packed.mha": lambda path: save_with_itk(path, VOLUME, packed=True),
    "detached.mhd": lambda path: save_with_itk(path, VOLUME),
    "stack.tif": lambda path: tifffile.imwrite(path, VOLUME),
    "stack.ome.tif": lambda path: tifffile.imwrite(path, VOLUME, metadata={"axes": "ZYX"}),
    "lzw.tif": lambda path: tifffile.imwrite(path, VOLUME, compression="lzw", byteorder=">"),
    "imagej.tif": lambda path: tifffile.imwrite(path, VOLUME, imagej=True),
    "imagej-one-page.tif": lambda path: tifffile.imwrite(path, VOLUME, imagej=True, truncate=True, byteorder=">"),
    "one-page.tif": lambda path: tifffile.imwrite(path, VOLUME, truncate=True),
    "samples.tif": lambda path: tifffile.imwrite(
        path, np.dstack(VOLUME), photometric="minisblack", planarconfig="contig"
    ),
    "pages.tif": lambda path: [tifffile.imwrite(path, page, append=True) for page in VOLUME],
    "stack.nii": lambda path: save_nifti(path, VOLUME.T),
    "stack.nii.gz": lambda path: save_nifti(path, VOLUME.T),
    "version-2.nii.gz": lambda path: nibabel.save(nibabel.Nifti2Image(VOLUME.T, np.eye(4)), path),
    "slices-first.nii.gz": lambda path: save_nifti(path, VOLUME.transpose(0, 2, 1)),
    "frames.dcm": lambda path: write_dicom(path, VOLUME),
    "jpeg2000.dcm": lambda path: write_dicom(path, VOLUME, uid.JPEG2000Lossless),
    "jpeg-ls.dcm": lambda path: write_dicom(path, VOLUME, uid.JPEGLSLossless),
    "rle.dcm": lambda path: write_dicom(path, VOLUME, uid.RLELossless),
}
WRITERS = FLAT | STACKS


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_keeps_its_full_bit_depth(name, tmp_path):
    WRITERS[name](tmp_path / name)
    scan, expected = read(tmp_path / name), VOLUME if name in STACKS else IMAGE[None]
    assert scan.shape == expected.shape
    np.testing.assert_allclose(scan.array(), expected, atol=0.01)
    assert scan.spacing is None


@pytest.mark.parametrize("name", [name for name in WRITERS if "." in name])
def test_an_extension_may_be_in_mixed_case(name, tmp_path):
    WRITERS[name](tmp_path / name)
    expected = read(tmp_path / name).array()
    np.testing.assert_array_equal(read((tmp_path / name).rename(tmp_path / name.title())).array(), expected)


@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.7])
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused_not_misread(name, kept, tmp_path):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"empty|cut short|not a") as caught:
        read(path).array()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("depth", [3, 4])
def test_a_short_stack_is_not_taken_for_colour(depth, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME[:depth], photometric="rgb", planarconfig="separate")
    assert (read(tmp_path / "a.tif").array() == VOLUME[:depth]).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(orientation, name, tmp_path):
    image = Image.fromarray(IMAGE)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / name, exif=image.getexif())
    scan, shown = read(tmp_path / name), np.asarray(ImageOps.exif_transpose(image))
    assert scan.shape == (1, *shown.shape)
    assert (scan.slice() == shown).all()


def test_a_gifs_frames_come_in_any_order(tmp_path):
    first, *rest = (Image.fromarray(pixels) for pixels in (VOLUME // 4).astype(np.uint8))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest)
    scan = read(tmp_path / "a.gif")
    assert all((scan.slice(z) == VOLUME[z] // 4).all() for z in (4, 0, 5, 2))


def test_ome_gives_its_spacing_in_microns(tmp_path):
    sizes = {"PhysicalSizeX": 100, "PhysicalSizeY": 0.2, "PhysicalSizeYUnit": "mm", "PhysicalSizeZ": 1000}
    tifffile.imwrite(tmp_path / "a.ome.tif", VOLUME, metadata={"axes": "ZYX", **sizes})
    assert read(tmp_path / "a.ome.tif").spacing == Spacing(0.1, 0.2, 1)


@pytest.mark.parametrize("flavour", [{"ome": True}, {"imagej": True}, {}])
@pytest.mark.parametrize("axes", ["ZCYX", "TZYX"])
def test_channels_and_time_points_are_not_taken_for_slices(axes, flavour, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME.reshape(3, 2, 50, 37), metadata={"axes": axes}, **flavour)
    with pytest.raises(InputError, match="several channels"):
        read(tmp_path / "a.tif")


def test_ink_is_not_taken_for_light(tmp_path):
    Image.new("CMYK", (16, 20)).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match="CMYK"):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "jpeg"])
def test_luma_and_chroma_are_not_taken_for_red_green_and_blue(compression, tmp_path):
    ramp = np.add.outer(3 * np.arange(50), np.arange(37)).astype(np.uint8)
    Image.fromarray(ramp).convert("YCbCr").save(tmp_path / "a.tif", compression=compression)
    np.testing.assert_allclose(read(tmp_path / "a.tif").slice(), ramp, atol=3)


def test_a_nifti_in_microns_is_placed_in_millimetres(tmp_path):
    image = nibabel.Nifti1Image(np.ones((20, 16, 4), "u1"), np.diag([100, 100, 1000, 1]))
    image.header.set_xyzt_units("micron")
    nibabel.save(image, tmp_path / "a.nii")
    write_nifti(read(tmp_path / "a.nii"), tmp_path / "mask.nii.gz")
    assert read(tmp_path / "mask.nii.gz").spacing == read(tmp_path / "a.nii").spacing == Spacing(0.1, 0.1, 1)


def test_not_a_number_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.where(IMAGE > 1000, np.nan, IMAGE))
    with pytest.raises(InputError, match="not numbers"):
        read(tmp_path / "a.tif").slice()


def test_complex_numbers_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE * 1j)
    with pytest.raises(InputError, match="complex128 values, not grey levels"):
        read(tmp_path / "a.tif").slice()


@pytest.mark.parametrize("shape", [(257, 130), (259, 133), (256, 128)])
def test_jpeg2000_decodes_smaller_whatever_the_size(shape, tmp_path):
    ramp = np.add.outer(2 * np.arange(shape[0]), 3 * np.arange(shape[1])).astype(np.uint16)
    scan = read(write_dicom(tmp_path / "a.dcm", np.stack([ramp * 0, ramp]), uid.JPEG2000Lossless))
    np.testing.assert_allclose(scan.slice(1, long_side=64), ramp[::4, ::4], atol=4)


def test_window_and_spacing_come_from_functional_groups(tmp_path):
    groups = sequence(
        PixelMeasuresSequence=sequence(PixelSpacing=[0.1, 0.2], SliceThickness=1),
        FrameVOILUTSequence=sequence(WindowCenter=512, WindowWidth=512),
    )
    scan = read(write_dicom(tmp_path / "a.dcm", VOLUME, SharedFunctionalGroupsSequence=groups))
    assert scan.spacing == Spacing(0.2, 0.1, 1)
    np.testing.assert_allclose(scan.slice(), (IMAGE.clip(256, 767) - 256.0) / 511 * 1023, atol=0.01)


def test_a_whole_breasts_thickness_is_not_taken_for_the_slice_distance(tmp_path):
    scan = read(write_dicom(tmp_path / "a.dcm", VOLUME, PixelSpacing=[0.1, 0.1], SliceThickness=65))
    assert scan.spacing == Spacing(0.1, 0.1, None)


def test_only_imagej_calibration_counts_as_tiff_spacing(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, imagej=True, resolution=(10, 5), metadata={"unit": "mm", "spacing": 2})
    tifffile.imwrite(tmp_path / "b.tif", VOLUME, resolution=(300, 300), resolutionunit="inch")
    assert read(tmp_path / "a.tif").spacing == Spacing(0.1, 0.2, 2)
    assert read(tmp_path / "b.tif").spacing is None


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_nifti_mask_lies_on_its_sources_grid(axis, tmp_path):
    stored = np.moveaxis((VOLUME % 3).astype(np.uint8).T, 2, axis)
    affine = np.array([[0, -1, 0, 5], [1, 0, 0, -7], [0, 0, 1, 3], [0, 0, 0, 1]]) * [*np.insert([0.1, 0.1], axis, 1), 1]
    save_nifti(tmp_path / "in.nii.gz", stored, affine)
    scan = read(tmp_path / "in.nii.gz")
    write_nifti(scan, tmp_path / "out.nii.gz")
    written = nibabel.load(tmp_path / "out.nii.gz")
    assert scan.spacing == Spacing(0.1, 0.1, 1)
    assert (np.asarray(written.dataobj) == stored).all()
    np.testing.assert_allclose(written.affine, affine, atol=1e-6)


@pytest.mark.parametrize("suffix", ["nrrd", "nhdr", "mha", "mhd"])
def test_nrrd_and_metaimage_lie_where_itk_puts_them(suffix, tmp_path):
    image = SimpleITK.GetImageFromArray(VOLUME)
    image.SetSpacing((0.1, 0.2, 1.5))
    image.SetOrigin((3, -4, 5))
    image.SetDirection((0, 0, 1, -1, 0, 0, 0, -1, 0))
    for name in ("a.nii", f"a.{suffix}"):
        SimpleITK.WriteImage(image, tmp_path / name, useCompression=True)
    scan = read(tmp_path / f"a.{suffix}")
    assert scan.spacing == Spacing(0.1, 0.2, 1.5)
    assert (scan.array() == VOLUME).all()
    np.testing.assert_allclose(scan.affine, nibabel.load(tmp_path / "a.nii").affine, atol=1e-6)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "there is no room"),
        (FileNotFoundError(errno.ENOENT, "No such file"), "no such file"),
        (MemoryError(), "there is not enough memory"),
        (ValueError("bad marker"), "slice 1 is damaged"),
    ],
)
def test_a_slice_is_called_damaged_only_when_nothing_else_is_the_cause(error, cause):
    def decode(z, halvings):
        raise error

    with pytest.raises(InputError, match=f"^{cause}"):
        Scan("scan", (2, 8, 8), decode).slice(1)


def test_real_dicom_files(shared):
    files = shared / "data" / "files"
    mammogram = read(files / "ge-presentation.dcm")
    assert (mammogram.shape, round(mammogram.spacing.x, 3)) == ((1, 3062, 2394), 0.094)
    assert read(files / "tomo-jpeg2000-noise.dcm").array().shape == (4, 128, 128)
    with pytest.raises(InputError, match="For Processing"):
        read(files / "ge-processing-header.dcm")
    with pytest.raises(InputError, match=r"Secondary Capture.*no pixel data"):
        read(files / "hologic-capture-no-pixels.dcm")


def test_slices_of_two_bit_depths_are_no_volume(tmp_path):
    for number, kind in enumerate((np.uint16, np.uint8, np.uint16)):
        Image.fromarray(np.full((8, 8), 200, kind)).save(tmp_path / f"{number}.png")
    with pytest.raises(InputError, match=r"1\.png.*one bit depth"):
        read(tmp_path).array()
