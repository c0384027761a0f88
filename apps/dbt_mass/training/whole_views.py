"""Batches of whole breasts for a region model, made to look like film, digital images or tomosynthesis."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from monai import transforms

from dbt_mass.imaging.segmentation import BACKGROUND, BREAST, PECTORAL
from dbt_mass.models.recipe import Sampling
from dbt_mass.preprocess.resample import blur, resize, scaled
from dbt_mass.training.examples import Example

UPSIDE_DOWN = 0.15  # Some tomosynthesis is stored turned by 180 degrees.


class ViewSampler:
    """`sampler(rng)` gives images and labels of shape (batch, 1, height, width)."""

    def __init__(self, examples: Sequence[Example], settings: Sampling) -> None:
        self._examples, self._settings = examples, settings
        sites = [example.case.site for example in examples]
        # A small site is drawn more often than its size, and so is a view with a muscle, which has more to teach.
        counts = {site: sites.count(site) for site in set(sites)}
        weights = np.array([counts[e.case.site] ** -0.4 * (2 if e.class_pixels[PECTORAL] else 1) for e in examples])
        self._chances = weights / weights.sum()
        self._tone = transforms.Compose(
            [
                transforms.RandAdjustContrast(prob=0.6, gamma=(0.7, 1.6)),
                transforms.RandScaleIntensity((-0.3, 0.15), prob=0.5),
                transforms.RandGaussianNoise(prob=0.3, std=0.015),
                transforms.ScaleIntensityRange(0, 1, 0, 1, clip=True),
            ]
        )

    def __call__(self, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        self._tone.set_random_state(int(rng.integers(2**31)))
        chosen = rng.choice(len(self._examples), self._settings.batch, p=self._chances)
        images, labels = zip(*(self._view(rng, self._examples[int(index)]) for index in chosen), strict=True)
        return torch.stack(images), torch.stack(labels)

    def _view(self, rng: np.random.Generator, example: Example) -> tuple[torch.Tensor, torch.Tensor]:
        image, labels = example.load()
        if self._settings.augment != "full":
            return torch.from_numpy(image)[None], torch.from_numpy(labels)[None]
        if rng.random() < 0.5:
            image = _digital_look(rng, image, labels)
        elif rng.random() < 0.4:
            image = _fogged(rng, image)
        image, labels = _warped(rng, image, labels)
        return torch.as_tensor(self._tone(torch.from_numpy(image)[None])), torch.from_numpy(labels)[None]


def _digital_look(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Thickness evened out up to a sharp, bright skin line, as vendors' processing and reconstruction do."""
    body = np.isin(labels, (BREAST, PECTORAL)).astype(np.float32)
    to_skin = cv2.distanceTransform(body.astype(np.uint8), cv2.DIST_L2, 3)
    sigma = rng.uniform(3, 12)
    slow = blur(image * body, sigma) / (blur(body, sigma) + 1e-4)
    # The film's own fall at the skin is too steep to be removed as slow change.
    detail = (image - slow) * np.minimum(to_skin / 10, 1)
    streaks = resize(rng.standard_normal((len(image) // 2, image.shape[1] // int(rng.integers(2, 8)))), image.shape)
    look = (
        rng.uniform(0.15, 0.4)
        + rng.uniform(0, 0.6) * (slow - np.average(slow, weights=body + 1e-6))
        + rng.uniform(0.8, 2.5) * detail
        + rng.uniform(0, 2.5) * (detail - blur(detail, 1.5))
        + rng.uniform(0, 0.04) * streaks
        + rng.uniform(-0.1, 0.5) * np.exp(-to_skin / rng.uniform(0.8, 2))
    )
    result: np.ndarray = (look.clip(0.03, 1) * blur(body, 0.5)).astype(np.float32)
    return result


def _fogged(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """An uneven grey background, as on old film, with a strip of tape."""
    fog = resize(rng.uniform(0, 0.1, scaled(image.shape, 1 / 64)), image.shape)
    start, end = (rng.uniform(0, 1, (2, 2)) * image.shape[::-1]).astype(int).tolist()
    cv2.line(fog, start, end, (rng.uniform(0.05, 0.2),), int(rng.integers(2, 14)))
    fogged: np.ndarray = image + fog * (1 - image)
    return fogged


def _warped(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = image.shape
    # Mostly inwards, because digital images are cropped tighter than film.
    left, right, top, bottom = rng.uniform((-0.04, -0.05, -0.03, -0.05), (0.08, 0.1, 0.1, 0.1))
    shear = rng.uniform(-0.05, 0.05)
    warp = np.array(
        [
            [1 - left - right, shear * width / height, (left + max(-shear, 0)) * width],
            [rng.uniform(-0.15, 0.15), 1 - top - bottom, top * height],
        ]
    )
    inverse = cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(image, warp, (width, height), flags=inverse | cv2.INTER_LINEAR)
    labels = cv2.warpAffine(labels, warp, (width, height), flags=inverse | cv2.INTER_NEAREST, borderValue=(BACKGROUND,))
    return (image[::-1].copy(), labels[::-1].copy()) if rng.random() < UPSIDE_DOWN else (image, labels)
