"""One 8-bit scan, saved in each form that is read. A form takes a path without a suffix and returns its file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import nibabel
import numpy as np
import SimpleITK
import tifffile
from PIL import Image
from pydicom import uid

from simulated_files import sequence, write_dicom, write_series, write_zip

Form = Callable[[Path, np.ndarray], Path]


def saved(suffix: str, save: Callable[[Path, np.ndarray], object]) -> Form:
    def form(stem: Path, pixels: np.ndarray) -> Path:
        save(path := stem.with_name(stem.name + suffix), pixels)
        return path

    return form


def deep(pixels: np.ndarray, factor: int = 4) -> np.ndarray:
    return pixels.astype(np.uint16) * factor


def dicom(syntax: uid.UID = uid.ExplicitVRLittleEndian, **tags: Any) -> Form:
    return saved("", lambda path, pixels: write_dicom(path, deep(pixels), syntax, **tags))


def picture(suffix: str, mode: str, **options: Any) -> Form:
    return saved(suffix, lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path, **options))


def tiff(suffix: str = ".tif", **options: Any) -> Form:
    return saved(suffix, lambda path, pixels: tifffile.imwrite(path, deep(pixels, 16), **options))


def itk(suffix: str) -> Form:
    return saved(suffix, lambda path, pixels: SimpleITK.WriteImage(SimpleITK.GetImageFromArray(pixels), path, True))


def nifti(suffix: str, axes: tuple[int, ...]) -> Form:
    return saved(suffix, lambda path, p: nibabel.save(nibabel.Nifti1Image(p.transpose(axes), np.eye(4)), path))


def numbered(form: Form) -> Form:
    def save(folder: Path, volume: np.ndarray) -> None:
        folder.mkdir()
        for z, pixels in enumerate(volume):
            form(folder / f"slice{z + 1}", pixels)

    return saved("", save)


def zipped(form: Form) -> Form:
    def save(path: Path, pixels: np.ndarray) -> None:
        (folder := path.with_suffix(".unpacked")).mkdir()
        form(folder / "scan", pixels)
        write_zip(path, folder)

    return saved(".zip", save)


def _rotated(path: Path, pixels: np.ndarray) -> None:
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pixels)).save(path, exif=exif)


def _reversed_palette(path: Path, pixels: np.ndarray) -> None:
    image = Image.fromarray(255 - pixels)
    image.putpalette([255 - index for index in range(256) for _ in "RGB"])
    image.save(path)


def _animated(path: Path, volume: np.ndarray) -> None:
    first, *rest = map(Image.fromarray, volume)
    first.save(path, save_all=True, append_images=rest)


def _through_lut(path: Path, pixels: np.ndarray) -> None:
    lut = sequence(LUTDescriptor=[256, 300, 16])
    lut[0].add_new("LUTData", "US", list(range(0, 2**16, 256)))
    write_dicom(path, deep(pixels, 1) + 300, VOILUTSequence=lut)


def _windowed(path: Path, pixels: np.ndarray) -> None:
    """With BCS-DBT's header: the window in a functional group, no spacing, and the breast's thickness a slice's."""
    shared = sequence(
        FrameVOILUTSequence=sequence(WindowCenter=512, WindowWidth=512),
        PixelMeasuresSequence=sequence(SliceThickness=65),
    )
    write_dicom(path, deep(pixels, 2) + 256, SharedFunctionalGroupsSequence=shared)


def _series(**tags: Any) -> Form:
    return saved("", lambda folder, volume: write_series(folder, deep(volume), **tags))


EITHER: dict[str, Form] = {
    "dicom": dicom(),
    "dicom-implicit": dicom(uid.ImplicitVRLittleEndian),
    "dicom-jpeg-lossless": dicom(uid.JPEGLosslessSV1),
    "dicom-jpeg-2000": dicom(uid.JPEG2000Lossless),
    "dicom-jpeg-ls": dicom(uid.JPEGLSLossless),
    "dicom-rle": dicom(uid.RLELossless),
    "dicom-monochrome1": saved(
        ".DCM", lambda path, pixels: write_dicom(path, 1023 - deep(pixels), PhotometricInterpretation="MONOCHROME1")
    ),
    "dicom-window": saved(".dcm", _windowed),
    "dicom-lut": saved(".dcm", _through_lut),
    "dicom-zip": zipped(dicom()),
    "tiff-12-bit": tiff(),
    "tiff-imagej": tiff(imagej=True),
    "tiff-ome": tiff(".ome.tif"),
    "tiff-float": saved(".TIFF", lambda path, pixels: tifffile.imwrite(path, pixels / np.float32(255))),
    "tiff-white-is-zero": saved(".tif", lambda path, p: tifffile.imwrite(path, 255 - p, photometric="miniswhite")),
    "nrrd": itk(".nrrd"),
    "metaimage": itk(".mha"),
    "metaimage-zip": zipped(itk(".mhd")),
}
FLAT: dict[str, Form] = {
    **EITHER,
    "png-16-bit": saved(".png", lambda path, pixels: Image.fromarray(deep(pixels, 257)).save(path)),
    "png-16-bit-rgb": saved(".png", lambda path, pixels: cv2.imwrite(str(path), np.dstack([deep(pixels, 16)] * 3))),
    "png-rgb": picture(".PNG", "RGB"),
    "png-alpha": picture(".png", "RGBA"),
    "png-palette": saved(".png", _reversed_palette),
    "png-exif": saved(".png", _rotated),
    "png-zip": zipped(picture(".png", "L")),
    "pgm": picture(".pgm", "L"),
    "bmp": picture(".bmp", "RGB"),
    "gif": picture(".gif", "L"),
    "nifti": nifti(".nii.gz", (1, 0)),
    "dicom-film": dicom(SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="RG"),
}
VOLUMES: dict[str, Form] = {
    **EITHER,
    "series": _series(),
    "series-as-ct": _series(SOPClassUID=uid.CTImageStorage, Modality="CT", BodyPartExamined="BREAST"),
    "series-zip": zipped(_series()),
    "gif": saved(".gif", _animated),
    "numbered-png": numbered(picture(".png", "L")),
    "numbered-zip": zipped(numbered(picture(".bmp", "L"))),
    "nifti-xyz": nifti(".nii", (2, 1, 0)),
    "nifti-xzy": nifti(".nii.gz", (2, 0, 1)),
    "nifti-zxy": nifti(".nii", (0, 2, 1)),
}
# These change the pixels, so their findings can only be close.
LOSSY_FLAT: dict[str, Form] = {"jpeg": picture(".jpg", "L", quality=95)}
LOSSY_VOLUMES: dict[str, Form] = {"numbered-jpeg": numbered(LOSSY_FLAT["jpeg"])}
