"""Batches of patches for a mass model, balanced between masses and other tissue and drawn anew each step."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from monai import transforms

from dbt_mass.errors import InputError
from dbt_mass.imaging.box import Box
from dbt_mass.models.recipe import Sampling
from dbt_mass.preprocess.resample import blur, resize, scaled
from dbt_mass.training.blending import FAINTEST, Cutting, erased, overlap
from dbt_mass.training.examples import Example
from dbt_mass.training.slice_look import as_slice
from dbt_mass.training.targets import UNKNOWN

BLENDED_WIDTH = (13, 110)  # pixels: about 5 to 40 mm


class RandDetail(transforms.RandomizableTransform):
    """Shifts the balance between coarse and fine structure, as vendors' processing and reconstruction do."""

    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        self.randomize(None)
        if not self._do_transform:
            return image
        pixels = image[0].numpy()
        fine = blur(pixels, self.R.uniform(0.7, 2))
        coarse = resize(blur(resize(pixels, scaled(pixels.shape, 1 / 4)), self.R.uniform(1, 5)), pixels.shape)
        gains = self.R.uniform((0.3, 0.8, 0.4), (2.2, 1.6, 1.1)).tolist()
        mixed = 0.5 + gains[0] * (pixels - fine) + gains[1] * (fine - coarse) + gains[2] * (coarse - 0.5)
        return torch.from_numpy(mixed)[None]


class PatchSampler:
    """`sampler(rng)` gives images and labels of shape (batch, 1, patch, patch).

    `margin` is the further border of image that an unpadded network consumes.
    """

    def __init__(self, examples: Sequence[Example], settings: Sampling, margin: int = 0) -> None:
        self._examples, self._settings, self._margin = examples, settings, margin
        self._with_mass = [example for example in examples if len(example.masses)]
        if not self._with_mass:
            raise InputError("no training scan has a mass")
        self._tone = transforms.Compose(
            [
                RandDetail(prob=0.7),
                transforms.RandScaleIntensityFixedMean(prob=0.8, factors=(-0.3, 0.4)),
                transforms.RandShiftIntensity(0.06, prob=0.5),
                transforms.RandGaussianNoise(prob=0.4, std=0.04),
                transforms.ScaleIntensityRange(0, 1, 0, 1, clip=True),
                transforms.RandAdjustContrast(prob=0.3, gamma=(0.75, 1.35)),
            ]
        )

    def __call__(self, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        self._tone.set_random_state(int(rng.integers(2**31)))
        # Rounding at random keeps the classes balanced even in batches of one.
        on_mass = int(self._settings.batch * self._settings.mass_share + rng.random())
        images, labels = zip(*(self._patch(rng, index < on_mass) for index in range(self._settings.batch)), strict=True)
        return torch.stack(images), torch.stack(labels)

    def _patch(self, rng: np.random.Generator, on_mass: bool) -> tuple[torch.Tensor, torch.Tensor]:
        pool = self._with_mass if on_mass else self._examples
        example = pool[int(rng.integers(len(pool)))]
        size, full = self._settings.patch, self._settings.augment == "full"
        centre = rng.choice(example.masses if on_mass else example.tissue).round()
        angle = rng.uniform(0, 360) if full else 90 * rng.integers(4 if self._settings.augment != "none" else 1)
        warp: np.ndarray = cv2.getRotationMatrix2D(
            centre.tolist(), float(angle), np.exp(rng.uniform(*np.log(self._settings.zoom))) if full else 1
        )
        warp[:, 2] += size // 2 - centre + on_mass * (rng.uniform(-1, 1, 2) * self._settings.off_centre * size).round()
        image, labels = example.load()
        labels = cv2.warpAffine(labels, warp, (size, size), flags=cv2.INTER_NEAREST)
        warp[:, 2] += self._margin
        image = cv2.warpAffine(image, warp, (size + 2 * self._margin,) * 2)
        if full and not self._margin:
            body = cv2.warpAffine(example.body(), warp, (size, size), borderMode=cv2.BORDER_REPLICATE)
            in_view = image > 0
            if not on_mass and (labels == 1).any() and rng.random() < self._settings.erase_share:
                image, changed = erased(image, labels == 1)
                image[~in_view], labels[changed] = 0, UNKNOWN
            if rng.random() < self._settings.overlap_share:
                overlap(image, body * in_view, self._examples[int(rng.integers(len(self._examples)))], rng)
            if rng.random() < self._settings.blend_share:
                labels = np.maximum(labels, self._blend(image, body * in_view * (labels == 0), rng))
            if rng.random() < self._settings.slice_share:
                image = np.where(in_view, as_slice(image, body, 90 - float(angle), rng), 0).astype(np.float32)
        patch, target = torch.from_numpy(image)[None], torch.from_numpy(labels)[None]
        if not full:
            return patch, target
        if rng.random() < 0.5:
            patch, target = patch.flip(-1), target.flip(-1)
        return torch.as_tensor(self._tone(patch)), target

    def _blend(self, image: np.ndarray, body: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Blends a mass into `image` and gives its labels. At times it is plain tissue, so that seams tell nothing."""
        width, is_mass = np.exp(rng.uniform(*np.log(BLENDED_WIDTH))), rng.random() < 0.75
        room = np.argwhere(cv2.distanceTransform(np.pad(body, 1), cv2.DIST_L1, 3)[1:-1, 1:-1] > 0.5 * width + 4)
        donor = self._with_mass[rng.integers(len(self._with_mass))]
        pixels, labels = donor.load()
        count, parts = cv2.connectedComponents((labels == 1).astype(np.uint8))
        mask, nothing = parts == rng.integers(1, count), np.zeros_like(body)
        if not is_mass:
            mask = np.roll(mask, np.rint(rng.choice(donor.tissue) - Box.around(mask).centre).astype(int), (1, 0))
            if labels[mask].any() or not donor.body()[mask].all():
                return nothing
        cutting = Cutting.of(pixels, mask)
        if not len(room) or (is_mass and cutting.contrast < FAINTEST):
            return nothing
        placed = cutting.blend(image, rng.choice(room)[::-1], width, rng.uniform(0, 360), rng.uniform(0.7, 1.25))
        return (placed & is_mass).astype(np.uint8)
