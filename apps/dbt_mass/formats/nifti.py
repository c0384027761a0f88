"""Reads NIfTI. Index i is x, j is y, and k counts slices, as in ITK and 3D Slicer."""

import functools
import logging
import tempfile
import threading
import weakref
from pathlib import Path
from typing import IO, Any

import nibabel
import numpy as np
from isal import igzip

from dbt_mass.errors import InputError
from dbt_mass.imaging.scan import Scan, Spacing

MILLIMETRES = {"meter": 1000.0, "mm": 1.0, "micron": 1e-3, "unknown": 1.0}

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)  # Damage is reported once, as an error.


def read(path: Path, name: str) -> Scan:
    image = nibabel.load(path)
    if not isinstance(image, nibabel.Nifti1Image) or image.get_data_dtype().kind not in "uif":
        raise InputError("it does not hold grey values")
    if len(image.shape) < 2 or any(side != 1 for side in image.shape[3:]):
        raise InputError(f"its shape is {image.shape}, where an image or one volume is needed")
    sides = (*image.shape, 1)[:3]
    unit = MILLIMETRES[image.header.get_xyzt_units()[0]]
    sizes = [float(f"{size * unit:.6g}") for size in (*image.header.get_zooms(), 1)[:3]]
    axis = _slice_axis(sides, sizes)
    x, y = (other for other in range(3) if other != axis)
    # 1 mm is what writers put when they do not know; no breast image is that coarse.
    known = 0 < sizes[x] < 1 and 0 < sizes[y] < 1
    spacing = Spacing(sizes[x], sizes[y], sizes[axis] or None) if known else None
    voxels = _Voxels(path, image.dataobj, sides, axis)
    return Scan(name, (sides[axis], sides[y], sides[x]), voxels.slice, spacing, image.affine, axis)


def _slice_axis(sides: tuple[int, ...], sizes: list[float]) -> int:
    """The last axis, unless another is plainly the coarse or the short one."""
    for axis in (0, 1):
        others = [other for other in range(3) if other != axis]
        coarse = all(sizes[axis] > 1.5 * sizes[other] for other in others)
        if coarse or all(4 * sides[axis] <= sides[other] for other in others):
            return axis
    return 2


class _Voxels:
    """Slices in any order. Gzip cannot seek, so a compressed file is unpacked once into a nameless temporary file."""

    def __init__(self, path: Path, stored: Any, sides: tuple[int, ...], axis: int) -> None:
        self._path, self._axis, self._lock = path, axis, threading.Lock()
        self._layout = (sides, stored.dtype, stored.offset, stored.slope, stored.inter)

    def slice(self, z: int, _halvings: int) -> np.ndarray:
        with self._lock:
            pixels: np.ndarray = self._proxy[(slice(None),) * self._axis + (z,)].T
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)

    @functools.cached_property
    def _proxy(self) -> nibabel.arrayproxy.ArrayProxy:
        if not self._path.name.lower().endswith(".gz"):
            return nibabel.arrayproxy.ArrayProxy(str(self._path), self._layout, mmap=False)
        unpacked: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, unpacked.close)
        sides, dtype, offset, *_ = self._layout
        with igzip.open(self._path) as packed:
            unpacked.write(packed.read(offset))
            for _ in range(sides[2]):
                unpacked.write(packed.read(sides[0] * sides[1] * dtype.itemsize))
            packed.read(1)  # Reaching the end is what verifies the checksum.
        return nibabel.arrayproxy.ArrayProxy(unpacked, self._layout, mmap=False)
