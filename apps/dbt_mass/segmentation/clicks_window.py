"""Runs the click network on a small window of one slice. Points are (x, y) pixels of the scan."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from dbt_mass.imaging.box import Box
from dbt_mass.imaging.finding import Shape
from dbt_mass.models.inputs import Inputs
from dbt_mass.models.model import Model
from dbt_mass.preprocess.framing import Framing
from dbt_mass.preprocess.resample import resize

Point = tuple[float, float]

CLICK_SIGMA = 3.0  # pixels of the window
FIRST_ZOOM = 0.7
MASS_SHARE = 0.42  # of the window's side, once the mass's size is known
INSIST = 1.0  # the least logit under a click
SLICES_KEPT = 128


def click_map(points: Iterable[Point], side: int, sigma: float = CLICK_SIGMA) -> np.ndarray:
    """A bump of height 1 at each point."""
    axis, bumps = np.arange(side, dtype=np.float32), np.zeros((side, side), np.float32)
    for x, y in points:
        down, across = (np.exp(-0.5 * ((axis - float(at)) / sigma) ** 2) for at in (y, x))
        np.maximum(bumps, np.outer(down, across), out=bumps)
    return bumps


class Windows:
    """One scan, ready for clicks. A window is the 3 x 3 matrix that takes the scan's pixels to the network's."""

    def __init__(self, framing: Framing, model: Model) -> None:
        self.framing, self._model = framing, model
        self._sampling = model.card.recipe.sampling
        self.side = self._sampling.patch
        inputs = Inputs(framing, model.card.recipe.preprocess)
        self.prepared = functools.lru_cache(SLICES_KEPT)(inputs.__getitem__)
        self._to_view = _scan_to_view(framing, inputs.shape)
        self.pixel_mm = inputs.pixel_mm * _scale(self._to_view)

    def find(self, z: int, add: Sequence[Point], remove: Sequence[Point]) -> np.ndarray:
        """The window in which the clicked mass is centred, and of the size that the network knows best."""
        window = self._around(np.mean(add, axis=0), FIRST_ZOOM)
        for _ in range(2):
            mask = self.logits(window, z, add, remove) > 0
            corners = moved(cv2.findNonZero(mask.view(np.uint8)), np.linalg.inv(window)) if mask.any() else add
            window = self.fitting(np.concatenate([corners, add]))
        return window

    def fitting(self, reach: np.ndarray) -> np.ndarray:
        """The window for a mass that reaches to these points."""
        extent = (np.ptp(reach, axis=0).max() + 1) * _scale(self._to_view)
        zoom = float(np.clip(MASS_SHARE * self.side / extent, *self._sampling.zoom))
        return self._around((reach.min(axis=0) + reach.max(axis=0)) / 2, zoom)

    def image(self, window: np.ndarray, z: int) -> np.ndarray:
        return cv2.warpAffine(self.prepared(z), (window @ np.linalg.inv(self._to_view))[:2], (self.side, self.side))

    def logits(
        self, window: np.ndarray, z: int, add: Sequence[Point], remove: Sequence[Point], turns: int = 1
    ) -> np.ndarray:
        """Positive inside the mass, and true to every click. The mean over `turns` quarter turns."""
        adding, removing = moved(add, window), moved(remove, window)
        channels = np.stack([self.image(window, z), click_map(adding, self.side), click_map(removing, self.side)])
        answers = [np.rot90(self._model.logits(np.rot90(channels, turn, (1, 2)))[0], -turn) for turn in range(turns)]
        return _true_to_clicks(resize(np.mean(answers, axis=0), (self.side, self.side)), adding, removing)

    def shape(self, window: np.ndarray, logits: Mapping[int, np.ndarray]) -> Shape | None:
        """Consecutive slices' logits as a mask on the scan's own grid."""
        stack = np.stack([logits[z] for z in sorted(logits)])
        if not (stack > 0).any():
            return None
        near = Box.around(stack > 0)
        ends = moved([(near.x - 1, near.y - 1), (near.x + near.width, near.y + near.height)], np.linalg.inv(window))
        left, top = np.maximum(np.floor(ends.min(axis=0)), 0).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(ends.max(axis=0)) + 1, self.framing.scan.shape[:0:-1]).astype(int).tolist()
        warp, size = (window @ _affine(1, 1, left, top))[:2], (max(right - left, 1), max(bottom - top, 1))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        mask = np.stack([cv2.warpAffine(plane, warp, size, flags=flags, borderValue=(-1,)) > 0 for plane in stack])
        return Shape.of(mask, left, top, min(logits)) if mask.any() else None

    def _around(self, centre: np.ndarray, zoom: float) -> np.ndarray:
        x, y = (self.side - 1) / 2 - zoom * moved([centre], self._to_view)[0]
        window: np.ndarray = _affine(zoom, zoom, x, y) @ self._to_view
        return window


def moved(points: Sequence[Point] | Sequence[np.ndarray] | np.ndarray, matrix: np.ndarray) -> np.ndarray:
    placed: np.ndarray = np.reshape(points, (-1, 2)) @ matrix[:2, :2].T + matrix[:2, 2]
    return placed


def _true_to_clicks(logits: np.ndarray, add: np.ndarray, remove: np.ndarray) -> np.ndarray:
    """Bends the answer where the network overruled a click, and drops the parts that no click asked for."""
    side = len(logits)
    pixels = (np.rint(points).astype(int) for points in (add, remove))
    adding, removing = ([(x, y) for x, y in points if 0 <= x < side and 0 <= y < side] for points in pixels)
    for sign, points in ((1, adding), (-1, removing)):
        for x, y in points:
            logits += sign * max(INSIST - sign * logits[y, x], 0) * click_map([(x, y)], side, 1.5 * CLICK_SIGMA)
    parts = cv2.connectedComponents((logits > 0).view(np.uint8))[1]
    return np.where((parts > 0) & ~np.isin(parts, [parts[y, x] for x, y in adding]), -logits, logits)


def _scan_to_view(framing: Framing, shape: tuple[int, int]) -> np.ndarray:
    origin, across, down = framing.place(np.array([(0, 0), (1, 0), (0, 1)]))
    full_to_scan = np.vstack([np.column_stack([across - origin, down - origin, origin]), (0, 0, 1)])
    y, x = np.divide(shape, framing.full_shape)
    matrix: np.ndarray = _affine(x, y, (x - 1) / 2, (y - 1) / 2) @ np.linalg.inv(full_to_scan)
    return matrix


def _affine(scale_x: float, scale_y: float, x: float, y: float) -> np.ndarray:
    return np.array([(scale_x, 0, x), (0, scale_y, y), (0, 0, 1)], float)


def _scale(matrix: np.ndarray) -> float:
    return math.sqrt(abs(np.linalg.det(matrix)))
