"""Gives a patch of a mammogram what tomosynthesis slices have and films lack. None of it is a mass."""

import cv2
import numpy as np

from dbt_mass.preprocess.resample import blur, resize, scaled


def as_slice(image: np.ndarray, body: np.ndarray, sweep: float, rng: np.random.Generator) -> np.ndarray:
    """`body` is 1 inside the breast, and `sweep` the tube's direction in degrees."""
    bright = _strands(image.shape, rng) * body
    if rng.random() < 0.7:
        bright += _skin(body, rng)
    if rng.random() < 0.25:
        bright += _metal(image.shape, rng) * body
    image = image + bright
    # Reconstruction filters along the sweep, which flattens broad things and casts shadows beside bright ones.
    shadow = _smeared(image - 0.5, sweep, rng.uniform(8, 30)) * rng.uniform(0.1, 0.7) * body
    shadow += _smeared(bright, sweep, rng.uniform(3, 8)) * rng.uniform(0, 1.2)
    shown: np.ndarray = image - shadow + (image - 0.5 - shadow) * body * rng.uniform(0, 0.4)
    return shown


def _strands(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Vessels and ligaments that lie in the plane, and so are sharp."""
    canvas, heading = np.zeros(shape, np.uint8), rng.uniform(0, np.pi)
    for _ in range(rng.integers(14)):
        turns = heading + rng.normal(0, 0.5) + rng.normal(0, rng.uniform(0.05, 0.4), rng.integers(5, 25)).cumsum()
        path = rng.uniform(0, shape[0], 2) + 4 * np.stack([np.cos(turns), np.sin(turns)], axis=1).cumsum(axis=0)
        level, width = int(rng.integers(15, 60)), int(rng.choice([1, 1, 1, 2, 3]))
        cv2.polylines(canvas, [path.astype(np.int32)], False, (level,), width, cv2.LINE_AA)
    return blur(canvas.astype(np.float32) / 255, rng.uniform(0.6, 1.2))


def _skin(body: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A bright skin line, at times with a nipple in it."""
    inside = (body > 0.5).astype(np.uint8)
    depth = np.minimum(cv2.distanceTransform(inside, cv2.DIST_L2, 3), 100)
    line = (inside * (depth <= rng.uniform(1.5, 6))).astype(np.uint8)
    if line.any() and rng.random() < 0.4:
        y, x = rng.choice(np.argwhere(line)).tolist()
        cv2.ellipse(line, (x, y), rng.integers(5, 14, 2).tolist(), rng.uniform(0, 180), 0, 360, (1,), cv2.FILLED)
    return blur(line.astype(np.float32), rng.uniform(0.6, 1.5)) * rng.uniform(0.15, 0.6)


def _metal(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Clips and coarse calcifications, or a ring or triangle that marks the skin."""
    canvas, centre = np.zeros(shape, np.uint8), rng.uniform(0, shape[0], 2)
    if rng.random() < 0.3:
        turns = rng.uniform(0, np.pi) + np.linspace(0, 2 * np.pi, rng.choice([3, 24]), endpoint=False)
        corners = centre + rng.uniform(10, 24) * np.stack([np.cos(turns), np.sin(turns)], axis=1)
        cv2.polylines(canvas, [corners.astype(np.int32)], True, (110,), int(rng.integers(2, 4)), cv2.LINE_AA)
    else:
        for start in centre + rng.normal(0, 18, (rng.integers(1, 5), 2)):
            ends = np.array([start, start + rng.normal(0, 4, 2)], np.int32)
            cv2.polylines(canvas, [ends], False, (255,), int(rng.integers(2, 7)), cv2.LINE_AA)
    return blur(canvas.astype(np.float32) / 255, rng.uniform(0.6, 1.4)) * rng.uniform(0.5, 0.9)


def _smeared(image: np.ndarray, degrees: float, sigma: float) -> np.ndarray:
    """Blurred along one direction, at half size for speed."""
    y, x = np.mgrid[-int(sigma) : int(sigma) + 1, -int(sigma) : int(sigma) + 1] * 2
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    kernel = np.exp(-0.5 * (((x * cos + y * sin) / sigma) ** 2 + ((y * cos - x * sin) / (0.25 * sigma)) ** 2))
    small = resize(image, scaled(image.shape, 1 / 2))
    return resize(cv2.filter2D(small, -1, (kernel / kernel.sum()).astype(np.float32)), image.shape)
