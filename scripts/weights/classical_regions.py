"""A classical outline of the body and the pectoral muscle, from which the region models' labels start.

Every function takes the standard view of a breast (chest wall on the left), with grey levels from 0 to 1.
"""

import functools

import cv2
import numpy as np

from dbt_mass.preprocess.parts import largest_part
from dbt_mass.preprocess.resample import blur, disc

SHAPE = (384, 240)
SNAP_REACH = 5  # pixels
FILM_SKIN = 0.1  # On the training films the fall to air is steep down to here; below lies a ragged halo of scatter.


def body(image: np.ndarray, digital: bool) -> np.ndarray:
    """The largest thing brighter than air, without the film's clear edges."""
    smooth = blur(image, 1.0)
    bright: np.ndarray = (smooth > (0.012 if digital else 0.045)).astype(np.uint8)
    if digital:
        # A hard window turns fat black; the chest wall closes those gaps from the left.
        walled = cv2.copyMakeBorder(bright, 0, 0, 1, 0, cv2.BORDER_CONSTANT, value=(0,))
        rows = np.flatnonzero(bright[:, :40].any(axis=1))
        walled[rows.min(initial=len(bright)) : rows.max(initial=0) + 1, 0] = 1
        padded = cv2.copyMakeBorder(walled, 12, 12, 0, 12, cv2.BORDER_CONSTANT, value=(0,))
        bright = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, disc(10))[12:-12, 1:-12]
    else:
        bright = _without_film_edges(bright)
    return _smooth_largest(cv2.morphologyEx(bright, cv2.MORPH_OPEN, disc(7)))


def without_halo(inside: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A film's body, trimmed to its skin line."""
    return inside & _smooth_largest((blur(image, 1.0) > FILM_SKIN) & inside)


def muscle(image: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, float]:
    """The best curve from the top edge to the chest wall along which the image darkens, and how clear it is."""
    edges = _edges(image, inside)
    columns, lengths = _curves()
    on_curve = np.arange(SHAPE[0]) < lengths[:, None]
    totals = (edges[np.arange(SHAPE[0]), columns] * on_curve).sum(axis=1)
    best = int(np.argmax(totals / lengths**0.6))
    edge = snap(np.where(on_curve[best], columns[best], 0), edges)
    return np.arange(SHAPE[1]) < edge[:, None], float(totals[best] / lengths[best])


def snapped(mask: np.ndarray, image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A model's muscle, with its edge moved to the image's."""
    rightmost = (mask * (np.arange(SHAPE[1]) + 1)).max(axis=1)
    rightmost[: int(np.argmax(rightmost > 0))] = rightmost[np.argmax(rightmost > 0)]
    return np.arange(SHAPE[1]) < snap(rightmost, _edges(image, inside))[:, None]


def snap(columns: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The smooth path of strongest edges within reach of `columns` (one a row), by dynamic programming."""
    rows = np.flatnonzero(columns > 0)
    if len(rows) < 8:
        return np.zeros_like(columns)
    offsets = np.arange(-SNAP_REACH, SNAP_REACH + 1)
    gain = edges[rows[:, None], (columns[rows, None] + offsets).clip(0, SHAPE[1] - 1)] - 0.01 * np.abs(offsets)
    bend = 0.5 * (offsets[:, None] - offsets) ** 2
    total, came_from = gain[0], []
    for row in gain[1:]:
        came_from.append((total - bend).argmax(axis=1))
        total = (total - bend).max(axis=1) + row
    path = [int(total.argmax())]
    for step in reversed(came_from):
        path.append(int(step[path[-1]]))
    moved = np.zeros(len(columns), np.float32)
    moved[rows] = columns[rows] + offsets[path[::-1]] + 0.5
    return blur(moved[:, None], 3.0)[:, 0].round()


def _smooth_largest(mask: np.ndarray) -> np.ndarray:
    return blur(largest_part(mask).astype(np.float32), 2.0) > 0.5


def _without_film_edges(bright: np.ndarray) -> np.ndarray:
    """Rows near the top or bottom that are bright right across take the shape of the nearest row that is not."""
    bright = bright.copy()
    for rows in (bright, bright[::-1]):
        across = np.flatnonzero(rows[:30, -SHAPE[1] // 4 :].mean(axis=1) > 0.7)
        if len(across) and across[-1] < 29:
            rows[: across[-1] + 4] = rows[across[-1] + 4]
    return bright


def _edges(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """From -1 to 1: how clearly the image darkens away from the top left. The skin and the film's edge do not count."""
    smooth = cv2.GaussianBlur(image, (0, 0), sigmaX=1.5, sigmaY=2.0)
    down, across = np.gradient(smooth)
    slope = -(0.95 * across + 0.3 * down)
    core = cv2.erode(inside.astype(np.uint8), disc(12)).astype(bool)
    core[:, :7] = False
    unit = 2.5 * float(np.abs(slope[core]).mean()) if core.any() else 1.0
    edges: np.ndarray = np.tanh(slope / unit) * core
    return edges


@functools.cache
def _curves() -> tuple[np.ndarray, np.ndarray]:
    """The column on each row, and the number of rows, of every curve that is tried."""
    grids = np.meshgrid(np.arange(24, 190, 4), np.arange(70, 320, 8), np.arange(-0.6, 0.9, 0.15))
    top, length, bulge = (grid.reshape(-1, 1) for grid in grids)
    along = np.minimum(np.arange(SHAPE[0]) / length, 1)
    columns = np.rint(top * (1 - along) * (1 + bulge * along)).astype(np.int16)
    plausible = (top < 0.9 * length)[:, 0]
    return columns[plausible], length[plausible, 0]
