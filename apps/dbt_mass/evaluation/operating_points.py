"""FROC and ROC as short lists of thresholds that a person can choose from, each with its 95% interval."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.evaluation.bootstrap import intervals
from dbt_mass.evaluation.curves import Curve
from dbt_mass.evaluation.figures import Figures
from dbt_mass.evaluation.outcomes import Outcome, by_site
from dbt_mass.models.card import Card
from dbt_mass.parallel import Progress

ALL_SITES = "All together"
LIMITS = {"froc": 4, "finding_roc": 1, "scan_roc": 1}  # of each curve's false positives
STEPS = np.linspace(0, 1, 41) ** 2  # Close together at the left, where thresholds are chosen.


class Point(Struct, frozen=True, array_like=True):
    threshold: float
    false: float
    true: float


class Trace(Struct, frozen=True):
    """`band` is (false positives, lowest, highest sensitivity). It and `interval`, of the area, need two patients."""

    points: list[Point]
    band: list[tuple[float, float, float]]
    area: float
    interval: list[float]


class Line(Struct, frozen=True):
    """One model under one voting scheme at one site. `default` is the model's own threshold."""

    model: str
    site: str
    voting: str
    scans: int
    masses: int
    default: float
    traces: dict[str, Trace]


def lines(outcomes: Sequence[Outcome], card: Card, progress: Progress | None = None) -> list[Line]:
    """For each scheme at each site, and at all together if there are several. Only counted scans are used."""
    counted = [outcome for outcome in outcomes if outcome.masses is not None]
    sites = by_site(counted)
    groups = {ALL_SITES: counted} | sites if len(sites) > 1 else sites
    found: list[Line] = []
    for site, own in groups.items():
        for voting in VOTING_SCHEMES:
            masses, default = sum(outcome.masses or 0 for outcome in own), card.thresholds[voting]
            found.append(Line(card.version, site, voting, len(own), masses, default, _traces(own, voting, default)))
            if progress:
                progress(len(found), len(groups) * len(VOTING_SCHEMES))
    return found


def missed(outcome: Outcome, voting: str, threshold: float) -> int:
    hits = sum(hit and score >= threshold for score, hit in outcome.schemes[voting].findings)
    return (outcome.masses or 0) - hits


def _traces(outcomes: Sequence[Outcome], voting: str, default: float) -> dict[str, Trace]:
    figures = Figures(outcomes, voting)

    def curves(weights: np.ndarray) -> dict[str, Curve]:
        return {name: _reachable(curve) for name, curve in figures.curves(weights).items() if name in LIMITS}

    def values(weights: np.ndarray) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, curve in curves(weights).items():
            at_steps = curve.true[_last_within(curve, STEPS * LIMITS[name])].tolist()
            found |= {f"{name} {step}": true for step, true in enumerate(at_steps)} | {name: curve.area}
        return found

    spread, traces = intervals([outcome.case for outcome in outcomes], values), {}
    for name, curve in curves(figures.ones).items():
        rates = STEPS * LIMITS[name]
        band = [
            (round(rate, 4), round(ends[0], 3), round(ends[1], 3))
            for step, rate in enumerate(rates.tolist())
            if (ends := spread.get(f"{name} {step}"))
        ]
        interval = [round(end, 3) for end in spread.get(name, [])]
        traces[name] = Trace(_points(curve, rates, default), band, round(curve.area, 3), interval)
    return traces


def _reachable(curve: Curve) -> Curve:
    """From accepting nothing, and without the places inside a tie, at which no threshold can stop."""
    last = np.diff(curve.threshold, append=-1) != 0
    return Curve(np.append(1, curve.threshold[last]), np.append(0, curve.false[last]), np.append(0, curve.true[last]))


def _last_within(curve: Curve, rates: np.ndarray) -> np.ndarray:
    return np.searchsorted(curve.false, rates + 1e-9, "right") - 1


def _points(curve: Curve, rates: np.ndarray, default: float) -> list[Point]:
    """The highest thresholds that reach each rate's sensitivity and each tenth of the best; and the default."""
    wanted = np.append(curve.true[_last_within(curve, rates)], np.arange(10) / 10 * curve.true[-1])
    best = np.searchsorted(curve.true, wanted)
    places = {float(curve.threshold[at]): at for at in best} | {default: (curve.threshold >= default).sum() - 1}
    return [
        Point(threshold, round(float(curve.false[at]), 4), round(float(curve.true[at]), 4))
        for threshold, at in sorted(places.items(), reverse=True)
    ]
