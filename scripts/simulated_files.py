"""Simulated scans as the files that users bring, for the tests and the benchmark."""

import csv
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from pydicom import Dataset, encaps, uid

from dbt_mass.cohort.phantom import Phantom

ENCODERS: dict[uid.UID, Callable[[np.ndarray], Any]] = {
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, codecformat="j2k", reversible=True, bitspersample=10),
    uid.JPEGLosslessSV1: partial(imagecodecs.jpeg8_encode, lossless=True, predictor=1, bitspersample=10),
    uid.JPEGLSLossless: partial(imagecodecs.jpegls_encode, bitspersample=10),
}


def write_dicom(path: Path, pixels: np.ndarray, syntax: uid.UID = uid.ExplicitVRLittleEndian, **tags: Any) -> Path:
    """Ten-bit pixels as a mammogram or, with three dimensions, as multi-frame tomosynthesis."""
    volume = pixels.ndim == 3
    header = Dataset()
    header.SOPClassUID = (
        uid.BreastTomosynthesisImageStorage if volume else uid.DigitalMammographyXRayImageStorageForPresentation
    )
    header.Modality, header.SeriesInstanceUID = "MG", uid.generate_uid()
    header.set_pixel_data(pixels, tags.pop("PhotometricInterpretation", "MONOCHROME2"), 10)
    if encode := ENCODERS.get(syntax):
        header.PixelData = encaps.encapsulate([bytes(encode(frame)) for frame in (pixels if volume else [pixels])])
        header["PixelData"].VR, header["PixelData"].is_undefined_length = "OB", True
    elif syntax.is_compressed:
        header.compress(syntax)
    header.file_meta.TransferSyntaxUID = syntax
    for keyword, value in tags.items():
        setattr(header, keyword, value)
    header.save_as(path, enforce_file_format=True)
    return path


def write_series(folder: Path, volume: np.ndarray, name: str = "IM{}", **tags: Any) -> list[Path]:
    """A DICOM file a slice, in slice order. Their names and instance numbers are shuffled."""
    folder.mkdir(parents=True, exist_ok=True)
    tags = {"SeriesInstanceUID": uid.generate_uid(), "ImageOrientationPatient": [1, 0, 0, 0, 1, 0], **tags}
    return [
        write_dicom(folder / name.format(n), volume[z], InstanceNumber=n, ImagePositionPatient=[0, 0, z], **tags)
        for z, n in enumerate(np.random.default_rng(0).permutation(len(volume)).tolist())
    ]


def sequence(**tags: Any) -> list[Dataset]:
    """A DICOM sequence of one item."""
    item = Dataset()
    for keyword, value in tags.items():
        setattr(item, keyword, value)
    return [item]


def write_zip(path: Path, folder: Path) -> Path:
    return Path(shutil.make_archive(str(path.with_suffix("")), "zip", folder))


def write_dataset(folder: Path, rows: Sequence[dict[str, Any]], depth: int = 1) -> Path:
    """A labelled data set with one phantom a row. A row's `seed` and `masses` shape it; the rest are its columns."""
    folder.mkdir(parents=True, exist_ok=True)
    cases, boxes = [], []
    for row in rows:
        seed, count = row["seed"], row.get("masses", 1)
        phantom = Phantom(seed, (depth, 400, 300), count, mlo=seed % 2 == 0)
        regions = np.repeat(phantom.regions[None], depth, axis=0)
        arrays = {"image": phantom.scan.array(), "mask": phantom.mass_mask.array(), "regions": regions}
        files = {kind: f"{kind}{seed}.{'png' if depth == 1 else 'tif'}" for kind in arrays}
        for kind, array in arrays.items():
            if depth == 1:
                Image.fromarray(array[0]).save(folder / files[kind])
            else:
                tifffile.imwrite(folder / files[kind], array)
        if not count:
            files["mask"] = ""
        cases.append({**files, "patient": f"p{seed}", "site": "simulated", "split": "", "read": "", **row})
        boxes += [{"image": files["image"], **vars(phantom.box(mass)), "kind": "mass"} for mass in phantom.masses]
    for name, table, first in (("cases.csv", cases, ()), ("boxes.csv", boxes, ("image", "x", "y", "width", "height"))):
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys([*first, *(key for line in table for key in line)])))
            writer.writeheader()
            writer.writerows(table)
    return folder
