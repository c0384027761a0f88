"""Tells a volume's slices from separate views, where only their numbering suggests a volume."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from dbt_mass.errors import naming
from dbt_mass.imaging.scan import Scan

COMPARED = 5
GRID = 16
# Share of the breast's silhouette. It was at most 0.012 between real slabs, and over 0.12 between 99% of real views.
MOST_CHANGE = 0.12


def look_like_slices(paths: Sequence[Path], read: Callable[[Path], Scan]) -> bool:
    """Whether the breast keeps its silhouette from one image to the next, judged by the middle few."""
    first = max(len(paths) - COMPARED, 0) // 2
    shapes = np.array([_silhouette(path, read) for path in paths[first : first + COMPARED]])
    changed, covered = ((join(shapes[1:], shapes[:-1])).sum(axis=(1, 2)) for join in (np.logical_xor, np.logical_or))
    return bool(np.median(changed / covered.clip(1)) <= MOST_CHANGE)


def _silhouette(path: Path, read: Callable[[Path], Scan]) -> np.ndarray:
    with naming(path.name):
        pixels = read(path).slice(0, long_side=16 * GRID).astype(np.float32)
    coarse = cv2.resize(pixels, (GRID, GRID), interpolation=cv2.INTER_AREA)
    bright: np.ndarray = coarse > pixels.min() + 0.1 * np.ptp(pixels)
    return bright
