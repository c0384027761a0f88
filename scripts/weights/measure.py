"""Measures a mass model on test rows, with 95% intervals and by mass size: python scripts/weights/measure.py DATA

DATA holds `cbis-ddsm`, `mini-mias`, `bcs-dbt` and `bcs-dbt-normal`. It takes about ten minutes on one core.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from tqdm import tqdm

from dbt_mass import segment
from dbt_mass.cohort.dataset import Case, Mark, read_dataset
from dbt_mass.cohort.split import shuffled_patients
from dbt_mass.evaluation.bootstrap import intervals
from dbt_mass.evaluation.matching import HitRule, centre_inside, dbtex_rule, match
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan
from dbt_mass.models.model import Model, load_model
from dbt_mass.models.recipe import Search
from dbt_mass.training.train import train
from dbt_mass.workspace.training_plan import fine_tuning
from simulated_volumes import DEPTH, WIDTHS_MM, simulate

Report = dict[str, dict[str, list[float]]]  # by test and figure: the value, then its interval

SIZES_MM = {"under_15_mm": (0, 15), "15_to_25_mm": (15, 25), "over_25_mm": (25, np.inf)}  # a box's longer side
HOLOGIC_PIXEL_MM = 0.1  # BCS-DBT states no spacing.
VOLUMES = 50


@dataclass(frozen=True)
class Reading:
    """One scan. A row of `masses` is (size, score of the finding on it or -1, slices between the two)."""

    case: Case
    masses: np.ndarray
    false_scores: np.ndarray
    threshold: float


def read(case: Case, scan: Scan, model: Model, rule: HitRule = centre_inside) -> Reading:
    result = segment(scan, model=model)
    matches = match(result.findings, case.marks or (), rule)
    hits, pixel_mm = {mass: finding for finding, mass in matches}, scan.spacing.x if scan.spacing else HOLOGIC_PIXEL_MM
    masses = []
    for mark in (mark for mark in case.marks or () if mark.is_mass):
        box, hit = mark.box, hits.get(mark)
        found = (hit.score, abs(hit.best_slice - box.z - box.depth // 2)) if hit else (-1, 0)
        masses.append((max(box.width, box.height) * pixel_mm, *found))
    false_scores = np.array([finding.score for finding, mass in matches if mass is None])
    return Reading(case, np.reshape(masses, (-1, 3)), false_scores, result.threshold)


def summary(readings: Sequence[Reading], rate: float = 1) -> dict[str, list[float]]:
    """`sensitivity`, and its parts by size, are at `rate` false positives a scan."""
    indices = np.arange(len(readings))
    size, score, apart = np.concatenate([reading.masses for reading in readings]).T
    mass_in = indices.repeat([len(reading.masses) for reading in readings])
    false = np.concatenate([reading.false_scores for reading in readings])
    order = np.argsort(-false)
    false, false_in = false[order], indices.repeat([len(reading.false_scores) for reading in readings])[order]
    thresholds = np.array([reading.threshold for reading in readings])
    accepted = np.bincount(false_in, false >= thresholds[false_in], len(readings))
    normal = np.array([not reading.case.marks for reading in readings])
    sized = {name: (low <= size) & (size < high) for name, (low, high) in SIZES_MM.items()}

    def figures(weights: np.ndarray) -> dict[str, float]:
        found = score > false[weights[false_in].cumsum() > rate * weights.sum()].max(initial=0)
        each = weights[mass_in]
        means = {
            "sensitivity": (found, each),
            **{f"sensitivity_{name}": (found, each * among) for name, among in sized.items()},
            "default_sensitivity": (score >= thresholds[mass_in], each),
            "default_false_positives": (accepted, weights),
            "normal_false_positives": (accepted, weights * normal),
            "best_slice_within_3": (apart <= 3, each * found * (rate > 1)),
        }
        return {name: float(np.average(of, weights=by)) for name, (of, by) in means.items() if by.any()}

    spread = intervals([reading.case for reading in readings], figures)
    values = {name: [value, *spread.get(name, ())] for name, value in figures(np.ones(len(readings))).items()}
    counts = {f"masses_{name}": [int(among.sum())] for name, among in sized.items()}
    return {name: np.round(numbers, 3).tolist() for name, numbers in (values | counts).items()}


def real_images(data: Path, model: Model) -> Report:
    sets = ("cbis-ddsm", "mini-mias", "bcs-dbt", "bcs-dbt-normal")
    return {name: summary(_read_all(_test_rows(data / name), model)) for name in sets}


def volumes(data: Path, model: Model) -> Report:
    return {"simulated-volumes": summary(_read_volumes(data, model, 3, WIDTHS_MM), rate=2)}


def shortcut(data: Path, model: Model) -> Report:
    """The smallest masses, with the model's step through the slices and with every slice."""
    recipe = msgspec.structs.replace(model.card.recipe, search=Search(step_mm=0))
    every = replace(model, card=msgspec.structs.replace(model.card, recipe=recipe))
    models = {"simulated-6-mm": model, "simulated-6-mm-every-slice": every}
    return {name: summary(_read_volumes(data, each, 6, (6, 6)), rate=2) for name, each in models.items()}


def fine_tuned(data: Path, model: Model) -> Report:
    """Each half of BCS-DBT's patients, read after fine-tuning on the other half. The weights are thrown away."""
    cases = [replace(case, split="") for case in _test_rows(data / "bcs-dbt")]
    (patients,) = shuffled_patients(cases, seed=0).values()
    halves = [[case for case in cases if case.patient_key in patients[start::2]] for start in (0, 1)]
    readings = []
    for taught, tested in (halves, halves[::-1]):
        with tempfile.TemporaryDirectory() as folder:
            train(taught, fine_tuning(model, len(taught)), Path(folder), model, report=lambda _line: None)
            readings += _read_all(tested, load_model(folder))
    return {"bcs-dbt-fine-tuned": summary(readings)}


def _test_rows(folder: Path) -> list[Case]:
    return [case for case in read_dataset(folder) if case.split == "test"]


def _read_all(cases: Sequence[Case], model: Model) -> list[Reading]:
    return [read(case, case.scan(), model) for case in tqdm(cases, "Reading", unit="scan", disable=None)]


def _read_volumes(data: Path, model: Model, masses: int, widths_mm: tuple[float, float]) -> list[Reading]:
    def hits(truth: Box, found: Box) -> bool:
        return centre_inside(truth, found) and dbtex_rule(DEPTH)(truth, found)

    films, readings = _test_rows(data / "cbis-ddsm"), []
    for seed in tqdm(range(VOLUMES), "Simulating", unit="volume", disable=None):
        volume = simulate(films, seed, masses, widths_mm)
        case = Case(Path(str(seed)), marks=tuple(map(Mark, volume.masses)))
        readings.append(read(case, volume.scan, model, hits))
    return readings


TESTS: dict[str, Callable[[Path, Model], Report]] = {
    test.__name__: test for test in (real_images, volumes, shortcut, fine_tuned)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="a model's folder; the shipped one by default")
    parser.add_argument("--only", choices=TESTS)
    parser.add_argument("--record", action="store_true", help="also write the figures into the model's card")
    options = parser.parse_args()
    for name in [options.only] if options.only else TESTS:
        model = load_model(options.model)
        report = TESTS[name](options.data, model)
        print(json.dumps(report), flush=True)
        if options.record:
            msgspec.structs.replace(model.card, figures=model.card.figures | report).save(model.folder)


if __name__ == "__main__":
    main()
