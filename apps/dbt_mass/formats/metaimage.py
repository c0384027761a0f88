"""MetaImage (`.mha`, or `.mhd` beside its data). Read without ITK, which takes seconds to import."""

import io
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.formats import voxels
from dbt_mass.imaging.scan import Scan

TYPES = {
    **{"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8", "FLOAT": "f4"},
    **{"UCHAR": "u1", "USHORT": "u2", "UINT": "u4", "ULONG": "u4", "ULONG_LONG": "u8", "DOUBLE": "f8"},
}
SYNONYMS = {
    **dict.fromkeys(("Position", "Origin"), "Offset"),
    **dict.fromkeys(("Rotation", "Orientation"), "TransformMatrix"),
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


def read(path: Path, name: str, labels: bool = False) -> Scan:
    header, block = _open(path)
    count = len(block.sides)

    def numbers(key: str, default: np.ndarray) -> np.ndarray:
        return np.array(header[key].split(), float).reshape(default.shape) if key in header else default

    sizes = numbers("ElementSpacing", numbers("ElementSize", np.ones(count)))
    axes = numbers("TransformMatrix", np.eye(count)) * sizes[:, None]
    affine = voxels.LPS_TO_RAS @ voxels.placement(axes, numbers("Offset", np.zeros(count)).tolist())
    return voxels.as_scan(block, name, sizes.tolist(), affine, labels)


def data_path(path: Path) -> Path:
    return _open(path)[1].path


def _open(path: Path) -> tuple[dict[str, str], voxels.Block]:
    header = {}
    with path.open("rb") as file:
        for line in voxels.header_lines(file):
            key, _, value = (part.strip() for part in line.decode(errors="replace").partition("="))
            header[SYNONYMS.get(key, key)] = value
            if key == "ElementDataFile":
                break
        start = file.tell()
    if not {"DimSize", "ElementType", "ElementDataFile"} <= set(header):
        raise InputError("the content is not a MetaImage, or its header is cut short")
    on = {key for key, value in header.items() if value[:1] in ("T", "t", "1")}
    code = TYPES.get(header["ElementType"].removeprefix("MET_"))
    if code is None or header.get("ElementNumberOfChannels", "1") != "1" or "BinaryData" in set(header) - on:
        raise InputError("it does not hold one channel of binary grey values")
    if header["ElementDataFile"].upper() != "LOCAL":
        path, start = voxels.data_file(path, header["ElementDataFile"]), 0
    dtype = np.dtype((">" if "BinaryDataByteOrderMSB" in on else "<") + code)
    sides, skip = list(map(int, header["DimSize"].split())), int(header.get("HeaderSize", 0))
    if skip > 0:  # It counts from the start of the file.
        start, skip = skip, 0
    return header, voxels.Block(path, sides, dtype, start, _inflate if "CompressedData" in on else None, skip)


def _inflate(file: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Inflating(file))


class _Inflating(io.RawIOBase):
    """A zlib stream as a file. The standard library has this only for gzip."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._zlib = file, zlib.decompressobj(zlib.MAX_WBITS | 32)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._file.read(2**16)
            if unpacked := self._zlib.decompress(packed, len(buffer)):
                buffer[: len(unpacked)] = unpacked
                return len(unpacked)
            if not packed:
                raise InputError("the file is cut short")
        return 0
