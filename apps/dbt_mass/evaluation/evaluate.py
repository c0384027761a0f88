"""Scores a model on a data set, and writes the figures, their tables and the report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.case import Case
from dbt_mass.cohort.spread import Cluster
from dbt_mass.errors import InputError
from dbt_mass.evaluation.figures import Figures, case_figures
from dbt_mass.evaluation.metrics import difference, metrics
from dbt_mass.evaluation.outcomes import Judge, Outcome
from dbt_mass.evaluation.report import OTHER_MODEL, evaluation_report
from dbt_mass.evaluation.scorer import Scorer
from dbt_mass.formats.atomic import write_bytes
from dbt_mass.formats.spreadsheet import write_csv
from dbt_mass.imaging.scan import Spacing
from dbt_mass.models.model import Model


@dataclass(frozen=True)
class Contender:
    """A mass model and a region model, with the settings under which they are scored."""

    model: Model
    region_model: Model
    voting: str
    threshold: float | None = None

    def describe(self) -> dict[str, Any]:
        threshold = self.model.card.thresholds[self.voting] if self.threshold is None else self.threshold
        return {
            "model": self.model.card.version,
            "region_model": self.region_model.card.version,
            "settings": {"voting": self.voting, "threshold": threshold},
        }

    def judge(self, spacing: Spacing | None, pictures: bool) -> Judge:
        return Judge(self.model, self.region_model, self.voting, self.threshold, spacing, pictures)


def evaluate(
    cases: Sequence[Case],
    ours: Contender,
    out: Path,
    other: Contender | None = None,
    spacing: Spacing | None = None,
    cluster: Cluster | None = None,
    redo: bool = False,
) -> dict[str, Any]:
    """Writes `metrics.json`, `curves.csv`, `scans.csv` and `report.html`, and returns the first one's content.

    Call it again to resume: unless `redo`, it scores only the cases that are new or changed.
    """
    with Scorer(cases, out, cluster, redo) as scorer:
        identities = scorer.identities()
        for contender in filter(None, (ours, other)):
            refuse_seen(contender.model, [case for case in cases if case.has_mass_labels], identities)
            refuse_seen(contender.region_model, [case for case in cases if case.regions], identities)
        outcomes = scorer.outcomes(ours.judge(spacing, pictures=True))
        theirs = scorer.outcomes(other.judge(spacing, pictures=False)) if other else []
    content = metrics(outcomes, ours.voting) | ours.describe()
    curves = {scheme: Figures(outcomes, scheme).curves() for scheme in VOTING_SCHEMES}
    if other:
        content["comparison"] = other.describe() | difference(outcomes, ours.voting, theirs, other.voting)
        curves[OTHER_MODEL] = Figures(theirs, other.voting).curves()
    points = (
        {"curve": name, "voting": label, "threshold": threshold, "false_positives": false, "sensitivity": true}
        for label, named in curves.items()
        for name, curve in named.items()
        for threshold, false, true in zip(curve.threshold, curve.false, curve.true, strict=True)
    )
    write_csv(out / "curves.csv", points, ("curve", "voting", "threshold", "false_positives", "sensitivity"))
    write_csv(out / "scans.csv", [_case_row(outcome, ours.voting) for outcome in outcomes])
    write_bytes(out / "report.html", evaluation_report(content, curves, outcomes).encode())
    write_bytes(out / "metrics.json", json.dumps(content, indent=2, allow_nan=False).encode())
    return content


def rows_to_score(dataset: Sequence[Case]) -> list[Case]:
    """One data set's test rows, or all of them if it has no split. Unread scans never score."""
    has_split = any(case.split for case in dataset)
    rows = [case for case in dataset if case.was_read and (case.split == "test" or not has_split)]
    if not any(case.has_mass_labels or case.regions for case in rows):
        raise InputError(f"nothing to score: no {'test ' * has_split}row has been read and has boxes or a mask")
    return rows


def refuse_seen(model: Model, cases: Sequence[Case], identities: Mapping[Case, Sequence[str]] | None = None) -> None:
    """`identities` saves reading the cases' files, where they are already known."""
    knows = model.card.patients.knows
    if seen := [case for case in cases if knows(identities[case] if identities else case.identities)]:
        raise InputError(
            f"{model.card.version}, or a model that it started from, was trained or tuned on the patients of "
            f"{len(seen)} of these scans (such as {seen[0].image.name}), so its figures would be inflated"
        )


def _case_row(outcome: Outcome, voting: str) -> dict[str, object]:
    case, scheme = outcome.case, outcome.schemes.get(voting)
    return {
        "image": str(case.image),
        "site": case.site,
        "score": scheme.scan_score if scheme else None,
        "masses": outcome.masses,
        **case_figures(outcome, voting),
    }
