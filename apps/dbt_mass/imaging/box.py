"""Boxes in pixels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Box:
    """Covers columns `x` to `x + width - 1`, and likewise rows and slices."""

    x: int
    y: int
    width: int
    height: int
    z: int = 0
    depth: int = 1

    def __post_init__(self) -> None:
        if min(self.width, self.height, self.depth) < 1:
            raise ValueError("a box's width, height and depth must be at least 1")

    @classmethod
    def around(cls, mask: np.ndarray) -> Self:
        """The smallest box that holds every true element of a 2D or 3D mask, which must have one."""
        volume = mask.reshape(-1, *mask.shape[-2:])
        z, y, x = (np.flatnonzero(volume.any(axis=others)).tolist() for others in ((1, 2), (0, 2), (0, 1)))
        return cls(x[0], y[0], x[-1] - x[0] + 1, y[-1] - y[0] + 1, z[0], z[-1] - z[0] + 1)

    @classmethod
    def enclosing(cls, boxes: Iterable[Box]) -> Self:
        ends = np.array([(b.x, b.y, b.z, b.x + b.width, b.y + b.height, b.z + b.depth) for b in boxes])
        (x, y, z), (right, bottom, back) = ends[:, :3].min(axis=0).tolist(), ends[:, 3:].max(axis=0).tolist()
        return cls(x, y, right - x, bottom - y, z, back - z)

    @property
    def plane(self) -> tuple[slice, slice]:
        """Index of the box in one slice: `pixels[box.plane]`."""
        return slice(max(self.y, 0), max(self.y + self.height, 0)), slice(max(self.x, 0), max(self.x + self.width, 0))

    @property
    def slices(self) -> range:
        return range(self.z, self.z + self.depth)

    @property
    def index(self) -> tuple[slice, slice, slice]:
        """Index of the box in a volume: `volume[box.index]`."""
        return slice(self.z, self.z + self.depth), *self.plane

    @property
    def centre(self) -> tuple[float, float]:
        """(x, y), where (0, 0) is the outer corner of the first pixel."""
        return self.x + self.width / 2, self.y + self.height / 2

    def middle_slice(self, scan_depth: int) -> int:
        """Kept inside the scan, since a reader's box may run past its last slice."""
        return min(self.z + self.depth // 2, scan_depth - 1)

    def holds(self, x: float, y: float) -> bool:
        """Whether the point is in the box or on its edge."""
        return 0 <= x - self.x <= self.width and 0 <= y - self.y <= self.height

    def moved(self, x: int, y: int, z: int = 0) -> Box:
        return Box(self.x + x, self.y + y, self.width, self.height, self.z + z, self.depth)

    def grown(self, margin: int, within: tuple[int, ...]) -> Box:
        """Wider by `margin` on each side in the plane, but kept inside an array of shape `within`."""
        left, top = max(self.x - margin, 0), max(self.y - margin, 0)
        right = min(self.x + self.width + margin, within[-1])
        bottom = min(self.y + self.height + margin, within[-2])
        return Box(left, top, right - left, bottom - top, self.z, self.depth)

    def rescaled(self, source: tuple[int, ...], target: tuple[int, ...]) -> Box:
        """The box that covers this one once an array of shape `source` is resized in the plane to `target`.

        Whole-number arithmetic, so that a mirrored box gives exactly the mirrored result.
        """
        left, top = self.x * target[-1] // source[-1], self.y * target[-2] // source[-2]
        right = -(-(self.x + self.width) * target[-1] // source[-1])
        bottom = -(-(self.y + self.height) * target[-2] // source[-2])
        return Box(left, top, right - left, bottom - top, self.z, self.depth)
