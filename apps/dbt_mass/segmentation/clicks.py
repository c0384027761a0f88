"""Outlines masses under a reader's clicks, and corrects those that are there already."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.finding import Shape
from dbt_mass.imaging.scan import Scan
from dbt_mass.models.model import ModelChoice, load_model
from dbt_mass.preprocess.framing import frame
from dbt_mass.preprocess.resample import disc
from dbt_mass.segmentation.clicks_window import Point, Windows
from dbt_mass.segmentation.masses import slice_mm_of
from dbt_mass.segmentation.shapes import clearance, deepest, intersection, radius, union

Voxel = tuple[int, int, int]  # (x, y, z)

MOST_CLICKS = 100
JOIN_MM = 5.0  # A click this near a mass, or within its radius, adds to it; a farther one starts another.
CORE = 0.7  # of the radius. A removing click deeper than this rejects the mass, or the slice, as a whole.
FADED = 0.6  # of the contrast on the clicked slice


@dataclass
class _Mass:
    """`before` is the outline that was there, if any. The first of `add` picks the slice in focus."""

    shape: Shape | None
    before: Shape | None = None
    add: list[Voxel] = field(default_factory=list)
    remove: list[Voxel] = field(default_factory=list)


class Clicker:
    """One scan, ready for clicks.

    >>> masses = Clicker(scan).apply([finding.shape for finding in result.accepted], add=[(412, 630, 0)])
    """

    def __init__(self, scan: Scan, model: ModelChoice = None, device: str = "auto") -> None:
        self._scan = scan
        self._windows = Windows(frame(scan), load_model(model, "click", device))
        self._slice_mm = slice_mm_of(self._windows.framing)

    def prepare(self) -> None:
        """Decodes the slices now, so that the first click need not."""
        for z in range(self._scan.depth):
            self._windows.prepared(z)

    def apply(self, masses: Iterable[Shape], add: Sequence[Voxel] = (), remove: Sequence[Voxel] = ()) -> list[Shape]:
        """The masses after all clicks so far. One that no click is near comes back unchanged."""
        self._check(add, remove)
        everything = [_Mass(shape, shape) for shape in masses]
        for click in add:
            mass = self._nearest(everything, click)
            if mass is None:
                everything.append(mass := _Mass(None))
            mass.add.append(click)
            if mass.before is None:
                mass.shape = self._outline(mass.add, [], through_depth=False)
        for click in remove:
            if mass := self._nearest(everything, click):
                mass.remove.append(click)
        return [shape for shape in map(self._redrawn, everything) if shape]

    def _check(self, add: Sequence[Voxel], remove: Sequence[Voxel]) -> None:
        if len(add) + len(remove) > MOST_CLICKS:
            raise InputError(f"over {MOST_CLICKS} clicks; submit the label, or clear the clicks")
        for click in (*add, *remove):
            if not all(0 <= at < side for at, side in zip(click, self._scan.shape[::-1], strict=True)):
                raise InputError(f"the click at {tuple(click)} is outside the scan")
        for x, y, _ in add:
            if not self._windows.framing.crop.holds(x, y):
                raise InputError(f"the click at ({x}, {y}) is outside the breast")

    def _nearest(self, masses: list[_Mass], click: Voxel) -> _Mass | None:
        pixel_mm, near = self._windows.pixel_mm, []
        for mass in masses:
            if mass.shape:
                box = mass.shape.box
                slices_away = max(box.z - click[2], click[2] - box.slices[-1], 0)
                gap = -clearance(mass.shape, *click[:2]) * pixel_mm
                reach = max(JOIN_MM, radius(mass.shape) * pixel_mm)
                if gap <= reach and slices_away * self._slice_mm <= reach + JOIN_MM:
                    near.append((gap + slices_away * self._slice_mm, mass))
        return min(near, key=lambda pair: pair[0])[1] if near else None

    def _redrawn(self, mass: _Mass) -> Shape | None:
        before = mass.before
        if before is None:
            return self._outline(mass.add, mass.remove)
        if not mass.add and not mass.remove:
            return before
        centre = deepest(before)
        if not mass.add and any(_in_core(before, click) and click[2] in before.box.slices for click in mass.remove):
            return None
        drawn = self._outline([centre, *mass.add], mass.remove)
        if mass.add and mass.remove:
            return drawn
        # What was there may be a person's work, so adding never takes away and removing never adds.
        return union([before, drawn]) if mass.add and drawn else drawn and intersection(before, drawn)

    def _outline(self, add: Sequence[Voxel], remove: Sequence[Voxel], through_depth: bool = True) -> Shape | None:
        windows, focus = self._windows, add[0][2]
        adding, removing = _points(add), _points(click for click in remove if click[2] == focus)
        window = windows.find(focus, adding, removing)
        logits = {focus: windows.logits(window, focus, adding, removing, turns=4)}
        flat = windows.shape(window, logits)
        if flat is None or not (through_depth and self._scan.is_volume):
            return flat
        inside = (logits[focus] > 0).view(np.uint8)
        reach = cv2.dilate(inside, disc(3))
        for z in self._extent(flat, window, inside, add, remove):
            if z != focus:
                here = removing + _points(click for click in remove if click[2] == z)
                answer = windows.logits(window, z, adding, here)
                # Away from its own slice a mass only blurs, so it may not grow there.
                logits[z] = np.where(reach, answer, -np.abs(answer))
        return windows.shape(window, logits)

    def _extent(
        self, flat: Shape, window: np.ndarray, inside: np.ndarray, add: Sequence[Voxel], remove: Sequence[Voxel]
    ) -> range:
        """The slices on which the mass stands out. Tomosynthesis smears it through depth, so its width caps them."""
        focus, ring = flat.box.z, cv2.dilate(inside, disc(6)) - inside

        def contrast(z: int) -> float:
            image = self._windows.image(window, z)
            return float(cv2.mean(image, inside)[0] - cv2.mean(image, ring)[0])

        most = math.floor(radius(flat) * self._windows.pixel_mm / self._slice_mm)
        least, stops = FADED * contrast(focus), {click[2] for click in remove if _in_core(flat, click)}
        ends = [z for _, _, z in add]
        for step in (-1, 1):
            z = focus + step
            while 0 <= z < self._scan.depth and abs(z - focus) <= most and z not in stops and contrast(z) >= least > 0:
                ends.append(z)
                z += step
        return range(min(ends), max(ends) + 1)


def _points(clicks: Iterable[Voxel]) -> list[Point]:
    return [(x, y) for x, y, _ in clicks]


def _in_core(shape: Shape, click: Voxel) -> bool:
    x, y, _ = deepest(shape)
    return clearance(shape, *click[:2]) >= CORE * clearance(shape, x, y)
