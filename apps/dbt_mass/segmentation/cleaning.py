"""The first paper's post-processing: small clusters go, and a median filter smooths what stays."""

import cv2
import numpy as np

from dbt_mass.models.recipe import Cleaning


def clean(mask: np.ndarray, settings: Cleaning, pixel_mm: float) -> np.ndarray | None:
    """One cluster, shaped (slices, height, width) on the network's input grid. None if it is too small to keep."""
    widest = mask.sum(axis=(1, 2)).max()
    if mask.sum() < settings.min_voxels or 2 * np.sqrt(widest / np.pi) * pixel_mm < settings.min_diameter_mm:
        return None
    smooth = np.stack([cv2.medianBlur(plane, 2 * settings.median + 1) for plane in mask.astype(np.uint8)])
    return smooth.astype(bool) if smooth.any() else None
