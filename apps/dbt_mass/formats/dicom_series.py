"""A volume that is stored as a DICOM file a slice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dbt_mass.errors import InputError, naming, reading
from dbt_mass.formats import dicom_header, dicom_origin
from dbt_mass.formats.dicom import check_usable
from dbt_mass.formats.dicom_display import as_labels, display
from dbt_mass.formats.dicom_file import DicomFile, open_dicom
from dbt_mass.formats.dicom_frames import stored_frame
from dbt_mass.formats.slice_order import check_even
from dbt_mass.imaging.scan import Scan, check_size


def read_series(paths: Sequence[Path], name: str, labels: bool = False) -> Scan:
    """One volume, in order of position or else of instance number. Gaps and repeats are refused."""
    check_size((len(paths), 1, 1))
    with reading():
        files = _in_order([_open(path) for path in paths])
        first = files[0].header
        if (stated := int(first.get("ImagesInAcquisition") or 0)) > len(files):
            raise InputError(f"the series has slices missing: {len(files)} of {stated} are here")
        positions = [position for file in files for position in dicom_header.frame_positions(file.header)]
        geometry = dicom_header.geometry(first, positions)
        origin = dicom_origin.origin(first, tuple(file.path for file in files), len(files))
        show = as_labels if labels else display(files[len(files) // 2], 0)

    def decode(z: int, halvings: int) -> np.ndarray:
        with naming(files[z].path.name), reading():
            return show(stored_frame(files[z], 0, halvings), files[z].header, 0)

    return Scan(name, (len(files), first.Rows, first.Columns), decode, *geometry, origin=origin)


def _open(path: Path) -> DicomFile:
    with naming(path.name), reading():
        check_usable(file := open_dicom(path))
    return file


def _in_order(files: list[DicomFile]) -> list[DicomFile]:
    if len({(file.depth, file.header.Rows, file.header.Columns) for file in files}) > 1:
        raise InputError("the slices of a series must be flat images of one size")
    places = [dicom_header.place(file.header) for file in files]
    if None in places or len(set(places)) == 1:
        places = [file.header.get("InstanceNumber") for file in files]
    if None in places:
        raise InputError("its slices have neither positions nor instance numbers, so their order is unknown")
    keys = np.array(places, float)
    check_even(sorted(keys))
    return [files[index] for index in np.argsort(keys)]
