"""A quick, rough outline of the breast: enough to crop and scale by."""

import cv2
import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.orientation import Orientation
from dbt_mass.preprocess.parts import largest_part
from dbt_mass.preprocess.resample import blur, disc, resize, scaled

THUMBNAIL_SIDE = 192
SMALLEST_SIDE = 16
WALL = 8  # thumbnail pixels from the mask's edge within which the chest wall is sought


def content_box(image: np.ndarray) -> Box:
    """What remains without the borders of one value, so that padding of any shade changes nothing."""
    box = Box(0, 0, image.shape[1], image.shape[0])
    while True:
        part = image[box.plane]
        rows = np.flatnonzero(part.max(axis=1) > part.min(axis=1)).tolist()
        columns = np.flatnonzero(part.max(axis=0) > part.min(axis=0)).tolist()
        if not rows and not columns:
            raise InputError("the image is blank")
        if not rows or not columns:
            return box
        inner = Box(box.x + columns[0], box.y + rows[0], columns[-1] - columns[0] + 1, rows[-1] - rows[0] + 1)
        if inner == box or image[inner.plane].min() == image[inner.plane].max():
            return inner
        box = inner


def rough_breast(image: np.ndarray) -> np.ndarray:
    """A thumbnail-sized mask of the largest bright body, without film edges and labels."""
    if min(image.shape) < SMALLEST_SIDE:
        raise InputError(f"no breast is visible: the picture in it is under {SMALLEST_SIDE} pixels across")
    small = blur(resize(image, scaled(image.shape, THUMBNAIL_SIDE / max(image.shape))), 0.7)
    air, tissue = np.percentile(small, (3, 90))
    bright = (small > air + 0.07 * (tissue - air)).astype(np.uint8)
    # Closing first keeps a breast whole where a hard window has turned its fat black.
    solid = cv2.morphologyEx(bright, cv2.MORPH_CLOSE, disc(1))
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, disc(7), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    mask = largest_part(solid)
    return mask if mask.any() else np.ones(small.shape, bool)


def core_of(breast: np.ndarray, off_edges: bool = False) -> np.ndarray:
    """The mask away from the skin and, with `off_edges`, from the image's own edges."""
    core = cv2.erode(
        breast.astype(np.uint8), disc(6), borderType=cv2.BORDER_CONSTANT, borderValue=(int(not off_edges),)
    )
    return core if core.any() else breast


def chest_wall_left(breast: np.ndarray) -> Orientation:
    """The chest wall is the longest straight side of the mask. NIfTI files often have it at the top."""
    tight = breast[Box.around(breast).plane]
    beside, above = (max(lines[:WALL].max(), lines[-WALL:].max()) for lines in (tight.sum(axis=0), tight.sum(axis=1)))
    # Only when it is plain, since the usual way up is far more likely.
    transposed = bool(above > 1.5 * beside) and breast.shape[1] > 0.9 * breast.shape[0]
    heights = tight.sum(axis=int(transposed))
    return Orientation(transposed, mirrored=bool(heights @ (2 * np.arange(len(heights)) - len(heights) + 1) > 0))
