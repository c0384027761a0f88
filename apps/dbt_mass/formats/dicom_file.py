"""Opens a DICOM file as far as its pixels, and checks that they are all there."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pydicom
from pydicom import filereader, uid
from pydicom.pixels.utils import get_expected_length

from dbt_mass.errors import InputError
from dbt_mass.formats import jpeg
from dbt_mass.formats.jpeg import CUT_SHORT
from dbt_mass.formats.kinds import begins_as_dicom

PIXEL_DATA = (0x7FE0, 0x0010)
ITEM, END_OF_ITEMS = (0xFFFE, 0xE000), (0xFFFE, 0xE0DD)
MAX_FRAGMENTS = 1_000_000
TOO_MANY = "the file is damaged: it holds more pixels than its header says"
IMAGE_STARTS = (jpeg.START + b"\xff", jpeg.JPEG2000_START, b"\0\0\0\x0cjP  ")


@dataclass(frozen=True)
class DicomFile:
    """The value of Pixel Data begins at `start`, which is None if there is no such element."""

    path: Path
    header: pydicom.Dataset
    start: int | None = None
    length: int = 0
    vr: str | None = None

    @property
    def syntax(self) -> uid.UID:
        syntax: uid.UID = self.header.file_meta.TransferSyntaxUID
        return syntax

    @property
    def depth(self) -> int:
        return int(self.header.get("NumberOfFrames") or 1)

    def check_complete(self) -> None:
        """At once, where decoding would find out only at the last slice, or pad what is missing with grey."""
        assert self.start is not None
        if self.syntax.is_encapsulated:
            with self.path.open("rb", buffering=0) as file:
                file.seek(self.start)
                starts = list(_fragment_starts(file))[1:]  # The first is a table of offsets.
            if len(starts) < self.depth:
                raise InputError(CUT_SHORT)
            # Without its number of frames, a volume would pass for its first slice.
            if sum(self.syntax == uid.RLELossless or start.startswith(IMAGE_STARTS) for start in starts) > self.depth:
                raise InputError(TOO_MANY)
            return
        expected = get_expected_length(self.header)
        if min(self.length, self.path.stat().st_size - self.start) < expected:
            raise InputError(CUT_SHORT)
        if self.length > expected + math.ceil(expected / self.depth / 2):
            raise InputError(TOO_MANY)


def open_dicom(path: Path) -> DicomFile:
    with path.open("rb") as file:
        if not begins_as_dicom(file.read(132)):
            raise InputError("the content is not a DICOM file, or is cut short" if file.tell() else "the file is empty")
        file.seek(0)
        filereader.read_preamble(file, force=True)
        # Asked first, because pydicom inflates such a file whole, with no limit.
        if filereader._read_file_meta_info(file).get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            raise InputError("the whole file is deflated; export it with another transfer syntax")
        file.seek(0)
        header = pydicom.dcmread(file, defer_size=2**20, stop_before_pixels=True, force=True)
        element = file.read(12)
        end = file.tell()
    implicit, little = header.original_encoding
    if not header.file_meta.get("TransferSyntaxUID"):  # Old exports have no file header.
        header.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    order = "<" if little else ">"
    if len(element) < 12 or struct.unpack_from(f"{order}HH", element) != PIXEL_DATA:
        return DicomFile(path, header)
    if implicit:
        return DicomFile(path, header, end - 4, struct.unpack_from("<L", element, 4)[0])
    return DicomFile(path, header, end, struct.unpack_from(f"{order}L", element, 8)[0], element[4:6].decode())


def _fragment_starts(file: BinaryIO) -> Iterator[bytes]:
    """The first bytes of each item of compressed pixel data."""
    for _ in range(MAX_FRAGMENTS):
        if len(item := file.read(16)) < 8:
            raise InputError(CUT_SHORT)
        group, number, length = struct.unpack_from("<HHL", item)
        if (group, number) == END_OF_ITEMS:
            return
        if (group, number) != ITEM:
            break
        yield item[8 : 8 + length]
        file.seek(8 + length - len(item), 1)
    raise InputError("the file is damaged within its pixel data")
