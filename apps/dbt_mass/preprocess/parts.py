"""The largest connected part of a mask."""

import cv2
import numpy as np


def largest_contour(mask: np.ndarray) -> np.ndarray | None:
    """(x, y) of the edge pixels at which the largest part's boundary turns."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(contours, key=cv2.contourArea)[:, 0] if contours else None


def largest_part(mask: np.ndarray) -> np.ndarray:
    """With its holes filled. Empty if the mask is."""
    part = np.zeros(mask.shape, np.uint8)
    if (contour := largest_contour(mask)) is not None:
        cv2.fillPoly(part, [contour], (1,))
    return part.astype(bool)
