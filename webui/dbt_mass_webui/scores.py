"""What the Evaluate tab shows: the shipped model's measured curves, or those of a visitor's data."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from dbt_mass.cohort.case import Case
from dbt_mass.errors import InputError
from dbt_mass.evaluation.operating_points import ALL_SITES, Line, lines, missed
from dbt_mass.evaluation.outcomes import Outcome, judge_cases, site_of
from dbt_mass.models.model import Model
from dbt_mass.parallel import CORES, Progress
from dbt_mass_webui.uploads import Upload

SHIPPED_CURVES = Path(__file__).parent / "shipped_curves.json"  # written by scripts/page_curves.py
OUTCOME_BYTES = 16_000


@dataclass(frozen=True)
class Scores:
    """`outcomes` and `models` are by model version, and are empty for the shipped curves, whose scans are not here."""

    title: str
    lines: Sequence[Line]
    outcomes: Mapping[str, Sequence[Outcome]] = field(default_factory=dict)
    models: Mapping[str, Model] = field(default_factory=dict)
    upload: Upload | None = None
    is_locked: bool = False

    def locked(self) -> Scores:
        """The curves alone. Test cases choose no threshold, and no reader may learn what a model says of one."""
        return Scores(self.title, self.lines, is_locked=True)

    @property
    def nbytes(self) -> int:
        return OUTCOME_BYTES * sum(map(len, self.outcomes.values()))

    def values(self, facet: str) -> list[str]:
        """The models, sites or voting schemes that have a line."""
        return list(dict.fromkeys(getattr(line, facet) for line in self.lines))

    def misses(self, line: Line, threshold: float) -> list[tuple[int, Outcome, int]]:
        """Each scan with a missed mass: its place among the outcomes, and how many it has."""
        return [
            (index, outcome, count)
            for index, outcome in enumerate(self.outcomes.get(line.model, ()))
            if line.site in (ALL_SITES, site_of(outcome)) and (count := missed(outcome, line.voting, threshold))
        ]


@functools.cache
def shipped() -> Scores:
    return Scores("", msgspec.json.decode(SHIPPED_CURVES.read_bytes(), type=list[Line]))


def score(
    title: str,
    cases: Sequence[Case],
    models: Sequence[Model],
    region_model: Model,
    progress: Callable[[str, str], Progress],
    upload: Upload | None = None,
) -> Scores:
    cases = [case for case in cases if case.has_mass_labels]
    outcomes: dict[str, list[Outcome]] = {}
    found: list[Line] = []
    for model in models:
        own = outcomes[model.card.version] = []
        for start in range(0, len(cases), 4 * CORES):
            progress(f"Scoring {model.card.version}", "scans")(start, len(cases))
            own += judge_cases(cases[start : start + 4 * CORES], model, region_model)
        found += lines(own, model.card, progress("Finding the intervals", "curves"))
    if not any(line.masses for line in found):
        raise InputError("no scan here has a marked mass, so there is no curve to draw")
    return Scores(title, found, outcomes, {model.card.version: model for model in models}, upload)
