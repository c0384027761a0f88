"""The second paper's preprocessing: a 3 x 3 median and CLAHE. Both take and give values from 0 to 1."""

import cv2
import numpy as np

BINS = 256


def median(image: np.ndarray) -> np.ndarray:
    return cv2.medianBlur(image, 3)


def clahe(image: np.ndarray, clip: float = 0.01, tiles: int = 8) -> np.ndarray:
    """`clip` has MATLAB's meaning: 0 caps a bin at the flat histogram's height, and 1 at the whole tile.

    OpenCV counts in multiples of the flat height, so the paper's 0.01 is its 3.55.
    """
    equalise = cv2.createCLAHE(clipLimit=1 + clip * (BINS - 1), tileGridSize=(tiles, tiles))
    return equalise.apply(np.rint(image * (BINS - 1)).astype(np.uint8)).astype(np.float32) / (BINS - 1)
