"""Measures a click model with a simulated reader: one random point in each mass, then clicks on the largest errors."""

from collections.abc import Sequence

import numpy as np

from dbt_mass.cohort.case import Case
from dbt_mass.cohort.labels import read_mass_mask
from dbt_mass.imaging.finding import Shape, drawn
from dbt_mass.imaging.scan import Scan
from dbt_mass.models.model import Model
from dbt_mass.parallel import in_parallel
from dbt_mass.segmentation.clicks import Clicker, Voxel
from dbt_mass.segmentation.shapes import deepest, edge_distance, shapes_in

CLICKS = 3
SLOPPY = 0.7  # In training, a click lands anywhere this deep in the error, as a share of the deepest.


def click_figures(cases: Sequence[Case], model: Model, seed: int = 0) -> dict[str, float]:
    """The mean Dice of a mass, on its widest slice, after each click."""

    def measure(case: Case) -> list[list[float]]:
        assert case.mask is not None
        scan, rng = case.scan(), np.random.default_rng([seed, *case.identities[0].encode()])
        clicker = Clicker(scan, model)
        return [_dice_by_click(clicker, scan, mass, rng) for mass in shapes_in(read_mass_mask(case.mask, scan))]

    rows = [row for rows in in_parallel(measure, [case for case in cases if case.mask]) for row in rows]
    means = {f"dice_after_{count}": np.mean(column) for count, column in enumerate(zip(*rows, strict=True), 1)}
    return {"masses": len(rows)} | {name: round(float(mean), 4) for name, mean in means.items()}


def correcting_click(
    answer: np.ndarray, truth: np.ndarray, rng: np.random.Generator | None = None
) -> tuple[int, int, bool] | None:
    """(x, y, whether it adds) in the middle of the largest error; with `rng`, somewhere near that."""
    depth = np.maximum(edge_distance(truth & ~answer), edge_distance(answer & ~truth))
    if not depth.any():
        return None
    y, x = rng.choice(np.argwhere(depth >= SLOPPY * depth.max())) if rng else divmod(depth.argmax(), depth.shape[1])
    return int(x), int(y), bool(truth[y, x])


def _dice_by_click(clicker: Clicker, scan: Scan, mass: Shape, rng: np.random.Generator) -> list[float]:
    z = deepest(mass)[2]
    truth = drawn([mass], scan).slice(z).view(bool)
    y, x = rng.choice(np.argwhere(truth)).tolist()
    clicks: dict[bool, list[Voxel]] = {True: [(x, y, z)], False: []}
    scores = []
    for _ in range(CLICKS):
        answer = drawn(clicker.apply([], clicks[True], clicks[False]), scan).slice(z).view(bool)
        scores.append(float(2 * np.count_nonzero(answer & truth) / (answer.sum() + truth.sum())))
        if click := correcting_click(answer, truth):
            clicks[click[2]].append((click[0], click[1], z))
    return scores
