"""The first paper's preprocessing: the top-hat of equation 1 and the radial constraint matrix."""

import cv2
import numpy as np

from dbt_mass.preprocess.resample import blur, disc, resize, scaled

EXACT_RADIUS = 16  # A larger disc is applied to a smaller image, since its cost grows with its area.
THINNING_MM = 5  # equation 2


def top_hat(image: np.ndarray, closing_radius: int, opening_radius: int) -> np.ndarray:
    """I - min((I closed) opened, I): what is brighter than its surroundings and narrower than the opening's disc."""
    closed = cv2.morphologyEx(image, cv2.MORPH_CLOSE, disc(closing_radius))
    shrink = min(EXACT_RADIUS / opening_radius, 1)
    small = resize(closed, scaled(image.shape, shrink))
    opened = cv2.morphologyEx(small, cv2.MORPH_OPEN, disc(round(opening_radius * shrink)))
    residue: np.ndarray = image - np.minimum(resize(opened, image.shape), image)
    return residue


def candidate_centres(image: np.ndarray, pixel_mm: float, most: int) -> np.ndarray:
    """(x, y) of the brightest blobs. The paper uses marked locations, which would leak the answer."""
    smooth = blur(image, 2 / pixel_mm)
    peaks = np.argwhere((smooth == cv2.dilate(smooth, disc(1))) & (smooth > smooth.mean()))
    brightest_first = peaks[np.argsort(-smooth[tuple(peaks.T)], kind="stable"), ::-1]
    return thin(brightest_first, THINNING_MM / pixel_mm)[:most]


def thin(points: np.ndarray, radius: float) -> np.ndarray:
    """Equation 2: each point that is kept removes the others within `radius`. Taken in order, not at random."""
    kept = []
    while len(points):
        kept.append(points[0])
        points = points[np.hypot(*(points - points[0]).T) > radius]
    return np.array(kept).reshape(-1, 2)


def constraint_matrix(shape: tuple[int, ...], centres: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian of the distance to the nearest (x, y) centre: 1 on a centre, and 0 everywhere if there is none."""
    elsewhere = np.ones(shape, np.uint8)
    elsewhere[tuple(centres.astype(int).T[::-1])] = 0
    distance = cv2.distanceTransform(elsewhere, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    matrix: np.ndarray = np.exp(-(np.minimum(distance / sigma, 12) ** 2) / 2)
    return matrix
