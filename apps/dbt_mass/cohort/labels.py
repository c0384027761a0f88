"""A reader's masks, checked against their scan."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dbt_mass.errors import InputError, naming
from dbt_mass.formats.reader import read_values
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import BACKGROUND, PECTORAL


def read_mass_mask(path: Path, scan: Scan) -> Scan:
    """Slices that are true inside masses."""
    labels = on_grid(path, scan)

    def decode(z: int, _halvings: int) -> np.ndarray:
        mask: np.ndarray = labels.slice(z) != 0
        if mask.all():
            raise InputError(f"{path.name} marks the whole image as mass; its background must be 0")
        return mask

    return replace(labels, decode=decode)


def read_region_mask(path: Path, scan: Scan) -> Scan:
    labels = on_grid(path, scan)

    def decode(z: int, _halvings: int) -> np.ndarray:
        pixels = labels.slice(z)
        if pixels.min() < BACKGROUND or pixels.max() > PECTORAL:
            raise InputError(f"{path.name} may hold only 0 (background), 1 (breast) and 2 (pectoral muscle)")
        return pixels

    return replace(labels, decode=decode)


def on_grid(path: Path, scan: Scan) -> Scan:
    with naming(path.name):
        labels = read_values(path)
    if labels.shape != scan.shape:
        found, wanted = (" x ".join(map(str, shape[::-1])) for shape in (labels.shape, scan.shape))
        raise InputError(f"{path.name} is {found} pixels, but its image is {wanted}")
    ours, theirs = _directions(scan), _directions(labels)
    if ours is not None and theirs is not None and not np.allclose(ours, theirs, atol=0.1):
        raise InputError(f"{path.name} is flipped or turned against its image; save it on the image's own grid")
    return labels


def _directions(scan: Scan) -> np.ndarray | None:
    """Where the axes point in the patient. An identity affine is a writer's placeholder, and says nothing."""
    if scan.affine is None or np.allclose(scan.affine, np.eye(4)):
        return None
    order = [axis for axis in range(3) if axis != scan.slice_axis] + [scan.slice_axis] * scan.is_volume
    axes = scan.affine[:3, order]
    unit: np.ndarray = axes / np.linalg.norm(axes, axis=0)
    return unit
