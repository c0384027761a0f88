"""What a network should answer on the slices of a labelled case."""

from collections.abc import Iterator

import numpy as np

from dbt_mass.cohort.dataset import Case
from dbt_mass.cohort.labels import read_mass_mask, read_region_mask
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan, evenly

UNKNOWN = 255  # left out of the loss
BOX_CORE = 0.7  # The ellipse of this share of a box is taken for mass; the rest of the box is unknown.
SLICES_A_VOLUME = 8  # of each kind: with a mass, and spread through the depth

Targets = Iterator[tuple[int, np.ndarray]]


def mass_targets(case: Case, scan: Scan) -> Targets:
    """(slice, labels) with 0, 1 or `UNKNOWN`. The mask decides; a box that it does not reach is a weak label."""
    mask = read_mass_mask(case.mask, scan) if case.mask else None
    footprint = np.zeros(scan.shape[1:], bool)
    with_mass = set()
    for z in range(scan.depth if mask else 0):
        if mask and (outlined := mask.slice(z)).any():
            footprint |= outlined
            with_mass.add(z)
    weak = [mark for mark in case.marks or () if not (mark.is_mass and footprint[mark.box.plane].any())]
    for mark in weak:
        footprint[mark.box.plane] = True
        if mark.is_mass:
            with_mass.update(z for z in mark.box.slices if z < scan.depth)
    for z in sorted({*evenly(sorted(with_mass), SLICES_A_VOLUME), *evenly(range(scan.depth), SLICES_A_VOLUME)}):
        # A mass shows, blurred, on slices that nobody outlined: those pixels are not background.
        labels = np.where(footprint, np.uint8(UNKNOWN), np.uint8(0))
        if mask:
            labels[mask.slice(z)] = 1
        for mark in weak:
            if mark.is_mass and z in mark.box.slices:
                _draw_core(labels, mark.box)
        yield z, labels


def region_targets(case: Case, scan: Scan) -> Targets:
    """A slice that is all background was not outlined, and is passed over."""
    assert case.regions is not None
    labels = read_region_mask(case.regions, scan)
    for z in evenly([z for z in range(scan.depth) if labels.slice(z).any()], SLICES_A_VOLUME):
        yield z, labels.slice(z)


def _draw_core(labels: np.ndarray, box: Box) -> None:
    y, x = np.ogrid[: labels.shape[0], : labels.shape[1]]
    centre_x, centre_y = box.centre
    distance = np.hypot((x + 0.5 - centre_x) / box.width, (y + 0.5 - centre_y) / box.height)
    labels[distance <= BOX_CORE / 2] = 1
