"""Reads NIfTI. Index i is x, j is y, and k counts slices, as in ITK and 3D Slicer."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip

from dbt_mass.errors import InputError
from dbt_mass.formats import voxels
from dbt_mass.imaging.scan import Scan

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)  # Damage is reported once, as an error.


def read(path: Path, name: str, labels: bool = False) -> Scan:
    image = nibabel.load(path)
    if not isinstance(image, nibabel.Nifti1Image) or image.get_data_dtype().kind not in "uif":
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
