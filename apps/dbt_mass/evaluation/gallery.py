"""Small pictures of what a model got wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dbt_mass.cohort.case import Mark
from dbt_mass.evaluation.matching import match
from dbt_mass.formats.overlay import SKIN, draw_finding, encode, grey_picture
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.segmentation import Segmentation

SIDE = 200


class Mistake(NamedTuple):
    """A missed mass, with the score of the candidate on it if there was one, or a false positive."""

    is_miss: bool
    score: float | None
    jpeg: bytes


def mistakes(result: Segmentation, marks: Sequence[Mark]) -> tuple[Mistake, ...]:
    """Every missed mass of the scan, and its worst false positive."""
    scan, matches = result.scan, match(result.findings, marks)
    on_mass = {id(mass): finding for finding, mass in matches if mass}
    found = []
    for mark in (mark for mark in marks if mark.is_mass):
        finding = on_mass.get(id(mark))
        if finding is None or not finding.accepted:
            picture = grey_picture(scan, mark.box.middle_slice(scan.depth))
            box = mark.box.rescaled(scan.shape, picture.shape[:2])
            cv2.rectangle(picture, (box.x, box.y, box.width, box.height), SKIN, 1)
            found.append(Mistake(True, finding.score if finding else None, _close_up(picture, box)))
    for finding in [finding for finding, mass in matches if finding.accepted and mass is None][:1]:
        picture = grey_picture(scan, finding.best_slice)
        draw_finding(picture, finding, scan, finding.best_slice)
        found.append(
            Mistake(False, finding.score, _close_up(picture, finding.box.rescaled(scan.shape, picture.shape[:2])))
        )
    return tuple(found)


def _close_up(picture: np.ndarray, box: Box) -> bytes:
    zoom = SIDE / max(2 * box.width, 2 * box.height, SIDE)
    shift = SIDE / 2 - zoom * np.array(box.centre)
    return encode(cv2.warpAffine(picture, np.column_stack([zoom * np.eye(2), shift]), (SIDE, SIDE)), ".jpg")
