"""Pictures for a person."""

from collections.abc import Sequence

import cv2
import numpy as np

from dbt_mass.imaging.finding import Finding
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import PECTORAL, Segmentation

LONG_SIDE = 1024
Colour = tuple[int, int, int]
MASS: Colour = (255, 176, 0)
SKIN: Colour = (70, 160, 255)
MUSCLE: Colour = (220, 90, 200)


def overlay(result: Segmentation, z: int | None = None) -> np.ndarray:
    """RGB of one slice (the best finding's, by default) with the regions and the accepted masses, numbered."""
    scan = result.scan
    z = result.best_slice if z is None else z
    picture = grey_picture(scan, z)
    labels = result.regions.labels.slice(z, LONG_SIDE)
    draw_outline(picture, labels > 0, SKIN, 1)
    draw_outline(picture, labels == PECTORAL, MUSCLE, 1)
    for number, finding in enumerate(result.accepted, 1):
        if z in finding.box.slices:
            box = draw_finding(picture, finding, scan, z)
            corner = min(box[1].start, picture.shape[1] - 30), max(box[0].start - 6, 18)
            _write(picture, str(number), corner, MASS)
    if scan.is_volume:
        _write(picture, f"slice {z}", (8, picture.shape[0] - 10), (255, 255, 255))
    return picture


def grey_picture(scan: Scan, z: int) -> np.ndarray:
    """RGB of a slice, `LONG_SIDE` high or wide, windowed from air to the brightest tissue."""
    pixels = scan.slice(z, LONG_SIDE)
    factor = LONG_SIDE / max(scan.shape[1:])
    size = max(round(scan.shape[2] * factor), 1), max(round(scan.shape[1] * factor), 1)
    method = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_LINEAR
    small = cv2.resize(pixels.astype(np.float32), size, interpolation=method)
    low, high = np.percentile(small[::4, ::4], (1, 99.9)).tolist()
    grey = ((small - low) * (255 / max(high - low, 1e-12))).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def draw_finding(picture: np.ndarray, finding: Finding, scan: Scan, z: int) -> tuple[slice, slice]:
    """Returns where in the picture it lies."""
    plane = finding.box.rescaled(scan.shape, picture.shape[:2]).plane
    draw_outline(picture, finding.shape.on(z), MASS, 2, plane)
    return plane


def draw_outline(
    picture: np.ndarray, mask: np.ndarray, colour: Colour, thickness: int, within: tuple[slice, slice] | None = None
) -> None:
    """The mask is stretched over the picture, or over the part `within`."""
    height, width = (picture[within] if within else picture).shape[:2]
    fitted = cv2.resize(mask.astype(np.uint8) * 255, (width, height)) // 128
    offset = (within[1].start, within[0].start) if within else (0, 0)
    contours, _ = cv2.findContours(fitted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
    cv2.drawContours(picture, contours, -1, colour, thickness, cv2.LINE_AA)


def encode(picture: np.ndarray, extension: str = ".png") -> bytes:
    """A grey or RGB picture as a file's content."""
    stored = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return cv2.imencode(extension, stored)[1].tobytes()


def _write(picture: np.ndarray, text: str, corner: Sequence[int], colour: Colour) -> None:
    """With a dark edge, so that it shows on dense tissue."""
    edge = [((0, 0, 0), dx, dy) for dx in (-1, 1) for dy in (-1, 1)]
    for shade, dx, dy in (*edge, (colour, 0, 0)):
        cv2.putText(picture, text, (corner[0] + dx, corner[1] + dy), cv2.FONT_HERSHEY_SIMPLEX, 0.7, shade, 2)
