"""Runs a model on labelled cases and keeps, for each, the little that every figure is computed from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.case import Case, Mark
from dbt_mass.cohort.labels import read_region_mask
from dbt_mass.cohort.progress import ScanProgress
from dbt_mass.cohort.spread import Cluster, spread
from dbt_mass.errors import InputError
from dbt_mass.evaluation.crops import Crop, vote_on_crops
from dbt_mass.evaluation.gallery import Mistake, mistakes
from dbt_mass.evaluation.matching import HitRule, centre_inside, dbtex_rule, match
from dbt_mass.evaluation.overlap import Confusion
from dbt_mass.evaluation.region_outcome import compare_regions
from dbt_mass.evaluation.truth import Truth, read_truth
from dbt_mass.imaging.scan import Scan, Spacing
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass.models.model import Model
from dbt_mass.preprocess.framing import frame
from dbt_mass.segmentation.masses import HeatMap
from dbt_mass.segmentation.pipeline import analyse
from dbt_mass.segmentation.regions import find_regions

Scored = tuple[tuple[float, bool], ...]

# Pixel probabilities are counted in bins that are even in log odds, since most lie very near 0.
BIN_EDGES = np.append(0, 1 / (1 + np.exp(-np.linspace(-14, 10, 255)))).astype(np.float32)


@dataclass(frozen=True)
class SchemeOutcome:
    """One scan under one voting scheme. `findings` and `dbtex` are (score, is a hit)."""

    threshold: float
    scan_score: float
    findings: Scored
    dbtex: Scored
    pixels: Confusion | None


@dataclass(frozen=True)
class Outcome:
    """`masses` is None where the labels do not count them. `histogram` has a row for other pixels and one for mass."""

    case: Case
    is_volume: bool
    masses: int | None = None
    is_normal: bool = False  # read, and nothing of any kind is marked
    schemes: Mapping[str, SchemeOutcome] = field(default_factory=dict)
    histogram: np.ndarray | None = None
    crops: tuple[Crop, ...] = ()
    mistakes: tuple[Mistake, ...] = ()
    regions: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Judge:
    """Without a mass model, only regions are judged. `threshold` applies to `voting` alone."""

    model: Model | None
    region_model: Model
    voting: str | None = None
    threshold: float | None = None
    spacing: Spacing | None = None
    pictures: bool = False
    fill_boxes: bool = False

    def __call__(self, case: Case) -> Outcome:
        scan = case.scan().with_spacing(self.spacing)
        outcome, result = Outcome(case, scan.is_volume), None
        if self.model and case.has_mass_labels:
            result, heat = analyse(scan, self.model, self.region_model)
            result, truth = result.decided(self.voting, self.threshold), read_truth(case, scan, self.fill_boxes)
            outcome = _judge_masses(outcome, result, heat, truth)
            if self.pictures and truth.marks is not None:
                outcome = replace(outcome, mistakes=mistakes(result, truth.marks))
        if case.regions:
            found = (result.regions if result else find_regions(frame(scan), self.region_model)).labels
            outcome = replace(outcome, regions=compare_regions(found, read_region_mask(case.regions, scan)))
        return outcome


def site_of(outcome: Outcome) -> str:
    return outcome.case.site or "unknown"


def by_site(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    return {site: [o for o in outcomes if site_of(o) == site] for site in sorted(set(map(site_of, outcomes)))}


def judge_cases(
    cases: Sequence[Case], model: Model | None, region_model: Model, fill_boxes: bool = False
) -> list[Outcome]:
    """On this machine, at the model's own settings."""
    outcomes = dict(over_cases(Judge(model, region_model, fill_boxes=fill_boxes), cases, "Scoring"))
    return [outcomes[index] for index in range(len(cases))]


def over_cases[Result](
    work: Callable[[Case], Result], cases: Sequence[Case], title: str, cluster: Cluster | None = None
) -> Iterator[tuple[int, Result]]:
    """Each case's index and result, as they finish, with a progress bar.

    One unreadable case stops it all, since figures over the rest would be quietly biased.
    """
    with closing(spread(work, cases, cluster)) as results, ScanProgress(title, len(cases)) as progress:
        for index, result in results:
            if isinstance(result, InputError):
                raise InputError(f"{cases[index].image}: {str(result).removeprefix(f'{cases[index].image}: ')}")
            yield index, result
            progress.advance()


def _judge_masses(outcome: Outcome, chosen: Segmentation, heat: HeatMap, truth: Truth) -> Outcome:
    results = {scheme: chosen if scheme == chosen.voting else chosen.decided(scheme) for scheme in VOTING_SCHEMES}
    pixels, histogram = _count_pixels(results, heat, truth.mask) if truth.mask else ({}, None)
    schemes = {
        scheme: SchemeOutcome(
            result.threshold,
            result.score,
            _scored(result, truth.marks, centre_inside),
            _scored(result, truth.marks, dbtex_rule(result.scan.depth)) if outcome.is_volume else (),
            pixels.get(scheme),
        )
        for scheme, result in results.items()
    }
    outcome = replace(outcome, schemes=schemes, histogram=histogram)
    if truth.marks is None:
        return outcome
    masses = sum(mark.is_mass for mark in truth.marks)
    is_normal = not truth.marks and histogram is not None and not histogram[1].any()
    return replace(outcome, masses=masses, is_normal=is_normal, crops=vote_on_crops(heat, chosen.regions, truth.marks))


def _scored(result: Segmentation, marks: Sequence[Mark] | None, rule: HitRule) -> Scored:
    matches = [] if marks is None else match(result.findings, marks, rule)
    return tuple((finding.score, mass is not None) for finding, mass in matches)


def _count_pixels(
    results: Mapping[str, Segmentation], heat: HeatMap, mask: Scan
) -> tuple[dict[str, Confusion], np.ndarray]:
    counts = dict.fromkeys(results, Confusion())
    histogram = np.zeros((2, len(BIN_EDGES)))
    edges = np.append(BIN_EDGES, np.float32(2))
    for z in range(mask.depth):
        real, probability = mask.slice(z), heat.slice(z)
        inside = np.histogram(probability[real], edges)[0]
        histogram += np.histogram(probability, edges)[0] - inside, inside
        for scheme, result in results.items():
            counts[scheme] = counts[scheme].plus(Confusion.of(result.mass.slice(z).view(bool), real))
    return counts, histogram
