"""Groups a folder's DICOM files into scans: a mammogram is one file, and a volume may be a file a slice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom

from dbt_mass.errors import InputError
from dbt_mass.formats import dicom_header
from dbt_mass.formats.reader import read_stack, reading
from dbt_mass.imaging.origin import Origin
from dbt_mass.imaging.scan import Scan

SAME_IN_A_VOLUME = (
    "SeriesInstanceUID",
    "Rows",
    "Columns",
    "ViewPosition",
    "ImageLaterality",
    "Laterality",
    "ViewCodeSequence",
)
FEWEST_UNPLACED_SLICES = 5  # Fewer files without positions are more likely repeated views of one breast.


def group(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """The files of each scan. Reports and directories are passed over, and a damaged file stands alone."""
    series = defaultdict(list)
    for path in paths:
        try:
            with reading():
                header = _header(path)
                if "Rows" not in header and "Image" not in (kind := dicom_header.kind(header)) and "Storage" in kind:
                    continue
                alone = int(header.get("NumberOfFrames") or 1) > 1 or not header.get("SeriesInstanceUID")
                key = path if alone else tuple(str(header.get(tag)) for tag in SAME_IN_A_VOLUME)
                series[key].append((path, _place(header)))
        except InputError:
            yield [path]
    for members in series.values():
        files = [path for path, _ in members]
        placed = len({place for _, place in members if place is not None}) > 1
        if placed or len(files) >= FEWEST_UNPLACED_SLICES:
            yield files
        else:
            yield from ([path] for path in files)


def read_series(paths: Sequence[Path], name: str) -> Scan:
    """One volume, in order of position or else of instance number. Gaps and repeats are refused."""
    with reading():
        headers = [_header(path) for path in paths]
        places = [_place(header) for header in headers]
        if None in places or len(set(places)) == 1:
            places = [header.get("InstanceNumber") for header in headers]
        if None in places:
            raise InputError("its slices have neither positions nor instance numbers, so their order is unknown")
        keys = np.array(places, float)
        order = np.argsort(keys).tolist()
        steps = np.diff(keys[order])
        if steps.min() == 0:
            raise InputError("two of its slices are at the same position")
        if steps.max() > 1.5 * steps.min():
            raise InputError("the series has slices missing")
        positions = [position for index in order for position in dicom_header.frame_positions(headers[index])]
        spacing = dicom_header.spacing(headers[order[0]], positions)
        affine = dicom_header.affine(headers[order[0]], positions, spacing)
    files = tuple(paths[index] for index in order)
    return replace(read_stack(files, name), spacing=spacing, affine=affine, origin=Origin(files=files))


def _header(path: Path) -> pydicom.Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True)


def _place(header: pydicom.Dataset) -> float | None:
    """Millimetres along the slices' normal."""
    placed = dicom_header.affine(header, dicom_header.frame_positions(header), None)
    if placed is not None:
        return round(float(placed[:3, 3] @ placed[:3, 2]), 3)
    return None if header.get("SliceLocation") is None else float(header.SliceLocation)
