"""Whether a retrained model should take the current one's place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbt_mass.cohort.case import Case, Mark
from dbt_mass.cohort.phantom import Phantom
from dbt_mass.evaluation.bootstrap import resampled
from dbt_mass.evaluation.figures import FALSE_POSITIVE_RATES, Figures
from dbt_mass.evaluation.matching import centre_inside, match
from dbt_mass.evaluation.outcomes import Outcome, judge_cases
from dbt_mass.evaluation.overlap import Confusion
from dbt_mass.formats.scratch import temporary_folder
from dbt_mass.imaging.segmentation import BREAST
from dbt_mass.models.model import Model
from dbt_mass.preprocess.framing import frame
from dbt_mass.segmentation.pipeline import analyse
from dbt_mass.segmentation.regions import find_regions
from dbt_mass.workspace.as_dataset import LabelledCase, labelled_cases
from dbt_mass.workspace.store import Workspace

FEWEST_PATIENTS = 5
SURE_OF_GAIN = 0.8  # share of resampled sets of patients in which the new model must be ahead
SURE_OF_LOSS = 0.9  # and in which it must be behind for a hospital to count as clearly worse
LARGE_LOSS = 0.5  # or by how much, where a hospital has one patient
KEPT_SKILL = 0.6  # of the current model's, on simulated scans
SIMULATED = range(500, 512)  # seeds

MERIT = {"mass": "mean sensitivity", "regions": "mean Dice"}
TERMS = {
    "mass": [f"sensitivity_at_{rate}" for rate in FALSE_POSITIVE_RATES],
    "regions": ["breast_dice", "pectoral_dice"],
}


@dataclass(frozen=True)
class Gap:
    """Two models on the same cases. `ahead` and `behind` are shares of resampled sets of patients."""

    patients: int
    new: float
    current: float
    ahead: float
    behind: float


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str
    overall: Gap | None
    by_hospital: dict[str, Gap]


def compare(new: Model, current: Model, held_out: Sequence[LabelledCase], region_model: Model) -> Verdict:
    """On the same validation cases, negatives included, under the current model's voting scheme."""
    task, cases = current.card.recipe.task, [case for case in held_out if case.stored.is_within_reach()]
    ours, theirs = (
        judge_cases(cases, *((model, region_model) if task == "mass" else (None, model))) for model in (new, current)
    )

    def gap(site: str | None) -> Gap | None:
        pairs = [pair for pair in zip(ours, theirs, strict=True) if site in (None, pair[0].case.site)]
        return _gap([pair[0] for pair in pairs], [pair[1] for pair in pairs], task, current.card.voting)

    overall = gap(None)
    by_hospital = {site: own for site in sorted({case.site for case in cases}) if (own := gap(site))}
    unheard = sorted({case.site for case in held_out} - {case.site for case in cases})
    objection = (
        f"no scan of {', '.join(unheard)} is within reach" if unheard else _objection(overall, by_hospital, task)
    )
    if not objection and _skill(new, region_model) < KEPT_SKILL * _skill(current, region_model):
        # Labels that are wrong in one consistent way can be learned, and then validate themselves.
        objection = "it has lost its skill on simulated scans, which suggests wrong labels"
    figures = f"{MERIT[task]} {overall.new:.3f} against {overall.current:.3f}" if overall else ""
    measured = f" ({figures}, {overall.patients} patients)" if overall else ""
    if lost := len(held_out) - len(cases):
        measured += f"; {lost} of {len(held_out)} scans were left out, whose files have changed or cannot be reached"
    return Verdict(not objection, (objection or f"it beats {current.card.version}") + measured, overall, by_hospital)


def compare_versions(workspace: Workspace, version: str, other: str, split: str = "validation") -> Verdict:
    task, models = workspace.models[version].task, workspace.models
    first, second = models.load(task, version), models.load(task, other)
    with temporary_folder() as folder:
        cases = unseen(labelled_cases(workspace, task, folder, [split]), first, second)
        return compare(first, second, cases, models.load("regions"))


def unseen[AnyCase: Case](cases: Sequence[AnyCase], *models: Model) -> list[AnyCase]:
    """Without the patients whom any of the models has trained on. A test patient must not have tuned one either."""
    seen = {
        case.patient_key
        for case in cases
        for patients in (model.card.patients for model in models)
        if (patients.knows if case.split == "test" else patients.trained_on)(case.identities)
    }
    return [case for case in cases if case.patient_key not in seen]


def _objection(overall: Gap | None, by_hospital: dict[str, Gap], task: str) -> str:
    if overall is None or overall.patients < FEWEST_PATIENTS:
        what = "a mass" if task == "mass" else "a regions label"
        return f"too few to tell; it takes {FEWEST_PATIENTS} labelled patients held out, each with {what}"
    if overall.new <= overall.current:
        return "it is no better than the current model"
    if overall.ahead < SURE_OF_GAIN:
        return "its lead could be chance"
    worse = [s for s, gap in by_hospital.items() if gap.behind >= SURE_OF_LOSS or gap.current - gap.new > LARGE_LOSS]
    return f"it is clearly worse for {', '.join(worse)}" if worse else ""


def merit(figures: Figures, task: str, weights: np.ndarray | None = None) -> float:
    values = figures.values(weights)
    terms = [values[name] for name in TERMS[task] if name in values]
    return sum(terms) / max(len(terms), 1)


def _gap(ours: list[Outcome], theirs: list[Outcome], task: str, voting: str) -> Gap | None:
    patients = {o.case.patient_key for o in ours if (o.masses if task == "mass" else o.regions)}
    if not patients:
        return None
    first, second = Figures(ours, voting), Figures(theirs, voting)
    leads = np.array([merit(first, task, w) - merit(second, task, w) for w in resampled([o.case for o in ours])])
    ahead, behind = (float(np.count_nonzero(side) / max(len(leads), 1)) for side in (leads > 0, leads < 0))
    return Gap(len(patients), merit(first, task), merit(second, task), ahead, behind)


def _skill(model: Model, region_model: Model) -> float:
    """On simulated mammograms: how often the best candidate is the mass, or the Dice of the breast."""
    total = 0.0
    for phantom in (Phantom(seed, (1, 400, 300), masses=1) for seed in SIMULATED):
        if model.card.recipe.task == "mass":
            best = analyse(phantom.scan, model, region_model)[0].findings[:1]
            marks = [Mark(phantom.box(mass)) for mass in phantom.masses]
            total += any(mass is not None for _, mass in match(best, marks, centre_inside))
        else:
            found = find_regions(frame(phantom.scan), model).labels.slice()
            total += Confusion.of(found == BREAST, phantom.regions == BREAST).dice or 0
    return total / len(SIMULATED)
