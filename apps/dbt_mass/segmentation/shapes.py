"""Geometry of masks that are kept as small shapes, since a whole volume's mask is hundreds of megabytes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from dbt_mass.imaging.box import Box
from dbt_mass.imaging.finding import Shape
from dbt_mass.imaging.scan import Scan


def shapes_in(mask: Scan) -> list[Shape]:
    """The connected parts of a mask's non-zero voxels, found a slice at a time."""
    finished: list[list[Shape]] = []
    growing: list[list[Shape]] = []
    for z in range(mask.depth):
        for part in _parts(mask.slice(z), z):
            touched = [group for group in growing if any(_touches(part, other) for other in group)]
            growing = [group for group in growing if not any(group is other for other in touched)]
            growing.append([*(other for group in touched for other in group), part])
        finished += [group for group in growing if group[-1].box.z < z]
        growing = [group for group in growing if group[-1].box.z == z]
    return [union(group) for group in finished + growing]


def union(shapes: Sequence[Shape]) -> Shape:
    box = Box.enclosing(shape.box for shape in shapes)
    mask = np.zeros((box.depth, box.height, box.width), bool)
    for shape in shapes:
        mask[shape.box.moved(-box.x, -box.y, -box.z).index] |= _voxels(shape)
    return Shape.of(mask, box.x, box.y, box.z)


def intersection(first: Shape, second: Shape) -> Shape | None:
    box = Box.enclosing([first.box, second.box])
    masks = np.zeros((2, box.depth, box.height, box.width), bool)
    for mask, shape in zip(masks, (first, second), strict=True):
        mask[shape.box.moved(-box.x, -box.y, -box.z).index] = _voxels(shape)
    both = masks[0] & masks[1]
    return Shape.of(both, box.x, box.y, box.z) if both.any() else None


def radius(shape: Shape) -> float:
    """Of a disc as large as the shape seen from above, in pixels."""
    return math.sqrt(np.count_nonzero(_footprint(shape)) / math.pi)


def clearance(shape: Shape, x: float, y: float) -> float:
    """How many pixels a point lies inside the shape seen from above; negative outside it."""
    contours, _ = cv2.findContours(_footprint(shape), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(cv2.pointPolygonTest(edge, (float(x - shape.box.x), float(y - shape.box.y)), True) for edge in contours)


def deepest(shape: Shape) -> tuple[int, int, int]:
    """The (x, y, z) farthest from the edge, on the middle one of the shape's widest slices."""
    areas = np.array([np.count_nonzero(shape.on(z)) for z in shape.box.slices])
    widest = np.flatnonzero(areas == areas.max())
    z = shape.box.z + int(widest[len(widest) // 2])
    x, y = cv2.minMaxLoc(edge_distance(shape.on(z)))[3]
    return shape.box.x + x, shape.box.y + y, z


def edge_distance(mask: np.ndarray) -> np.ndarray:
    """For each pixel of a flat mask, how far it lies from the background or the array's edge."""
    return cv2.distanceTransform(np.pad(mask.astype(np.uint8), 1), cv2.DIST_L2, 5)[1:-1, 1:-1]


def _parts(plane: np.ndarray, z: int) -> list[Shape]:
    if not plane.any():
        return []
    box = Box.around(plane)
    _, parts, boxes, _ = cv2.connectedComponentsWithStats((plane[box.plane] != 0).astype(np.uint8))
    return [
        Shape.of(parts[None, y : y + height, x : x + width] == number, box.x + x, box.y + y, z)
        for number, (x, y, width, height, _) in enumerate(boxes[1:].tolist(), 1)
    ]


def _touches(part: Shape, below: Shape) -> bool:
    ours, theirs = part.box, below.box
    near = -ours.width < ours.x - theirs.x < theirs.width and -ours.height < ours.y - theirs.y < theirs.height
    return ours.z == theirs.z + 1 and near and intersection(part, replace(below, box=theirs.moved(0, 0, 1))) is not None


def _voxels(shape: Shape) -> np.ndarray:
    return np.stack([shape.on(z) for z in shape.box.slices])


def _footprint(shape: Shape) -> np.ndarray:
    seen: np.ndarray = _voxels(shape).any(axis=0).astype(np.uint8)
    return seen
