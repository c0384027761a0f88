"""Any scan as a `.nii.gz`. Index i is x, j is y, and k counts slices, as in ITK and 3D Slicer.

The header is packed here, because importing nibabel takes longer than writing a volume's masks.
"""

import struct
from pathlib import Path

import cv2
import numpy as np
from isal import igzip

from dbt_mass.formats.voxel_stream import voxel_stream
from dbt_mass.imaging.scan import Scan, Spacing

HEADER_SIZE, DATA_OFFSET = 348, 352
TYPE_CODES = {"u1": 2, "i2": 4, "i4": 8, "f4": 16, "f8": 64, "i1": 256, "u2": 512, "u4": 768, "i8": 1024, "u8": 1280}
MILLIMETRES, SCANNER_SPACE = 2, 1


def write_nifti(scan: Scan, path: Path) -> None:
    """Streams the slices onto the source's own grid. Nothing of the source's header but its geometry is kept."""
    stored, planes = voxel_stream(scan)
    with path.open("wb") as raw, igzip.IGzipFile("", "wb", 1, raw, mtime=0) as file:
        file.write(_header(scan, stored))
        file.writelines(planes)


def _header(scan: Scan, stored: np.dtype) -> bytearray:
    affine = affine_of(scan)
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    handedness, quaternion = _turn(affine[:3, :3])
    header = bytearray(DATA_OFFSET)
    struct.pack_into("<i", header, 0, HEADER_SIZE)
    struct.pack_into("<8h", header, 40, 3, *scan.file_sides, 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, TYPE_CODES[stored.str[1:]], 8 * stored.itemsize)
    struct.pack_into("<8f", header, 76, handedness, *sizes, 1, 1, 1, 1)
    struct.pack_into("<3f", header, 108, DATA_OFFSET, 1, 0)  # then the values' slope and intercept
    struct.pack_into("<B", header, 123, MILLIMETRES if scan.spacing else 0)
    struct.pack_into("<2h6f", header, 252, SCANNER_SPACE, SCANNER_SPACE, *quaternion, *affine[:3, 3])
    struct.pack_into("<12f", header, 280, *affine[:3].ravel())
    struct.pack_into("4s", header, 344, b"n+1")
    return header


def affine_of(scan: Scan) -> np.ndarray:
    if scan.affine is not None:
        return scan.affine
    spacing = scan.spacing or Spacing(1, 1)
    sizes = [spacing.x, spacing.y]
    sizes.insert(scan.slice_axis, spacing.z or 1)
    # ITK places a file without geometry along LPS, which is RAS with the first two axes reversed.
    return np.diag([-sizes[0], -sizes[1], sizes[2], 1])


def _turn(axes: np.ndarray) -> tuple[int, np.ndarray]:
    """NIfTI's second account of the axes: whether the third is mirrored, and the rotation's quaternion (b, c, d)."""
    handedness = -1 if np.linalg.det(axes) < 0 else 1
    lengths = np.linalg.norm(axes, axis=0).clip(1e-12)
    vector = cv2.Rodrigues(axes / lengths * (1, 1, handedness))[0].ravel()
    return handedness, vector * np.sinc(np.linalg.norm(vector) / (2 * np.pi)) / 2
