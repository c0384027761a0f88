"""Any scan as a three-dimensional NRRD, streamed. 3D Slicer misplaces labels on a file with only two dimensions."""

from collections.abc import Iterator

import numpy as np
from isal import isal_zlib

from dbt_mass.formats.nifti_writer import affine_of
from dbt_mass.formats.voxel_stream import voxel_stream
from dbt_mass.imaging.scan import Scan

FLOATS = {"float32": "float", "float64": "double"}
GZIP = 31  # zlib's code for its framing


def nrrd_pieces(scan: Scan, compress: bool) -> Iterator[bytes | memoryview]:
    """The file's bytes, on the source's own grid. Nothing of the source's header but its geometry is in them."""
    stored, planes = voxel_stream(scan)
    yield _header(scan, stored, compress)
    if not compress:
        yield from planes
        return
    packer = isal_zlib.compressobj(1, wbits=GZIP)
    yield from map(packer.compress, planes)
    yield packer.flush()


def _header(scan: Scan, stored: np.dtype, compress: bool) -> bytes:
    in_lps = (affine_of(scan)[:3].T * (-1, -1, 1) + 0.0).tolist()
    *axes, origin = (f"({','.join(map(repr, vector))})" for vector in in_lps)
    fields = {
        "type": FLOATS.get(stored.name, stored.name),
        "dimension": 3,
        "space": "left-posterior-superior",
        "sizes": " ".join(map(str, scan.file_sides)),
        "space directions": " ".join(axes),
        "kinds": "domain domain domain",
        "endian": "little",
        "encoding": "gzip" if compress else "raw",
        "space origin": origin,
    }
    return "".join(["NRRD0004\n", *(f"{name}: {value}\n" for name, value in fields.items()), "\n"]).encode()
