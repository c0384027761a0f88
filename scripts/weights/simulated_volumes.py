"""Simulated tomosynthesis volumes made of real tissue and real masses, whose place in depth is known.

Three films' tissue, without their own masses, lies in wavy layers through one breast. Masses of other films are
blended in at their own contrast. Away from its depth, everything fades and smears along the tube's sweep.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dbt_mass.cohort.dataset import Case
from dbt_mass.cohort.labels import read_mass_mask
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan, Spacing
from dbt_mass.models.inputs import Inputs
from dbt_mass.models.recipe import Preprocess
from dbt_mass.preprocess.framing import TYPICAL_BREAST_MM, frame
from dbt_mass.preprocess.parts import largest_part
from dbt_mass.preprocess.resample import blur, disc, resize, scaled
from dbt_mass.training.blending import FAINTEST, Cutting

PIXEL_MM = 0.3
DEPTH = 40  # slices, 1 mm apart
LAYERS_AT = (7, 20, 33)
LAYER_SIGMA = 6  # slices
WIDTHS_MM = (6.0, 40.0)


@dataclass(frozen=True)
class Volume:
    """Each mass's box is centred on the slice on which it is sharp, and as deep as it is wide."""

    scan: Scan
    masses: list[Box]
    widths_mm: list[float]


def simulate(cases: Sequence[Case], seed: int, masses: int = 3, widths_mm: tuple[float, float] = WIDTHS_MM) -> Volume:
    """From cases with masks. A breast with too little room gets fewer masses."""
    rng = np.random.default_rng(seed)
    view = cases[int(rng.integers(len(cases)))].view
    alike = [case for case in cases if case.view == view]
    films = [_film(alike[index]) for index in rng.choice(len(alike), len(LAYERS_AT), replace=False)]
    body = films[0][1]
    voxels = _tissue([_texture(*film, body.shape) for film in films], rng)
    room = cv2.distanceTransform(np.pad(body, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1] * PIXEL_MM
    boxes, widths = [], []
    for width in np.exp(rng.uniform(math.log(widths_mm[0]), math.log(widths_mm[1]), masses)).tolist():
        if len(free := np.argwhere(room > width / 2 + 4)):
            y, x = rng.choice(free).tolist()
            boxes.append(_add(voxels, _cutting(cases, rng), (x, y, int(rng.integers(8, DEPTH - 8))), width, rng))
            widths.append(width)
            rows, columns = np.ogrid[: body.shape[0], : body.shape[1]]
            room = np.minimum(room, np.hypot(columns - x, rows - y) * PIXEL_MM - width / 2 - 4)
    voxels += 0.015 * rng.standard_normal(voxels.shape, np.float32)
    pixels = ((400 + 600 * voxels).clip(1, 1023) * body).astype(np.uint16)
    return Volume(Scan.from_array(pixels, Spacing(PIXEL_MM, PIXEL_MM, 1.0), "simulated"), boxes, widths)


def _film(case: Case) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The image with its tone flattened, its body and its masses."""
    assert case.mask
    scan = case.scan()
    inputs = Inputs(frame(scan), Preprocess(breast_size=round(TYPICAL_BREAST_MM / PIXEL_MM)))
    mask = inputs.framing.view_labels(read_mass_mask(case.mask, scan).slice(), inputs.shape)
    return inputs[0], blur(resize(inputs.framing.breast, inputs.shape), 3.0) > 0.5, mask


def _texture(image: np.ndarray, body: np.ndarray, mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The tissue away from the skin and the film's edges.

    Over each mass goes the brightness around it and fine detail from elsewhere, since a plain patch looks like a mass.
    """
    inner = cv2.erode(body.astype(np.uint8), disc(12), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    hole, tissue = cv2.dilate(mask, disc(10)), image - np.median(image[body])
    coarse = scaled(image.shape, 1 / 6)
    levels = np.rint(255 * resize(image, coarse)).astype(np.uint8)
    around = cv2.inpaint(levels, (resize(hole, coarse) > 0).astype(np.uint8), 2, cv2.INPAINT_TELEA) / 255
    usable = inner * (1 - hole)
    shifts = itertools.product(range(0, image.shape[0], 40), range(0, image.shape[1], 40))
    shift = max(shifts, key=lambda by: int((np.roll(usable, by, (0, 1)) & hole).sum()))
    cover = resize(around, image.shape) - image + np.roll((image - blur(image, 8.0)) * usable, shift, (0, 1))
    tissue += blur(hole.astype(np.float32), 3.0) * cover
    return resize(tissue * blur(inner.astype(np.float32), 5.0), shape)


def _tissue(textures: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    shape = textures[0].shape
    layers = [
        (texture, _smeared(texture, LAYER_SIGMA), at + 4 * resize(rng.standard_normal((8, 5)), shape))
        for texture, at in zip(textures, LAYERS_AT, strict=True)
    ]
    voxels = np.zeros((DEPTH, *shape), np.float32)
    for z, plane in enumerate(voxels):
        for sharp, smeared, depth in layers:
            weight = np.exp(-0.5 * ((z - depth) / LAYER_SIGMA) ** 2)
            plane += weight * (smeared + weight * weight * (sharp - smeared))
    return voxels


def _cutting(cases: Sequence[Case], rng: np.random.Generator) -> Cutting:
    while True:
        image, _, mask = _film(cases[int(rng.integers(len(cases)))])
        if mask.any() and (cutting := Cutting.of(image, largest_part(mask))).contrast >= FAINTEST:
            return cutting


def _add(voxels: np.ndarray, cutting: Cutting, at: tuple[int, int, int], mm: float, rng: np.random.Generator) -> Box:
    x, y, focus = at
    mass = np.zeros(voxels.shape[1:], np.float32)
    box = Box.around(cutting.blend(mass, np.array([x, y]), mm / PIXEL_MM, rng.uniform(0, 360)))
    near = box.grown(round(mm / PIXEL_MM), mass.shape).plane
    for z, plane in enumerate(voxels):
        if (strength := math.exp(-(((z - focus) / (0.6 * mm)) ** 2))) > 0.02:
            plane[near] += strength * _smeared(mass[near], abs(z - focus))
    return Box(box.x, box.y, box.width, box.height, focus - int(mm / 2), 2 * int(mm / 2) + 1)


def _smeared(image: np.ndarray, away_mm: float) -> np.ndarray:
    across, along = (0.1 + slope * away_mm / PIXEL_MM for slope in (0.03, 0.13))  # a sweep of 15 degrees
    return cv2.GaussianBlur(image, (0, 0), sigmaX=across, sigmaY=along)
