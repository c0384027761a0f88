"""One frame of a DICOM file, as its stored values."""

import io
import struct

import numpy as np
from PIL import Image
from pydicom import encaps, pixels, uid

from dbt_mass.errors import InputError
from dbt_mass.formats.dicom_file import DicomFile
from dbt_mass.formats.jpeg import JPEG2000_START, coded_shape

JPEG_SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)
PLAIN_JPEG2000 = (uid.JPEG2000, uid.JPEG2000Lossless)


def stored_frame(source: DicomFile, index: int, halvings: int = 0) -> np.ndarray:
    """It may come halved in size up to `halvings` times, where that is faster."""
    header, syntax = source.header, source.syntax
    assert source.start is not None
    with source.path.open("rb") as file:
        if syntax in JPEG_SYNTAXES or syntax in uid.JPEG2000TransferSyntaxes:
            file.seek(source.start)
            frame = encaps.get_frame(file, index, number_of_frames=source.depth)
            # A codec allocates whatever its own header asks for, and pads a frame that ends early.
            coded = coded_shape(frame) if syntax in JPEG_SYNTAXES else _jpeg2000_shape(frame)
            if coded != (header.Rows, header.Columns, header.SamplesPerPixel):
                raise InputError("the file is damaged: its pixels are not of the size that its header says")
            unsigned_grey = (header.SamplesPerPixel, header.PixelRepresentation) == (1, 0)
            if unsigned_grey and syntax in uid.JPEGLSTransferSyntaxes:
                from imagecodecs import jpegls_decode  # Four times as fast as pydicom's codec.

                return jpegls_decode(frame)
            plain = unsigned_grey and syntax in PLAIN_JPEG2000
            if plain and halvings and (small := _shrunk_jpeg2000(frame, halvings)) is not None:
                return small
            if plain and _jpeg2000_bits(frame) <= header.BitsStored:
                from imagecodecs import jpeg2k_decode  # pydicom's codecs hold the interpreter's lock.

                return jpeg2k_decode(frame)
        file.seek(source.start)
        options = pixels.as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=source.vr)
        return pixels.get_decoder(syntax).as_array(file, index=index, **options)[0]


def _jpeg2000_shape(frame: bytes) -> tuple[int, int, int]:
    right, bottom, left, top, samples = struct.unpack_from(">4L16xH", frame, frame.index(JPEG2000_START) + 8)
    return bottom - top, right - left, samples


def _jpeg2000_bits(frame: bytes) -> int:
    """Over 128 if the values are signed."""
    return frame[frame.index(JPEG2000_START) + 42] + 1


def _shrunk_jpeg2000(frame: bytes, halvings: int) -> np.ndarray | None:
    """Skips the finest wavelet levels, which hold most of the work. None if the frame has no levels to skip."""
    bits, style = _jpeg2000_bits(frame), frame.find(b"\xff\x52\x00")
    halvings = min(halvings, frame[style + 9])
    if not halvings or bits > 16:
        return None
    with Image.open(io.BytesIO(frame), formats=["JPEG2000"]) as image:
        # Pillow rounds the reduced size where the codec rounds up, and then fails: give it sides that divide.
        image._size = (-(-image.width >> halvings) << halvings, -(-image.height >> halvings) << halvings)
        image.reduce = halvings  # type: ignore[method-assign, assignment]
        image.tile = [image.tile[0]._replace(extents=(0, 0, image.width >> halvings, image.height >> halvings))]
        image.load()
        decoded = np.asarray(image)
    # Pillow scales the values up to fill 8 or 16 bits.
    shrunk: np.ndarray = decoded >> (8 * decoded.itemsize - bits)
    return shrunk
