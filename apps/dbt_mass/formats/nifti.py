"""Reads NIfTI. Index i is x, j is y, and k counts slices, as in ITK and 3D Slicer."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip
from nibabel.openers import ImageOpener

from dbt_mass.errors import InputError
from dbt_mass.formats import voxels
from dbt_mass.imaging.scan import Scan

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)  # Damage is reported once, as an error.


def read(path: Path, name: str, labels: bool = False) -> Scan:
    image = _load(path)
    if image.get_data_dtype().kind not in "uif":
        raise InputError("it does not hold grey values")
    stored: Any = image.dataobj
    unpack = igzip.open if path.name.lower().endswith(".gz") else None
    block = voxels.Block(path, image.shape, stored.dtype, unpack=unpack, skip=stored.offset)
    unit = voxels.MILLIMETRES.get(image.header.get_xyzt_units()[0], 1)
    affine = np.diag([unit, unit, unit, 1]) @ image.affine
    scan = voxels.as_scan(block, name, [size * unit for size in image.header.get_zooms()], affine, labels)
    slope, intercept = np.float32(stored.slope), np.float32(stored.inter)
    if (slope, intercept) == (1, 0):
        return scan
    return replace(scan, decode=lambda z, halvings: scan.decode(z, halvings) * slope + intercept)


def _load(path: Path) -> nibabel.Nifti1Image:
    """`nibabel.load` would rewrite an extension of mixed case, and then miss the file or open another."""
    with ImageOpener(str(path)) as file:
        start = file.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in (nibabel.Nifti1Image, nibabel.Nifti2Image):
        if kind.header_class.may_contain_header(start):
            image: nibabel.Nifti1Image = kind.from_file_map(kind.make_file_map({"image": str(path)}))
            return image
    raise InputError("the content is not a NIfTI image")
