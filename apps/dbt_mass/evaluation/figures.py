"""Every figure, from the cases' outcomes. One that the data cannot give is left out."""

from collections.abc import Mapping, Sequence

import numpy as np

from dbt_mass.evaluation.curves import Curve, Ranking, roc
from dbt_mass.evaluation.outcomes import BIN_EDGES, Outcome
from dbt_mass.evaluation.overlap import Confusion

FALSE_POSITIVE_RATES = (0.25, 0.5, 1, 2)
DBTEX_RATES = (1, 2, 3, 4)
PIXEL_RATES = ("accuracy", "balanced_accuracy", "sensitivity", "specificity")
COUNTS = ("images", "masses")


class Figures:
    """Lays the outcomes out in arrays once, so that a thousand bootstrap samples are cheap."""

    def __init__(self, outcomes: Sequence[Outcome], voting: str) -> None:
        self.ones = np.ones(len(outcomes))
        schemes = [outcome.schemes.get(voting) for outcome in outcomes]
        self._counted = np.array([outcome.masses is not None for outcome in outcomes])
        self._masses = np.array([outcome.masses or 0 for outcome in outcomes])
        self._volumes = self._counted & [outcome.is_volume for outcome in outcomes]
        self.findings = Ranking.of([scheme.findings if scheme else () for scheme in schemes])
        self._dbtex = Ranking.of([scheme.dbtex if scheme else () for scheme in schemes])
        self._scans = Ranking.of(
            [[(o.schemes[voting].scan_score, not o.is_normal)] if o.masses or o.is_normal else [] for o in outcomes]
        )
        self._pixels = np.array([(scheme and scheme.pixels) or Confusion() for scheme in schemes], float)
        empty = np.zeros((2, len(BIN_EDGES)))
        self._histograms = np.array([(empty if o.histogram is None else o.histogram).ravel() for o in outcomes])
        self._crops = np.array(
            [(sum((votes[voting] > 0.5) == is_mass for is_mass, votes in o.crops), len(o.crops)) for o in outcomes]
        )
        rows = [case_figures(outcome, voting) for outcome in outcomes]
        self._names = list(dict.fromkeys(name for row in rows for name in row))
        self._by_case = np.array([[row.get(name, 0) for name in self._names] for row in rows], float)
        self._defined = np.array([[name in row for name in self._names] for row in rows], float)

    def values(self, weights: np.ndarray | None = None) -> dict[str, float]:
        """`weights` says how often each case is in the sample."""
        weights = self.ones if weights is None else weights
        totals, counts = weights @ self._by_case, weights @ self._defined
        means = {name: total / count for name, total, count in zip(self._names, totals, counts, strict=True) if count}
        curves = self.curves(weights)
        figures: dict[str, float | None] = {"images": weights.sum()}
        if weights @ self._counted:
            figures["masses"] = weights @ self._masses
        if froc := curves.get("froc"):
            figures["default_sensitivity"] = totals[self._names.index("masses_found")] / (weights @ self._masses)
            figures |= {f"sensitivity_at_{rate}": froc.true_at(rate) for rate in FALSE_POSITIVE_RATES}
        means.pop("masses_found", None)
        figures |= means
        if dbtex := curves.get("dbtex_froc"):
            at_rates = {f"dbtex_sensitivity_at_{rate}": dbtex.true_at(rate) for rate in DBTEX_RATES}
            figures |= {"dbtex_score": sum(at_rates.values()) / len(at_rates), **at_rates}
        pixels = Confusion(*(weights @ self._pixels))
        if pixels.real:
            figures |= {f"pixel_{rate}": getattr(pixels, rate) for rate in PIXEL_RATES}
        figures |= {name.replace("roc", "auc"): curve.area for name, curve in curves.items() if name.endswith("_roc")}
        right, crops = weights @ self._crops
        figures["crop_accuracy"] = right / crops if crops else None
        return {
            name: round(value) if name in COUNTS else float(value)
            for name, value in figures.items()
            if value is not None
        }

    def histogram(self, weights: np.ndarray | None = None) -> np.ndarray:
        summed: np.ndarray = (self.ones if weights is None else weights) @ self._histograms
        return summed.reshape(2, -1)

    def curves(self, weights: np.ndarray | None = None) -> dict[str, Curve]:
        weights = self.ones if weights is None else weights
        masses, in_volumes = weights @ self._masses, weights @ (self._masses * self._volumes)
        curves = {
            "froc": self.findings.froc(weights, masses, weights @ self._counted) if masses else None,
            "dbtex_froc": self._dbtex.froc(weights, in_volumes, weights @ self._volumes) if in_volumes else None,
            "pixel_roc": pixel_roc(self.histogram(weights)),
            "finding_roc": self.findings.roc(weights),
            "scan_roc": self._scans.roc(weights),
        }
        return {name: curve for name, curve in curves.items() if curve}


def pixel_roc(histogram: np.ndarray) -> Curve | None:
    other, mass = histogram[:, ::-1]
    return roc(BIN_EDGES[::-1], other, mass)


def case_figures(outcome: Outcome, voting: str) -> Mapping[str, float]:
    """One case's own figures. Over many cases, each is averaged where it is defined."""
    figures: dict[str, float] = {}
    if scheme := outcome.schemes.get(voting):
        if outcome.masses is not None:
            accepted = [hit for score, hit in scheme.findings if score >= scheme.threshold]
            figures |= {"masses_found": sum(accepted), "default_false_positives": len(accepted) - sum(accepted)}
            if outcome.is_normal:
                figures["normal_false_positives"] = len(accepted)
        if scheme.pixels and scheme.pixels.dice is not None:
            figures["mass_dice"] = scheme.pixels.dice
    return figures | dict(outcome.regions)
