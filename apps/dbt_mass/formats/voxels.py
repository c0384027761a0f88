"""A plain block of voxels, as NIfTI, NRRD and MetaImage all store it. The first index varies fastest."""

import functools
import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.formats.limits import check_unpacked_size
from dbt_mass.imaging.scan import Scan, Spacing

MAX_HEADER_BYTES = 2**20
PIECE_BYTES = 2**24
MILLIMETRES = {
    "meter": 1e3,
    "m": 1e3,
    "cm": 10,
    "mm": 1,
    **dict.fromkeys(("micron", "microns", "um", "µm", "\\u00B5m"), 1e-3),
}
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True)
class Block:
    """After `start` bytes of `path` comes a stream, which `unpack` opens. The voxels lie `skip` bytes into that.

    A `skip` of -1 means that they end where the file does.
    """

    path: Path
    sides: Sequence[int]
    dtype: np.dtype
    start: int = 0
    unpack: Callable[[IO[bytes]], Any] | None = None
    skip: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.sides) * self.dtype.itemsize


def as_scan(block: Block, name: str, sizes: Sequence[float], affine: np.ndarray | None, labels: bool) -> Scan:
    """`sizes` are a voxel's millimetres along each index."""
    if len(block.sides) < 2 or any(side != 1 for side in block.sides[3:]):
        raise InputError(f"its shape is {tuple(block.sides)}, where an image or one volume is needed")
    sides, sizes = (*block.sides, 1)[:3], [float(f"{abs(size):.6g}") for size in (*sizes, 1)[:3]]
    if min(sides) < 1:
        raise InputError("the image has no pixels")
    axis = _slice_axis(sides, sizes)
    x, y = (other for other in range(3) if other != axis)
    # 1 mm is what writers put when they do not know; no breast image is that coarse.
    known = 0 < sizes[x] < 1 and 0 < sizes[y] < 1
    spacing = Spacing(sizes[x], sizes[y], sizes[axis] if sizes[axis] > 0 else None) if known else None
    if affine is not None and not np.isfinite(affine).all():
        raise InputError("its header is damaged: its position in the patient is not a number")
    scan = Scan(name, (sides[axis], sides[y], sides[x]), _Slices(block, sides, axis).slice, spacing, affine, axis)
    packed = block.path.stat().st_size - block.start
    check_unpacked_size(block.size + block.skip, packed if block.unpack and not labels else None)
    if block.unpack is None and packed < max(block.skip, 0) + block.size:
        raise InputError("the file is cut short")
    return scan


def placement(axes: np.ndarray, origin: Sequence[float]) -> np.ndarray:
    """An affine from one step along each index, as rows, in two or three dimensions."""
    matrix, axes = np.eye(4), axes[:3, :3]
    matrix[: axes.shape[1], : len(axes)] = axes.T
    matrix[: len(origin[:3]), 3] = origin[:3]
    if len(axes) == 2:
        normal = np.cross(matrix[:3, 0], matrix[:3, 1])
        matrix[:3, 2] = normal / np.linalg.norm(normal)
    return matrix


def header_lines(file: IO[bytes]) -> Iterator[bytes]:
    while line := file.readline(MAX_HEADER_BYTES):
        if file.tell() >= MAX_HEADER_BYTES:
            raise InputError("its header is damaged, or over the limit of 1 MB")
        yield line


def data_file(header: Path, name: str) -> Path:
    """The file that a detached header names. Only a neighbour, or an upload could read any file on the server."""
    if name.upper().startswith("LIST") or "%" in name:
        raise InputError("its voxels are spread over several files; save it as one")
    path = header.with_name(PurePosixPath(name.replace("\\", "/")).name)
    if not path.is_file():
        raise InputError("the data file that its header names is not beside it")
    return path


def _slice_axis(sides: Sequence[int], sizes: Sequence[float]) -> int:
    """The axis that is plainly the coarse one, else the one that is plainly the short one, else the last."""
    if 1 in sides:
        return 2 - sides[::-1].index(1)
    for measure, plainly in ((sizes, 1.5), ([1 / side for side in sides], 3)):
        _, second, most = sorted(measure)
        if most > plainly * second:
            return measure.index(most)
    return 2


class _Slices:
    """Slices in any order. If they are packed or interleaved, they are first laid out in a nameless temporary file."""

    def __init__(self, block: Block, sides: Sequence[int], axis: int) -> None:
        self._block, self._sides, self._axis, self._lock = block, sides, axis, threading.Lock()
        self._shape = [side for index, side in enumerate(sides) if index != axis][::-1]

    def slice(self, z: int, _halvings: int) -> np.ndarray:
        pixels = np.empty(self._shape, self._block.dtype)
        if self._block.unpack is None and self._axis == 2:
            with self._block.path.open("rb") as file:
                self._voxels(file).seek(z * pixels.nbytes, 1)
                _fill(pixels, file)
        else:
            with self._lock:
                self._laid_out.seek(z * pixels.nbytes)
                _fill(pixels, self._laid_out)
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)

    def _voxels(self, file: IO[bytes]) -> Any:
        block = self._block
        file.seek(block.start)
        stream = block.unpack(file) if block.unpack else file
        if block.skip < 0:
            stream.seek(-block.size, 2)
        else:
            for done in range(0, block.skip, PIECE_BYTES):
                stream.read(min(block.skip - done, PIECE_BYTES))
        return stream

    @functools.cached_property
    def _laid_out(self) -> IO[bytes]:
        copy: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, copy.close)
        (columns, rows, planes), dtype = self._sides, self._block.dtype
        at_once = max(PIECE_BYTES // (rows * columns * dtype.itemsize), 1)
        with self._block.path.open("rb") as file:
            stream = self._voxels(file)
            for first in range(0, planes, at_once):
                piece = np.empty((min(at_once, planes - first), rows, columns), dtype)
                _fill(piece, stream)
                if self._axis == 2:
                    copy.write(piece.data)
                    continue
                for z, part in enumerate(np.moveaxis(piece, 2 - self._axis, 0)):
                    copy.seek((z * planes + first) * part[0].nbytes)
                    copy.write(part.tobytes())
            stream.read(1)  # Reaching the end is what verifies a checksum.
        return copy


def _fill(array: np.ndarray, stream: Any) -> None:
    if stream.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
        raise InputError("the file is cut short")
