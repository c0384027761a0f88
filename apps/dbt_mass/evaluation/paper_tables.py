"""The first paper's Tables 1 to 4 and its ROC curves, from the scores of a cross-validation."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.evaluation.curves import Curve
from dbt_mass.evaluation.figures import pixel_roc
from dbt_mass.evaluation.plots import plot
from dbt_mass.evaluation.report import render
from dbt_mass.formats.atomic import write_bytes
from dbt_mass.formats.spreadsheet import write_csv

PAPER_VOTING = "max-probability"
SAME, OTHER, ALL = "same site", "other site", "all sites"
FIRST_TABLE = (
    "Table 1. Accuracy of each voting scheme on equal numbers of mass and other crops, trained on the same site"
)
TABLES = {
    "table2": ("Table 2. Pixel sensitivity", "pixel_sensitivity"),
    "table3": ("Table 3. Pixel specificity", "pixel_specificity"),
    "table4": ("Table 4. Pixel accuracy", "pixel_accuracy"),
    "balanced_accuracy": ("Class-balanced pixel accuracy", "pixel_balanced_accuracy"),
    "auc": ("Area under the pixel ROC curve", "pixel_auc"),
    "dice": ("Dice", "mass_dice"),
    "sensitivity_at_1": ("Masses found at one false positive a scan", "sensitivity_at_1"),
}
Table = list[dict[str, str]]


class Score(msgspec.Struct, frozen=True):
    """One model of one fold on one site's test patients. `trained_on` is None for the union of all sites."""

    recipe: str
    fold: int
    trained_on: str | None
    tested_on: str
    training_scans: int
    figures: dict[str, dict[str, float]]  # by voting scheme
    histogram: list[list[float]]

    @property
    def scenario(self) -> str:
        return ALL if self.trained_on is None else SAME if self.trained_on == self.tested_on else OTHER


def write_tables(scores: Sequence[Score], out: Path) -> dict[str, Table]:
    """Writes a CSV for each table, the curves, every fold's figures and the report. Returns the tables by title."""
    recipes, sites, scenarios = (
        list(dict.fromkeys(getattr(score, field) for score in scores)) for field in ("recipe", "tested_on", "scenario")
    )

    def chosen(recipe: str, site: str, scenario: str) -> list[Score]:
        return [s for s in scores if (s.recipe, s.tested_on, s.scenario) == (recipe, site, scenario)]

    def cells(recipe: str, scenario: str, voting: str, figure: str) -> dict[str, str]:
        return {
            f"Test on {site or 'unknown'}": _over_folds(chosen(recipe, site, scenario), voting, figure)
            for site in sites
        }

    first = [{"Recipe": r, "Voting": v, **cells(r, SAME, v, "crop_accuracy")} for r in recipes for v in VOTING_SCHEMES]
    write_csv(out / "table1.csv", first)
    tables = {FIRST_TABLE: first}
    for file, (title, figure) in TABLES.items():
        tables[title] = [
            {"Recipe": r, "Train on": s, **cells(r, s, PAPER_VOTING, figure)} for r in recipes for s in scenarios
        ]
        write_csv(out / f"{file}.csv", tables[title])
    plots, points = {}, []
    for recipe in recipes:
        for site in sites:
            curves = {s: curve for s in scenarios if (curve := _pooled_roc(chosen(recipe, site, s)))}
            if curves:
                plots[f"{recipe} {site}"] = plot(f"Pixel ROC: {recipe}, tested on {site}", curves)
            points += [
                {"recipe": recipe, "tested_on": site, "train_on": scenario, "false_positive_rate": x, "sensitivity": y}
                for scenario, curve in curves.items()
                for x, y in zip(curve.false, curve.true, strict=True)
            ]
    write_csv(out / "roc.csv", points)
    folds = [{k: v for k, v in msgspec.structs.asdict(score).items() if k != "histogram"} for score in scores]
    write_bytes(out / "folds.json", json.dumps(folds, indent=2).encode())
    page = render("crossval.html", tables=tables, plots=plots, folds=len({score.fold for score in scores}))
    write_bytes(out / "report.html", page.encode())
    return tables


def _over_folds(scores: Sequence[Score], voting: str, figure: str) -> str:
    """With three or more sites, a fold's figure for "other site" is the mean over the other sites' models."""
    by_fold: dict[int, list[float]] = {}
    for score in scores:
        if figure in score.figures[voting]:
            by_fold.setdefault(score.fold, []).append(score.figures[voting][figure])
    values = [statistics.mean(fold) for fold in by_fold.values()]
    if len(values) < 2:
        return "absent: under two folds have a mass"
    return f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}"


def _pooled_roc(scores: Sequence[Score]) -> Curve | None:
    return pixel_roc(np.sum([score.histogram for score in scores], axis=0))
