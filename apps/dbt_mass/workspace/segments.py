"""Takes apart the one map in which 3D Slicer sends all its segments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import msgspec
import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import BREAST, PECTORAL
from dbt_mass.workspace.label_values import MASS, UNSURE, MassLabel, RegionLabel

MASS_SEGMENTS = {"mass": MASS, "unsure": UNSURE}
REGION_SEGMENTS = {"breast": BREAST, "pectoral": PECTORAL}
LARGEST_MASS = 0.9  # of the image


class Segment(msgspec.Struct):
    """The n-th one has the value n. Slicer's own `idx` is off by one when it has a background segment."""

    name: str


@dataclass(frozen=True)
class Segments:
    """`has_mass_segment` is false if the map could not have held a mass. `regions` is None if it holds none."""

    masses: MassLabel
    has_mass_segment: bool
    regions: RegionLabel | None


def split_segments(values: Scan, segments: Sequence[Segment] | None) -> Segments:
    """Without a list of segments, the map may hold masses only."""
    names = ["mass"] if segments is None else [segment.name.strip().lower() for segment in segments]
    names = [name for name in names if name != "background"]
    for name in names:
        if name not in MASS_SEGMENTS | REGION_SEGMENTS:
            known = ", ".join(MASS_SEGMENTS | REGION_SEGMENTS)
            raise InputError(f"the segment {name[:40]!r} is unknown; rename it to one of {known}, or delete it")
    occupied = _occupied(values, len(names), named=segments is not None)
    to_mass, to_region = (_table(names, known) for known in (MASS_SEGMENTS, REGION_SEGMENTS))

    def mapped(table: np.ndarray, z: int) -> np.ndarray:
        plane = np.zeros(values.shape[1:], np.uint8)
        if box := occupied.get(z):
            plane[box.plane] = cv2.LUT(values.slice(z)[box.plane].astype(np.uint8, copy=False), table)
        return plane

    masses = MassLabel.of(replace(values, decode=lambda z, _: mapped(to_mass, z)))
    if any(shape.box.width * shape.box.height > LARGEST_MASS * np.prod(values.shape[1:]) for shape in masses.masses):
        raise InputError("the mass covers the whole image; its background must be 0")
    if not to_region.any() or not any(mapped(to_region, z).any() for z in occupied):
        return Segments(masses, "mass" in names, None)
    regions = replace(values, decode=lambda z, _: _without_holes(mapped(to_region, z), mapped(to_mass, z)))
    return Segments(masses, "mass" in names, RegionLabel.of(regions))


def _occupied(values: Scan, segments: int, named: bool) -> dict[int, Box]:
    boxes = {}
    for z in range(values.depth):
        plane = values.slice(z)
        if not plane.any():
            continue
        if plane.min() < 0 or plane.max() > segments or (plane.dtype.kind == "f" and (plane % 1).any()):
            why = f"only {segments} segments are named" if named else "without label_info it may hold only 0 and 1"
            raise InputError(f"the label has values from {plane.min()} to {plane.max()}, but {why}")
        boxes[z] = Box.around(plane)
    return boxes


def _table(names: Sequence[str], known: dict[str, int]) -> np.ndarray:
    if len(names) > 255:
        raise InputError("a label may have at most 255 segments")
    return np.array([0, *(known.get(name, 0) for name in names), *[0] * (255 - len(names))], np.uint8)


def _without_holes(regions: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """A mass hides the region under it, which is taken to be the nearest one."""
    if masses.any() and regions.any():
        near = Box.around(masses).grown(2, masses.shape).plane
        breast, muscle = (
            cv2.distanceTransform((regions[near] != label).view(np.uint8), cv2.DIST_L2, 3)
            for label in (BREAST, PECTORAL)
        )
        np.copyto(regions[near], np.where(muscle < breast, PECTORAL, BREAST).astype(np.uint8), where=masses[near] > 0)
    return regions
