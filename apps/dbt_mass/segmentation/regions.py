"""Separates breast, pectoral muscle and background."""

import math
from dataclasses import replace

import cv2
import numpy as np

from dbt_mass.imaging.finding import Finding
from dbt_mass.imaging.scan import evenly
from dbt_mass.imaging.segmentation import BACKGROUND, BREAST, PECTORAL, Regions
from dbt_mass.models.inputs import Inputs
from dbt_mass.models.model import Model
from dbt_mass.parallel import in_parallel
from dbt_mass.preprocess.framing import Framing
from dbt_mass.preprocess.parts import largest_contour, largest_part
from dbt_mass.preprocess.resample import resize, scaled

KEY_SLICES = 5  # The network sees this many of a volume's slices, and the rest are interpolated.
TRACE_SIDE = {False: 1024, True: 512}  # at which outlines are traced, for a flat image and for a volume
DARK = 0.1  # of the brightest tissue
SURE = 5.0  # as a logit
SMALLEST_MUSCLE = 0.005  # of the body's area

Polygons = tuple[np.ndarray | None, np.ndarray | None]


def find_regions(framing: Framing, model: Model) -> Regions:
    """Keeps two polygons a slice, the body and the muscle, and draws them when asked."""
    scan, (height, width) = framing.scan, framing.full_shape
    keys, margins = _key_margins(framing, model)
    grid = scaled((height, width), min(TRACE_SIDE[scan.is_volume] / max(height, width), 1))
    stretch = np.array([(width - 1) / max(grid[1] - 1, 1), (height - 1) / max(grid[0] - 1, 1)])

    def place(contour: np.ndarray | None) -> np.ndarray | None:
        return None if contour is None else framing.place(np.rint(contour * stretch)).astype(np.int32)

    polygons: list[Polygons] = []
    areas = np.zeros(2)
    for z in range(scan.depth):
        position = float(np.interp(z, keys, range(len(keys))))
        near, far = margins[math.floor(position)], margins[math.ceil(position)]
        body, muscle, shares = _trace(near + (position % 1) * (far - near), grid)
        polygons.append((place(body), place(muscle)))
        areas += shares * height * width
    labels = replace(scan, decode=lambda z, halvings: _draw(polygons[z], scan.shape[1:], halvings))
    return Regions(labels, round(areas[0]), round(areas[1]), model.card.version)


def in_body(finding: Finding, regions: Regions) -> bool:
    """Whether a finding lies on breast or muscle, where masses and nodes are, and not on a label or marker."""
    labels = regions.labels.slice(finding.best_slice, long_side=512)
    window = labels[finding.box.rescaled(regions.labels.shape, labels.shape).plane]
    # A third is enough, since a mass under the skin can bulge past its outline.
    return bool((window != BACKGROUND).mean() >= 1 / 3)


def _key_margins(framing: Framing, model: Model) -> tuple[list[int], np.ndarray]:
    """For each key slice, by how much body beats background and muscle beats breast."""
    inputs, depth = Inputs(framing, model.card.recipe.preprocess), framing.scan.depth
    keys = evenly(range(depth), KEY_SLICES)
    margins = np.stack(list(in_parallel(lambda z: _margins(inputs[z], model), keys)))
    padded = np.concatenate([margins[:1], margins, margins[-1:]])
    margins = (padded[:-2] + 2 * margins + padded[2:]) / 4
    for body, muscle in margins:
        _join_to_chest_wall(muscle, body > 0)
    return keys, margins


def _margins(image: np.ndarray, model: Model) -> np.ndarray:
    air, breast, muscle = model.logits(image)[[BACKGROUND, BREAST, PECTORAL]]
    body = np.logaddexp(breast, muscle) - air
    # The networks expect the body to reach the left edge, but a padded film has a dark strip behind the chest wall.
    dark = resize(np.percentile(image, 95, axis=0)[None], body[:1].shape)[0] < DARK
    dark[len(dark) // 6 :] = False  # The crop's margin is no wider.
    body[:, np.logical_and.accumulate(dark)] = -SURE
    return np.stack([body, muscle - breast])


def _join_to_chest_wall(muscle: np.ndarray, body: np.ndarray) -> None:
    """Nothing lies between the muscle and the chest wall, so each of its rows is filled to the left, in place."""
    part = largest_part((muscle > 0) & body)
    from_the_right = np.maximum.accumulate((muscle * part)[:, ::-1], axis=1)[:, ::-1]
    np.copyto(muscle, from_the_right, where=(from_the_right > 0) & ~part)


def _trace(margins: np.ndarray, grid: tuple[int, int]) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray]:
    """One body without holes and at most one muscle inside it, with the shares of the grid that they cover."""
    canvas = np.zeros(grid, np.uint8)
    body = largest_contour(resize(margins[0], grid) > 0)
    _fill(canvas, body, BREAST)
    whole = np.count_nonzero(canvas)
    muscle = largest_contour((resize(margins[1], grid) > 0) & (canvas > 0))
    if muscle is not None and cv2.contourArea(muscle) < SMALLEST_MUSCLE * whole:
        muscle = None
    _fill(canvas, muscle, BACKGROUND)
    breast = np.count_nonzero(canvas)
    return body, muscle, np.array([breast, whole - breast]) / canvas.size


def _draw(polygons: Polygons, shape: tuple[int, ...], halvings: int) -> np.ndarray:
    canvas = np.zeros([-(-side >> halvings) for side in shape], np.uint8)
    for polygon, label in zip(polygons, (BREAST, PECTORAL), strict=True):
        _fill(canvas, None if polygon is None else polygon >> halvings, label)
    return canvas


def _fill(canvas: np.ndarray, polygon: np.ndarray | None, label: int) -> None:
    if polygon is not None:
        cv2.fillPoly(canvas, [polygon], (label,))
