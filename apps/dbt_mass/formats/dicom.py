"""DICOM mammograms and tomosynthesis: one file, with one frame or many."""

import io
import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom import encaps, pixels, uid

from dbt_mass.errors import InputError
from dbt_mass.formats import dicom_header
from dbt_mass.formats.grey import to_grey
from dbt_mass.imaging.origin import Origin
from dbt_mass.imaging.scan import Scan

PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")  # little and big endian
ELEMENT_HEADER = 12  # bytes before the value of compressed pixel data


def read(path: Path, name: str) -> Scan:
    with path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True)
        start = file.tell() + ELEMENT_HEADER
        has_pixels = file.read(4) in PIXEL_DATA_TAGS
    if header.file_meta.TransferSyntaxUID.is_deflated:
        raise InputError("the whole file is deflated; export it with another transfer syntax")
    if not has_pixels:
        raise InputError(f"this DICOM file ({dicom_header.kind(header)}) has no pixel data, or is cut short before it")
    if header.get("PresentationIntentType") == "FOR PROCESSING":
        raise InputError('this is a raw "For Processing" image; export the "For Presentation" one')
    depth = int(header.get("NumberOfFrames") or 1)
    shown = _display(header)
    can_shrink = header.file_meta.TransferSyntaxUID in (uid.JPEG2000, uid.JPEG2000Lossless) and (
        header.SamplesPerPixel,
        header.PixelRepresentation,
    ) == (1, 0)

    def decode(z: int, halvings: int) -> np.ndarray:
        if halvings and can_shrink:
            with path.open("rb") as file:
                file.seek(start)
                frame = encaps.get_frame(file, z, number_of_frames=depth)
            if (small := _shrunk_jpeg2000(frame, halvings)) is not None:
                return shown(small)
        stored = pixels.pixel_array(path, index=z)
        return to_grey(stored) if stored.ndim == 3 else shown(stored)

    positions = dicom_header.frame_positions(header)[:depth]
    spacing = dicom_header.spacing(header, positions)
    affine = dicom_header.affine(header, positions, spacing)
    return Scan(name, (depth, header.Rows, header.Columns), decode, spacing, affine, origin=Origin(files=(path,)))


def _display(header: pydicom.Dataset) -> Callable[[np.ndarray], np.ndarray]:
    """From stored values to what a viewer shows first: rescaled, windowed, and with dense tissue bright."""
    if header.BitsAllocated > 16:
        raise InputError(f"{header.BitsAllocated}-bit DICOM pixels are not supported")
    values = np.arange(2**16, dtype=np.uint16).view(np.int16 if header.PixelRepresentation else np.uint16)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        table = to_grey(pixels.apply_color_lut(values[None], header))[0]
    else:
        settings = dicom_header.display_settings(header)
        table = pixels.apply_voi_lut(pixels.apply_modality_lut(values, settings), settings).astype(np.float32)
    if header.PhotometricInterpretation == "MONOCHROME1":
        table = table[: 2**header.BitsStored].max() - table
    return lambda stored: table.take(stored)


def _shrunk_jpeg2000(frame: bytes, halvings: int) -> np.ndarray | None:
    """Skips the finest wavelet levels, which hold most of the work. None if the frame has no levels to skip."""
    size, style = frame.find(b"\xff\x4f\xff\x51"), frame.find(b"\xff\x52\x00")
    halvings = min(halvings, frame[style + 9])
    (depth,) = struct.unpack_from("B", frame, size + 42)
    if not halvings or depth > 15:  # The top bit means signed.
        return None
    with Image.open(io.BytesIO(frame), formats=["JPEG2000"]) as image:
        # Pillow rounds the reduced size where the codec rounds up, and then fails: give it sides that divide.
        image._size = (-(-image.width >> halvings) << halvings, -(-image.height >> halvings) << halvings)
        image.reduce = halvings  # type: ignore[method-assign, assignment]
        image.tile = [image.tile[0]._replace(extents=(0, 0, image.width >> halvings, image.height >> halvings))]
        image.load()
        decoded = np.asarray(image)
    # Pillow scales the values up to fill 8 or 16 bits.
    shrunk: np.ndarray = decoded >> (8 * decoded.itemsize - depth - 1)
    return shrunk
