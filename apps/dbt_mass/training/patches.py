"""Batches of patches for a mass model, balanced between masses and other tissue and drawn anew each step."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from monai import transforms

from dbt_mass.errors import InputError
from dbt_mass.models.recipe import Sampling
from dbt_mass.preprocess.resample import blur, resize, scaled
from dbt_mass.training.examples import Example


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
        example = pool[rng.integers(len(pool))]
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
        patch, target = torch.from_numpy(image)[None], torch.from_numpy(labels)[None]
        if not full:
            return patch, target
        if rng.random() < 0.5:
            patch, target = patch.flip(-1), target.flip(-1)
        return torch.as_tensor(self._tone(patch)), target
