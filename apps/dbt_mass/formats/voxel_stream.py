"""A scan's voxels as NIfTI and NRRD both store them: little-endian, and with the file's first index varying fastest."""

from collections.abc import Iterator

import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.scan import Scan
from dbt_mass.parallel import in_parallel

WIDENED = {"bool": "u1", "float16": "f4"}  # Neither format has these.


def voxel_stream(scan: Scan) -> tuple[np.dtype, Iterator[memoryview]]:
    """The type that they are stored in, which is the first slice's, and their bytes, a plane at a time."""
    first = scan.slice(0)
    stored = np.dtype(WIDENED.get(first.dtype.name, first.dtype)).newbyteorder("<")

    def as_bytes(plane: np.ndarray) -> memoryview:
        if not np.can_cast(plane.dtype, stored):
            raise InputError("its slices differ in bit depth")
        return np.ascontiguousarray(plane, stored).data.cast("B")

    def planes() -> Iterator[np.ndarray]:
        if scan.slice_axis == 2:
            yield from in_parallel(lambda z: scan.slice(z) if z else first, range(scan.depth))
        else:
            yield from np.moveaxis(scan.array(), 0, 2 - scan.slice_axis)

    return stored, map(as_bytes, planes())
