"""What a case's labels say about its masses."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from dbt_mass.cohort.case import Case, Mark
from dbt_mass.cohort.labels import read_mass_mask
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan


@dataclass(frozen=True)
class Truth:
    """`marks` is None where masses cannot be counted, and `mask` is None where their pixels are not known."""

    marks: tuple[Mark, ...] | None
    mask: Scan | None


def read_truth(case: Case, scan: Scan, fill_boxes: bool = False) -> Truth:
    """With `fill_boxes`, a case without a mask gets one of its filled boxes, as the first paper's labels were."""
    if case.mask:
        mask = read_mass_mask(case.mask, scan)
        return Truth(_marks_of(mask) if case.marks is None and case.mass_only else case.marks, mask)

    def filled(z: int, _halvings: int) -> np.ndarray:
        plane = np.zeros(scan.shape[1:], bool)
        for mark in case.marks or ():
            plane[mark.box.plane] |= mark.is_mass and z in mark.box.slices
        return plane

    return Truth(case.marks, replace(scan, decode=filled) if fill_boxes or case.marks == () else None)


def _marks_of(mask: Scan) -> tuple[Mark, ...]:
    """A box for each part of the mask, as seen through the depth."""
    first, last = np.full(mask.shape[1:], mask.depth, np.int16), np.full(mask.shape[1:], -1, np.int16)
    for z in range(mask.depth):
        outlined = mask.slice(z)
        first[outlined & (last < 0)], last[outlined] = z, z
    count, parts, boxes, _ = cv2.connectedComponentsWithStats((last >= 0).astype(np.uint8))
    marks = []
    for part in range(1, count):
        box = Box(*boxes[part, :4].tolist())
        own = parts[box.plane] == part
        start, end = int(first[box.plane][own].min()), int(last[box.plane][own].max())
        marks.append(Mark(replace(box, z=start, depth=end - start + 1), has_slice=True))
    return tuple(marks)
