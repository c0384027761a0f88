"""Makes the model-labelled data set on which the region models train.

A classical method outlines every training image, and a first model learns from the clear cases. Where that model
disagrees with the classical muscle, its own outline is used, snapped to the image's edge. Images whose labels a
vision model found wrong on contact sheets are listed in `dropped.txt`. Simulated slices add exact outlines.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

import classical_regions as classical
from dbt_mass.cohort.dataset import Case, read_dataset
from dbt_mass.cohort.phantom import Phantom
from dbt_mass.evaluation.overlap import Confusion
from dbt_mass.formats.overlay import encode
from dbt_mass.imaging.segmentation import PECTORAL
from dbt_mass.models.inputs import Inputs
from dbt_mass.models.model import Model
from dbt_mass.models.recipe import Preprocess
from dbt_mass.preprocess.framing import frame
from dbt_mass.segmentation.regions import find_regions

DIGITAL_SITE = "cairo"
CLEAR_EDGE = {"ddsm": 0.62, "cairo": 0.5}
AGREEMENT = 0.92  # Dice
SIMULATED_SEEDS = range(1000, 1024)  # Tests and examples use seeds under 1000.
DROPPED = Path(__file__).with_name("dropped.txt")


def label_regions(cases: Sequence[Case], folder: Path, teacher: Model | None = None) -> list[Case]:
    """Writes the data set to `folder`, unless it is there already, and returns its cases."""
    if not (folder / "cases.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rows = [("image", "regions", "patient", "site", "view")]
        for case in tqdm(cases, "Labelling regions", unit="image", disable=None):
            if (labels := _label(case, teacher)) is not None:
                (folder / f"{case.image.stem}.png").write_bytes(encode(labels))
                rows.append((str(case.image.resolve()), f"{case.image.stem}.png", case.patient, case.site, case.view))
        for seed in SIMULATED_SEEDS:
            phantom = Phantom(seed, (1, 600, 450), mlo=seed % 4 > 0)
            (folder / f"simulated-{seed}.png").write_bytes(encode(phantom.scan.slice()))
            (folder / f"simulated-{seed}-regions.png").write_bytes(encode(phantom.regions))
            rows.append((f"simulated-{seed}.png", f"simulated-{seed}-regions.png", str(seed), "simulated", ""))
        with (folder / "cases.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    dropped = set(DROPPED.read_text().split()) if teacher else set()
    return [case for case in read_dataset(folder) if case.image.stem not in dropped]


def _label(case: Case, teacher: Model | None) -> np.ndarray | None:
    framing = frame(case.scan())
    image = Inputs(framing, Preprocess(tone="stretch", shape=classical.SHAPE))[0]
    body = classical.body(image, digital=case.site == DIGITAL_SITE)
    muscle = np.zeros_like(body)
    if case.view == "MLO":
        muscle, clarity = classical.muscle(image, body)
        if teacher:
            learned = framing.view_labels(find_regions(framing, teacher).labels.slice(), classical.SHAPE) == PECTORAL
            if (Confusion.of(learned, muscle & body).dice or 0) < AGREEMENT:
                muscle = classical.snapped(learned, image, body)
        elif clarity < CLEAR_EDGE[case.site]:
            return None
    if case.site != DIGITAL_SITE:
        body = classical.without_halo(body, image)
    return ((framing.on_scan_grid(body) > 0.5) * (1 + (framing.on_scan_grid(muscle) > 0.5))).astype(np.uint8)
