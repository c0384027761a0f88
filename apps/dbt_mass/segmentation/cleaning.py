"""The first paper's post-processing: small clusters go, and a median filter smooths what stays."""

import cv2
import numpy as np

from dbt_mass.models.recipe import Cleaning

CRUMB = 0.25  # of the largest part's area


def clean(mask: np.ndarray, settings: Cleaning, pixel_mm: float) -> np.ndarray | None:
    """One cluster, shaped (slices, height, width) on the network's input grid. None if it is too small to keep."""
    widest = mask.sum(axis=(1, 2)).max()
    if mask.sum() < settings.min_voxels or 2 * np.sqrt(widest / np.pi) * pixel_mm < settings.min_diameter_mm:
        return None
    smooth = np.stack([_solid(cv2.medianBlur(plane, 2 * settings.median + 1)) for plane in mask.astype(np.uint8)])
    return smooth if smooth.any() else None


def _solid(plane: np.ndarray) -> np.ndarray:
    """Without holes, and without crumbs beside the main part."""
    parts, _ = cv2.findContours(plane, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least = CRUMB * max(map(cv2.contourArea, parts), default=0)
    kept = [part for part in parts if cv2.contourArea(part) >= least]
    return cv2.drawContours(np.zeros_like(plane), kept, -1, (1,), cv2.FILLED).astype(bool)
