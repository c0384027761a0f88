"""DICOM mammograms and tomosynthesis: one file, with one frame or many."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom import pixels

from dbt_mass.errors import InputError
from dbt_mass.formats import dicom_content, dicom_header, dicom_origin
from dbt_mass.formats.dicom_display import as_labels, display
from dbt_mass.formats.dicom_file import DicomFile, open_dicom
from dbt_mass.formats.dicom_frames import stored_frame
from dbt_mass.formats.slice_order import check_even
from dbt_mass.imaging.scan import Scan, check_size

PIXEL_LAYOUT = (
    *("Rows", "Columns", "SamplesPerPixel", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation"),
)


def read(path: Path, name: str, labels: bool = False) -> Scan:
    file = open_dicom(path)
    check_usable(file)
    header, depth = file.header, file.depth
    positions = dicom_header.frame_positions(header)[:depth]
    frames = _frame_order(dicom_header.places(header, positions), depth)
    positions = [positions[frame] for frame in frames] if len(positions) == depth else positions[:1]
    show = as_labels if labels else display(file, frames[depth // 2])

    def decode(z: int, halvings: int) -> np.ndarray:
        return show(stored_frame(file, frames[z], halvings), header, frames[z])

    origin = dicom_origin.origin(header, (path,), depth)
    if frames != sorted(frames):
        origin = replace(origin, frames=tuple(frames))
    return Scan(
        name, (depth, header.Rows, header.Columns), decode, *dicom_header.geometry(header, positions), 2, origin
    )


def check_usable(file: DicomFile) -> None:
    """Refuses whatever can be told without decoding."""
    dicom_content.check_is_scan(file)
    header = file.header
    if missing := [keyword for keyword in PIXEL_LAYOUT if header.get(keyword) in (None, "")]:
        raise InputError(f"the file is damaged: its header has no {missing[0]}")
    if header.BitsAllocated > 16:
        raise InputError(f"{header.BitsAllocated}-bit DICOM pixels are not supported; export it with 16 bits")
    if header.SamplesPerPixel not in (1, 3):
        raise InputError("the file is damaged: its pixels are neither grey nor colour")
    check_size((file.depth, header.Rows, header.Columns))
    try:
        pixels.get_decoder(file.syntax)
    except NotImplementedError:
        raise InputError(f"its compression ({file.syntax.name}) is not supported; export it uncompressed") from None
    file.check_complete()


def _frame_order(places: list[float], depth: int) -> list[int]:
    """As stored, unless the positions show that the frames are shuffled. BCS-DBT gives all frames one position."""
    if depth == 1 or len(set(places)) < depth:
        return list(range(depth))
    check_even(sorted(places))
    return list(range(depth)) if places == sorted(places, reverse=True) else np.argsort(places).tolist()
