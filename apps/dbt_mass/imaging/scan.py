"""A mammogram or a tomosynthesis volume, decoded one slice at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from dbt_mass.errors import InputError, reading
from dbt_mass.imaging.origin import Origin

MAX_PIXELS = 100_000_000
MAX_SLICES = 2_000
MAX_VOXELS = 3_000_000_000


@dataclass(frozen=True)
class Spacing:
    """Millimetres between columns, between rows and, where known, between slices."""

    x: float
    y: float
    z: float | None = None

    def __post_init__(self) -> None:
        if not all(0 < value < math.inf for value in (self.x, self.y, self.z) if value is not None):
            raise InputError("spacing must be a positive number of millimetres")

    @classmethod
    def of(cls, x: float, y: float | None = None, z: float | None = None) -> Self:
        """Pixels are square unless `y` is given."""
        return cls(x, x if y is None else y, z)

    def area(self, pixels: float) -> float:
        return pixels * self.x * self.y

    def volume(self, voxels: float) -> float | None:
        return None if self.z is None else self.area(voxels) * self.z


@dataclass(frozen=True)
class Scan:
    """Grey slices in which dense tissue is bright. A file stays on disk until a slice is asked for.

    `decode(z, halvings)` returns slice `z`, and may halve its size up to `halvings` times where that is faster.
    `affine` takes the file's voxel indices to RAS millimetres, and `slice_axis` is the index that counts slices.
    """

    name: str
    shape: tuple[int, int, int]
    decode: Callable[[int, int], np.ndarray] = field(repr=False)
    spacing: Spacing | None = None
    affine: np.ndarray | None = field(default=None, repr=False, compare=False)
    slice_axis: int = 2
    origin: Origin = field(default_factory=Origin, compare=False)

    def __post_init__(self) -> None:
        check_size(self.shape)

    @classmethod
    def from_array(cls, pixels: np.ndarray, spacing: Spacing | None = None, name: str = "scan") -> Self:
        """Wraps an array of shape (height, width) or (slices, height, width)."""
        if pixels.ndim not in (2, 3):
            raise InputError(f"a scan has 2 or 3 dimensions, not {pixels.ndim}")
        if pixels.ndim == 3 and pixels.shape[2] <= 4 and min(pixels.shape[:2]) > 16:  # as Pillow and OpenCV give it
            raise InputError(f"an array of shape {pixels.shape} has its channels last; give one of them, or its grey")
        volume = pixels[None] if pixels.ndim == 2 else pixels
        depth, height, width = volume.shape
        return cls(name, (depth, height, width), lambda z, _: volume[z], spacing)

    def with_spacing(self, spacing: Spacing | None) -> Self:
        """With `spacing` in place of the file's. The file's distance between slices stays unless one is given."""
        if spacing is None:
            return self
        between = spacing.z or (self.spacing.z if self.spacing else None)
        return replace(self, spacing=replace(spacing, z=between))

    @property
    def depth(self) -> int:
        return self.shape[0]

    @property
    def file_sides(self) -> list[int]:
        """The sides in the order of the file's own indices."""
        sides = [self.shape[2], self.shape[1]]
        sides.insert(self.slice_axis, self.depth)
        return sides

    @property
    def is_volume(self) -> bool:
        return self.depth > 1

    def slice(self, z: int = 0, long_side: int | None = None) -> np.ndarray:
        """Slice `z` at full bit depth. With `long_side` it may come smaller, but no smaller than that."""
        if not 0 <= z < self.depth:
            raise IndexError(f"slice {z} is outside 0 to {self.depth - 1}")
        halvings = max(int(math.log2(max(self.shape[1:]) / long_side)), 0) if long_side else 0
        with reading(f"slice {z}" if self.is_volume else "the image"):
            pixels = self.decode(z, halvings)
        if pixels.dtype.kind not in "buif":
            raise InputError(f"the image holds {pixels.dtype.name} values, not grey levels")
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise InputError("the image holds values that are not numbers (NaN or infinity)")
        return pixels

    def array(self) -> np.ndarray:
        """Every slice at once, shaped (slices, height, width)."""
        return np.stack([self.slice(z) for z in range(self.depth)])


def check_size(shape: tuple[int, int, int]) -> None:
    depth, height, width = shape
    if min(shape) < 1:
        raise InputError("the image has no pixels")
    if height * width > MAX_PIXELS:
        raise InputError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels a slice")
    if depth > MAX_SLICES:
        raise InputError(f"{depth:,} slices is over the limit of {MAX_SLICES:,}")
    if depth * height * width > MAX_VOXELS:
        raise InputError(f"{width} x {height} x {depth} is over the limit of {MAX_VOXELS:,} pixels a volume")


def evenly(slices: Sequence[int], most: int) -> list[int]:
    """Up to `most` of the slices, each from the middle of an equal share."""
    count = min(len(slices), most)
    return [slices[(2 * index + 1) * len(slices) // (2 * count)] for index in range(count)]
