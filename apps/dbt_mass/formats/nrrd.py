"""NRRD, as 3D Slicer and MONAI Label save it. pynrrd reads the header; it would unpack the voxels with no limit."""

import bz2
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from isal import igzip

from dbt_mass.errors import InputError
from dbt_mass.formats import voxels
from dbt_mass.imaging.scan import Scan

UNPACKERS: dict[str, Callable[..., Any] | None] = {
    "raw": None,
    **dict.fromkeys(("gzip", "gz"), igzip.open),
    **dict.fromkeys(("bzip2", "bz2"), bz2.open),
}
TO_RAS = {
    **dict.fromkeys(("ras", "right-anterior-superior"), np.eye(4)),
    **dict.fromkeys(("las", "left-anterior-superior"), np.diag([-1.0, 1, 1, 1])),
}
CHANNEL_KINDS = ("list", "vector", "color", "complex", "matrix")


def read(path: Path, name: str, labels: bool = False) -> Scan:
    header, block = _open(path)
    kinds = zip(header.get("kinds", ()), block.sides, strict=False)
    if any(side > 1 and any(word in str(kind).lower() for word in CHANNEL_KINDS) for kind, side in kinds):
        raise InputError("it has several channels or layers; save one of them, or a label map")
    unit = voxels.MILLIMETRES.get((header.get("space units") or header.get("units") or ["mm"])[0], 1)
    if "space directions" not in header:
        return voxels.as_scan(block, name, unit * np.nan_to_num(header.get("spacings", [1, 1]), nan=1), None, labels)
    axes = unit * np.array(header["space directions"], float)[:3]
    placed = voxels.placement(axes, unit * header.get("space origin", np.zeros(3)))
    to_ras = TO_RAS.get(header.get("space", "").lower(), voxels.LPS_TO_RAS)
    return voxels.as_scan(block, name, np.linalg.norm(axes, axis=1).tolist(), to_ras @ placed, labels)


def data_path(path: Path) -> Path:
    return _open(path)[1].path


def _open(path: Path) -> tuple[dict[str, Any], voxels.Block]:
    with path.open("rb") as file:
        header = nrrd.read_header(voxels.header_lines(file))
        start = file.tell()
    if header["encoding"] not in UNPACKERS or header.get("line skip") or header.get("lineskip"):
        raise InputError("its voxels are stored as text; save it raw or with gzip")
    if detached := header.get("data file") or header.get("datafile"):
        path, start = voxels.data_file(path, detached), 0
    skip = header.get("byte skip") or header.get("byteskip") or 0
    dtype = nrrd.reader._determine_datatype(header)
    return header, voxels.Block(path, header["sizes"].tolist(), dtype, start, UNPACKERS[header["encoding"]], skip)
