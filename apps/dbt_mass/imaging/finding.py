"""One candidate mass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan


@dataclass(frozen=True)
class Shape:
    """A mask on the scan's grid, stored as its box and one bit a voxel."""

    box: Box
    bits: bytes = field(repr=False)

    @classmethod
    def of(cls, mask: np.ndarray, x: int = 0, y: int = 0, z: int = 0) -> Self:
        """From a 3D mask with at least one true voxel, whose first voxel is the scan's (x, y, z)."""
        tight = Box.around(mask)
        return cls(tight.moved(x, y, z), np.packbits(mask[tight.index], axis=-1).tobytes())

    def on(self, z: int) -> np.ndarray:
        """The mask inside the box on slice `z`, which must be one of the box's slices."""
        rows = np.frombuffer(self.bits, np.uint8).reshape(self.box.depth, self.box.height, -1)
        return np.unpackbits(rows[self.box.slices.index(z)], axis=-1, count=self.box.width).view(bool)


def drawn(shapes: Sequence[Shape], scan: Scan) -> Scan:
    """1 inside the shapes, on the scan's grid."""

    def draw(z: int, _halvings: int) -> np.ndarray:
        mask = np.zeros(scan.shape[1:], np.uint8)
        for shape in shapes:
            if z in shape.box.slices:
                mask[shape.box.plane] |= shape.on(z)
        return mask

    return replace(scan, decode=draw)


@dataclass(frozen=True)
class Size:
    """Longest diameter and area on the best slice, and volume. Each is None unless the spacing gives it."""

    diameter_px: float
    diameter_mm: float | None = None
    area_mm2: float | None = None
    volume_mm3: float | None = None


@dataclass(frozen=True)
class Finding:
    """`outline` is the (x, y) corners of a polygon on the best slice, and `votes` has each scheme's share for mass."""

    shape: Shape
    best_slice: int
    outline: tuple[tuple[int, int], ...] = field(repr=False)
    size: Size
    peak: float
    votes: Mapping[str, float]
    score: float = 0.0
    accepted: bool = False

    @property
    def box(self) -> Box:
        return self.shape.box
