"""A simulated tomosynthesis volume with known answers, for tests, examples and the benchmark."""

import functools
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan, Spacing
from dbt_mass.imaging.segmentation import BREAST, PECTORAL
from dbt_mass.preprocess.resample import blur, resize, scaled

FIELD_MM = 230  # height of the detector
TEXTURE_ROWS = 640
TISSUE_DEPTH_MM = 7  # over which the texture renews itself
FAT, WHITE = 130, 1023  # grey levels, of ten bits


@dataclass(frozen=True)
class SimulatedMass:
    """`x` and `y` are its centre in pixels, and `z` the slice on which it is sharp."""

    x: int
    y: int
    z: int
    diameter_mm: float
    spiculated: bool


class Phantom:
    """Textured tissue, a pectoral muscle in the MLO view, and round and spiculated masses that blur across depth.

    >>> phantom = Phantom(seed=1, shape=(24, 600, 450))
    >>> phantom.scan.slice(12), phantom.masses, phantom.mass_mask.array(), phantom.regions

    Slices are 1 mm apart and are drawn when asked for. The same arguments give the same pixels.
    """

    def __init__(
        self, seed: int = 0, shape: tuple[int, int, int] = (24, 600, 450), masses: int = 2, mlo: bool = True
    ) -> None:
        self._seed, self._shape, self._pixel_mm = seed, shape, FIELD_MM / shape[1]
        rng = np.random.default_rng(seed)
        self.regions = _anatomy(rng, shape[1:], mlo)
        self._to_skin = cv2.distanceTransform(np.sign(self.regions), cv2.DIST_L2, 5) * self._pixel_mm
        self._glands = (np.clip((self._to_skin - 3) / 20, 0.3, 1) * np.where(self.regions == PECTORAL, 0.4, 1)).astype(
            "f"
        )
        muscle = blur((self.regions == PECTORAL).astype(np.float32), 0.6 / self._pixel_mm)
        self._base = FAT + rng.uniform(40, 110) * muscle + 200 * np.exp(-self._to_skin / 1.0)
        self.masses = self._place(rng, masses)
        self._texture = functools.lru_cache(maxsize=4)(self._make_texture)
        self.scan = Scan("simulated", shape, lambda z, _: self._draw(z), Spacing(self._pixel_mm, self._pixel_mm, 1.0))
        self.mass_mask = replace(self.scan, decode=lambda z, _: self._outlined(z))

    def box(self, mass: SimulatedMass) -> Box:
        radius = round(mass.diameter_mm / 2 / self._pixel_mm)
        first = max(mass.z - int(mass.diameter_mm / 2), 0)
        last = min(mass.z + int(mass.diameter_mm / 2), self._shape[0] - 1)
        return Box(mass.x - radius, mass.y - radius, 2 * radius + 1, 2 * radius + 1, first, last - first + 1)

    def _place(self, rng: np.random.Generator, count: int) -> tuple[SimulatedMass, ...]:
        depth, _, width = self._shape
        free = (self._to_skin > 22) & (self.regions == BREAST)
        free[:, : round(22 / self._pixel_mm)] = False
        masses = []
        for index in range(count):
            if not free.any():
                raise ValueError(f"this breast has no room for {count} masses")
            y, x = divmod(int(rng.choice(np.flatnonzero(free))), width)
            z = int(rng.integers(depth // 3, max(2 * depth // 3, 1)))
            masses.append(SimulatedMass(x, y, z, round(rng.uniform(11, 18), 1), spiculated=index % 2 == 1))
            free[Box(x, y, 1, 1).grown(round(30 / self._pixel_mm), free.shape).plane] = False
        return tuple(masses)

    def _make_texture(self, key: int) -> np.ndarray:
        rng = np.random.default_rng((self._seed, 1, key))
        grid = scaled(self._shape, TEXTURE_ROWS / self._shape[1])

        def noise(cell: float, stretch: float = 1) -> np.ndarray:
            coarse = rng.standard_normal((math.ceil(grid[0] / cell), math.ceil(grid[1] / cell / stretch)), np.float32)
            return cv2.resize(coarse, grid[::-1], interpolation=cv2.INTER_CUBIC)

        # The zero crossings of smooth noise are thin curves, like ligaments and vessels.
        strands = sum(np.exp(-((noise(cell, 2.5) / width) ** 2)) for cell, width in ((14, 0.16), (30, 0.07)))
        return (12 * noise(70) + 7 * noise(18, 2) + 8 * noise(6, 2) + 8 * noise(2.5, 1.5) + 30 * strands).astype("f")

    def _draw(self, z: int) -> np.ndarray:
        key, part = divmod(z, TISSUE_DEPTH_MM)
        turn = part / TISSUE_DEPTH_MM * math.pi / 2
        texture = math.cos(turn) * self._texture(key) + math.sin(turn) * self._texture(key + 1)
        image = self._base + self._glands * resize(texture, self._shape)
        for mass in self.masses:
            self._add(image, mass, z)
        image += 6 * np.random.default_rng((self._seed, 2, z)).standard_normal(image.shape, np.float32)
        pixels: np.ndarray = (image.clip(1, WHITE) * (self.regions > 0)).astype(np.uint16)
        return pixels

    def _add(self, image: np.ndarray, mass: SimulatedMass, z: int) -> None:
        away = abs(z - mass.z)
        if away > 2 * mass.diameter_mm:
            return
        window, radius, angle = self._polar(mass)
        density = np.sqrt(np.clip(1 - radius**4, 0, 1))
        if mass.spiculated:
            spikes = np.cos(6.5 * angle + 1.5 * np.sin(3 * angle + mass.x)) ** 10
            density = np.maximum(density, 0.6 * spikes * np.clip(2.5 - radius, 0, 1) * math.exp(-((away / 4) ** 2)))
        # The tube sweeps along the chest wall, so that is the way in which things out of focus smear.
        across, along = ((0.3 + slope * away) / self._pixel_mm for slope in (0.08, 0.3))
        smeared = cv2.GaussianBlur(density.astype(np.float32), (0, 0), sigmaX=across, sigmaY=along)
        image[window.plane] += 150 * math.exp(-((away / (0.6 * mass.diameter_mm)) ** 2)) * smeared

    def _outlined(self, z: int) -> np.ndarray:
        mask = np.zeros(self._shape[1:], np.uint8)
        for mass in self.masses:
            window, radius, _ = self._polar(mass)
            mask[window.plane] |= radius**2 + (2 * (z - mass.z) / mass.diameter_mm) ** 2 <= 1
        return mask

    def _polar(self, mass: SimulatedMass) -> tuple[Box, np.ndarray, np.ndarray]:
        """A window around the mass, and in it the distance from the centre (1 at the edge) and the angle."""
        window = Box(mass.x, mass.y, 1, 1).grown(round(1.6 * mass.diameter_mm / self._pixel_mm), self._shape)
        y, x = np.ogrid[window.plane]
        angle = np.arctan2(y - mass.y, x - mass.x)
        lobes = 0.94 + 0.04 * np.cos(2 * angle + mass.y) + 0.03 * np.cos(5 * angle + mass.x)
        return window, np.hypot(x - mass.x, y - mass.y) * self._pixel_mm / (mass.diameter_mm / 2 * lobes), angle


def _anatomy(rng: np.random.Generator, shape: tuple[int, ...], mlo: bool) -> np.ndarray:
    """Region labels, with the chest wall on the left."""
    y, x = np.linspace(0, 1, shape[0])[:, None], np.linspace(0, 1, shape[1])
    reach, half_height = rng.uniform(0.62, 0.8), rng.uniform(0.35, 0.4)
    skin = reach * np.clip(1 - ((y - (0.55 if mlo else 0.5)) / half_height) ** 2, 0, 1) ** 0.6
    if not mlo:
        return (x < skin).astype(np.uint8)
    top, length, bulge = rng.uniform(0.2, 0.32), rng.uniform(0.4, 0.6), rng.uniform(-0.1, 0.5)
    armpit = (top + 0.1) * np.clip((0.8 - y) / 0.3, 0, 1)
    body = x < (skin**6 + armpit**6) ** (1 / 6)
    muscle = (y < length) & (x < top * (1 - y / length) * (1 + bulge * y / length))
    return np.where(muscle, PECTORAL, body).astype(np.uint8)
