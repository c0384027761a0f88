"""Where the breast is in a scan, and the standard view of it that every network sees."""

import math
from dataclasses import dataclass

import numpy as np

from dbt_mass.imaging.box import Box
from dbt_mass.imaging.orientation import Orientation
from dbt_mass.imaging.scan import Scan
from dbt_mass.preprocess.breast import chest_wall_left, content_box, rough_breast
from dbt_mass.preprocess.resample import resize, resize_labels, scaled

DECODE_SIDE = 600  # A volume's slices are decoded at about 0.4 mm, not 0.09.
MARGIN = 6  # thumbnail pixels, for the faint skin that the rough outline misses
TYPICAL_BREAST_MM = 120  # square root of the area; the median in CBIS-DDSM


@dataclass(frozen=True)
class Framing:
    """The crop around the breast, turned so that the chest wall is on the left.

    `breast` is a small, rough mask of that view, and `middle` the view of the middle slice as it was decoded.
    `breast_size` is the square root of the breast's area, in the scan's pixels.
    """

    scan: Scan
    crop: Box
    orientation: Orientation
    breast: np.ndarray
    breast_size: float
    middle: np.ndarray

    @property
    def full_shape(self) -> tuple[int, int]:
        """The view's height and width in the scan's own pixels."""
        sides = self.crop.height, self.crop.width
        return sides[::-1] if self.orientation.transposed else sides

    def shape_at(self, breast_size: int) -> tuple[int, int]:
        """The view's shape when the breast is scaled to `breast_size`, in 4% steps so that noise cannot move it."""
        return scaled(self.full_shape, 2 ** (round(16 * math.log2(breast_size / self.breast_size)) / 16))

    def pixel_mm(self, shape: tuple[int, ...]) -> float:
        """The size of a view's pixel: measured if the scan has a spacing, else a guess that is never reported."""
        spacing = self.scan.spacing
        scan_pixel = math.sqrt(spacing.area(1)) if spacing else TYPICAL_BREAST_MM / self.breast_size
        return scan_pixel * self.full_shape[0] / shape[-2]

    def view(self, z: int, shape: tuple[int, int]) -> np.ndarray:
        """Slice `z`, cropped, turned and resized."""
        if z == self.scan.depth // 2:
            return resize(self.middle, shape)
        pixels = _decode(self.scan, z)
        return resize(self.orientation.apply(pixels[self.crop.rescaled(self.scan.shape, pixels.shape).plane]), shape)

    def view_labels(self, labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The same view of a slice of labels on the scan's grid."""
        return resize_labels(self.orientation.apply(labels[self.crop.plane]), shape)

    def on_scan_grid(self, view: np.ndarray) -> np.ndarray:
        """The reverse of `view`, with zeros outside the crop."""
        whole = np.zeros(self.scan.shape[1:], np.float32)
        whole[self.crop.plane] = self.orientation.undo(resize(view, self.full_shape))
        return whole

    def place(self, points: np.ndarray) -> np.ndarray:
        """Where (x, y) pixels of the full-size view lie in the scan."""
        return self.orientation.undo_points(points, self.full_shape[1]) + np.array([self.crop.x, self.crop.y])


def frame(scan: Scan) -> Framing:
    """Finds the breast. A volume is judged by three slices, so that all its slices share one view."""
    probes = {z: _decode(scan, z) for z in {scan.depth * quarter // 4 for quarter in (1, 2, 3)}}
    middle = probes[scan.depth // 2]
    brightest = (
        np.maximum.reduce([resize(probe, middle.shape) for probe in probes.values()]) if scan.is_volume else middle
    )
    content = content_box(brightest)
    mask = rough_breast(brightest[content.plane])
    loose = Box.around(mask).grown(MARGIN, mask.shape)
    crop = loose.rescaled(mask.shape, (content.height, content.width)).moved(content.x, content.y)
    orientation = chest_wall_left(mask)
    return Framing(
        scan,
        crop.rescaled(middle.shape, scan.shape),
        orientation,
        orientation.apply(mask[loose.plane]),
        math.sqrt(mask.mean() * content.height * content.width) * scan.shape[1] / middle.shape[0],
        np.ascontiguousarray(orientation.apply(middle[crop.plane]), np.float32),
    )


def _decode(scan: Scan, z: int) -> np.ndarray:
    return scan.slice(z, DECODE_SIDE if scan.is_volume else None)
