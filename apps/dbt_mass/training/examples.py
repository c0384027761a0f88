"""Labelled slices, prepared once and kept on disk, so that a data set need not fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from dbt_mass.cohort.dataset import Case
from dbt_mass.errors import InputError
from dbt_mass.models.inputs import Inputs
from dbt_mass.models.recipe import Recipe
from dbt_mass.preprocess.framing import frame
from dbt_mass.preprocess.resample import blur, resize
from dbt_mass.training.targets import mass_targets, region_targets

TISSUE_POINTS = 256


@dataclass(frozen=True)
class Example:
    """One slice. `masses` and `tissue` are (x, y) points around which patches are cut."""

    file: Path
    case: Case
    masses: np.ndarray
    tissue: np.ndarray
    class_pixels: np.ndarray

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        """The network's input from 0 to 1, and the labels."""
        image, labels, _ = np.load(self.file)
        return image.astype(np.float32) / 255, labels

    def body(self) -> np.ndarray:
        """1 inside the breast, roughly."""
        body: np.ndarray = np.load(self.file)[2]
        return body


def prepare_examples(cases: Sequence[Case], recipe: Recipe, folder: Path) -> list[Example]:
    examples: list[Example] = []
    rng = np.random.default_rng(recipe.seed)
    targets = region_targets if recipe.task == "regions" else mass_targets
    for case in tqdm(cases, desc="Preparing", unit="scan", disable=None, leave=False):
        try:
            scan = case.scan()
            inputs = Inputs(frame(scan), recipe.preprocess)
            rough = resize(inputs.framing.breast, inputs.shape)
            breast, body = np.argwhere(rough > 0)[:, ::-1], blur(rough, 3.0) > 0.5
            for z, full_size in targets(case, scan):
                labels = inputs.framing.view_labels(full_size, inputs.shape)
                file = folder / f"{len(examples)}.npy"
                np.save(file, np.stack([np.rint(inputs[z] * 255).astype(np.uint8), labels, body]))
                centres = cv2.connectedComponentsWithStats((labels == 1).astype(np.uint8))[3][1:]
                counts = np.bincount(labels.ravel(), minlength=3)[:3]
                examples.append(Example(file, case, centres, rng.choice(breast, TISSUE_POINTS), counts))
        except InputError as error:
            raise InputError(f"{case.image}: {error}") from error
    return examples
