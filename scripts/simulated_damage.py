"""Damaged and oversized files, each small on disk, with the cause that its refusal must name."""

import gzip
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom import uid

from simulated_files import write_dicom, write_series, write_zip

NOISE = np.random.default_rng(0).integers(0, 1024, (6, 64, 48), dtype=np.uint16)
HUGE = 60_000
Writer = Callable[[Path], object]


def edited(write: Writer, edit: Callable[[bytes], bytes]) -> Writer:
    def both(path: Path) -> None:
        write(path)
        path.write_bytes(edit(path.read_bytes()))

    return both


def cut(write: Writer) -> Writer:
    return edited(write, lambda data: data[: len(data) * 3 // 4])


def patched(write: Writer, marker: bytes, offset: int, value: bytes) -> Writer:
    """With `value` written `offset` bytes after the last `marker`."""

    def edit(data: bytes) -> bytes:
        at = data.rindex(marker) + offset
        return data[:at] + value + data[at + len(value) :]

    return edited(write, edit)


def text(content: bytes) -> Writer:
    return lambda path: path.write_bytes(content)


def dicom(syntax: uid.UID = uid.ExplicitVRLittleEndian, **tags: Any) -> Writer:
    return lambda path: write_dicom(path, NOISE, syntax, **tags)


def picture(path: Path) -> None:
    Image.fromarray((NOISE[0] // 4).astype(np.uint8)).save(path)


def nifti(*shape: int) -> Writer:
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_offset(352)
    content = header.binaryblock + bytes(1000)
    return lambda path: path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def nrrd(sizes: str, encoding: str) -> Writer:
    header = f"NRRD0004\ntype: ushort\nendian: little\ndimension: 3\nsizes: {sizes}\nencoding: {encoding}\n\n"
    return text(header.encode() + gzip.compress(bytes(1000)))


def metaimage(sizes: str) -> Writer:
    header = f"DimSize = {sizes}\nCompressedData = True\nElementType = MET_USHORT\nElementDataFile = LOCAL\n"
    return text(header.encode() + zlib.compress(bytes(1000)))


def tiff(**tags: int) -> Writer:
    def write(path: Path) -> None:
        tifffile.imwrite(path, NOISE[0], tile=(16, 16), compression="zlib", metadata=None)
        with tifffile.TiffFile(path, mode="r+") as file:
            for name, value in tags.items():
                file.pages.first.tags[name].overwrite(value)

    return write


def _huge_png(data: bytes) -> bytes:
    chunk = b"IHDR" + struct.pack(">2L", 12_000, 12_000) + data[24:29]
    return data[:12] + chunk + struct.pack(">L", zlib.crc32(chunk)) + data[33:]


def _zipped_series(path: Path) -> None:
    write_series(folder := path.with_suffix(""), NOISE)
    write_zip(path, folder)


def _many_files(path: Path) -> None:
    with zipfile.ZipFile(path, "w") as file:
        for number in range(20_001):
            file.writestr(f"{number}.png", "")


def _many_pages(path: Path) -> None:
    tifffile.imwrite(path, np.zeros((4100, 8, 8), np.uint8))


def _deflated(path: Path) -> None:
    header = pydicom.dcmread(write_dicom(path, NOISE))
    header.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    header.save_as(path)


def _series_with_a_gap(folder: Path) -> None:
    write_series(folder, NOISE)[2].unlink()


LIMIT, SHORT, DAMAGED = "over the limit", "cut short", "damaged"
ZIP_ENTRY, JPEG2000_SIZE = b"PK\x01\x02", b"\xff\x4f\xff\x51"
FILES: dict[str, tuple[Writer, str]] = {
    "empty.dcm": (text(b""), "empty"),
    **{f"page.{kind}": (text(b"<html>Not found</html>"), "not a") for kind in ("dcm", "png", "tif", "zip", "mha")},
    **{f"cut.{kind}": (cut(picture), SHORT) for kind in ("png", "jpg", "bmp", "gif", "pgm")},
    "cut.tif": (cut(lambda path: tifffile.imwrite(path, NOISE)), SHORT),
    "cut.dcm": (cut(dicom()), SHORT),
    "cut-jpeg-2000.dcm": (cut(dicom(uid.JPEG2000Lossless)), SHORT),
    "cut-frame.dcm": (patched(dicom(uid.JPEGLosslessSV1), b"\xff\xd9", 0, b"\0\0"), SHORT),
    "cut.nii": (nifti(2457, 1890, 70), SHORT),
    "cut.nii.gz": (nifti(600, 450, 24), SHORT),
    "cut.nrrd": (nrrd("2457 1890 70", "raw"), SHORT),
    "cut.mha": (metaimage("600 450 24"), SHORT),
    "cut.zip": (cut(_zipped_series), SHORT),
    "checksum.zip": (patched(_zipped_series, ZIP_ENTRY, 16, b"1234"), DAMAGED),
    "password.zip": (patched(_zipped_series, ZIP_ENTRY, 8, b"\1\0"), "password"),
    "gap": (_series_with_a_gap, "slices missing"),
    "more-frames.dcm": (dicom(uid.RLELossless, NumberOfFrames=60), SHORT),
    "fewer-frames.dcm": (dicom(NumberOfFrames=3), DAMAGED),
    "long-element.dcm": (patched(dicom(uid.ImplicitVRLittleEndian), b"\x08\0\x60\0", 4, b"\0\0\0\xf0"), SHORT),
    "deflated.dcm": (_deflated, "deflated"),
    "wide.dcm": (dicom(Rows=HUGE, Columns=HUGE), LIMIT),
    "deep.dcm": (dicom(NumberOfFrames=2_000_000_000), LIMIT),
    "wide-jpeg-2000.dcm": (
        patched(dicom(uid.JPEG2000Lossless), JPEG2000_SIZE, 8, struct.pack(">L", HUGE) * 2),
        DAMAGED,
    ),
    "wide-jpeg-ls.dcm": (patched(dicom(uid.JPEGLSLossless), b"\xff\xf7", 5, struct.pack(">H", HUGE) * 2), DAMAGED),
    "wide.png": (edited(picture, _huge_png), LIMIT),
    "wide.jpg": (patched(picture, b"\xff\xc0", 5, struct.pack(">H", HUGE) * 2), LIMIT),
    "wide.gif": (patched(picture, b"GIF8", 6, struct.pack("<H", HUGE) * 2), LIMIT),
    "wide.pgm": (text(b"P5 60000 60000 255\n0"), LIMIT),
    "wide.tif": (tiff(ImageWidth=HUGE, ImageLength=HUGE), LIMIT),
    "wide-tile.tif": (tiff(TileWidth=HUGE, TileLength=HUGE), LIMIT),
    "deep.tif": (_many_pages, LIMIT),
    "wide.nii.gz": (nifti(30_000, 30_000, 100), LIMIT),
    "bomb.nii.gz": (nifti(2000, 2000, 400), LIMIT),
    "bomb.nrrd": (nrrd("4000 4000 150", "gzip"), LIMIT),
    "large.mha": (metaimage("9000 9000 1500"), LIMIT),
    "bomb.zip": (patched(_zipped_series, ZIP_ENTRY, 24, struct.pack("<L", 4 * 10**9)), LIMIT),
    "many.zip": (_many_files, LIMIT),
}
