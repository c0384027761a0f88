"""Which findings hit which masses."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dbt_mass.cohort.case import Mark
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.finding import Finding

HitRule = Callable[[Box, Box], bool]

DBTEX_LEAST_RADIUS = 100  # pixels


class Match(NamedTuple):
    """A finding that counts, and the mass that it hit, if any."""

    finding: Finding
    mass: Mark | None


def centre_inside(truth: Box, found: Box) -> bool:
    """In the plane, whatever the depth."""
    return truth.holds(*found.centre)


def dbtex_rule(slices: int) -> HitRule:
    """Centres within half the true diagonal or 100 pixels in the plane, and a quarter of the slices in depth."""

    def hits(truth: Box, found: Box) -> bool:
        radius = max(math.hypot(truth.width, truth.height) / 2, DBTEX_LEAST_RADIUS)
        apart = abs(truth.z + truth.depth / 2 - found.z - found.depth / 2)
        return math.dist(truth.centre, found.centre) <= radius and apart <= slices / 4

    return hits


def match(findings: Sequence[Finding], marks: Sequence[Mark], rule: HitRule = centre_inside) -> list[Match]:
    """For findings sorted best first. A mass counts once; further hits, and hits on other kinds, do not count."""
    matches, taken = [], set()
    for finding in findings:
        inside = [index for index, mark in enumerate(marks) if rule(mark.box, finding.box)]
        new = [index for index in inside if marks[index].is_mass and index not in taken]
        taken.update(new[:1])
        if new or not inside:
            matches.append(Match(finding, marks[new[0]] if new else None))
    return matches
