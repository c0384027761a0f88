"""Outlines and sizes."""

import cv2
import numpy as np

from dbt_mass.imaging.finding import Shape, Size
from dbt_mass.imaging.scan import Scan
from dbt_mass.preprocess.parts import largest_contour


def outline(shape: Shape, z: int) -> np.ndarray:
    contour = largest_contour(shape.on(z))
    assert contour is not None
    return contour + np.array([shape.box.x, shape.box.y])


def measure(shape: Shape, best_slice: int, scan: Scan) -> Size:
    hull = cv2.convexHull(outline(shape, best_slice).astype(np.int32))[:, 0]
    spans = np.abs(hull[:, None] - hull[None]).reshape(-1, 2).astype(float)
    diameter = float(np.hypot(*spans.T).max()) + 1  # from edge to edge, not between pixel centres
    spacing = scan.spacing
    if spacing is None:
        return Size(diameter)
    millimetres = float(np.hypot(*(spans * (spacing.x, spacing.y)).T).max()) + min(spacing.x, spacing.y)
    voxels = {z: int(np.count_nonzero(shape.on(z))) for z in shape.box.slices}
    volume = spacing.volume(sum(voxels.values())) if scan.is_volume else None
    return Size(diameter, millimetres, spacing.area(voxels[best_slice]), volume)
