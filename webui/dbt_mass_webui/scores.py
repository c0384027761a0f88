"""What the Evaluate tab shows: the shipped model's measured curves, or those of a visitor's data."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from dbt_mass.cohort.case import Case, Mark
from dbt_mass.errors import InputError
from dbt_mass.evaluation.matching import match
from dbt_mass.evaluation.operating_points import ALL_SITES, Line, lines, missed, site_of
from dbt_mass.evaluation.outcomes import Outcome, judge_cases
from dbt_mass.evaluation.truth import read_truth
from dbt_mass.formats.overlay import MASS
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass.models.model import Model
from dbt_mass.parallel import CORES
from dbt_mass.segmentation.masses import Progress
from dbt_mass_webui import view
from dbt_mass_webui.uploads import Upload
from dbt_mass_webui.view import DRAWN, WEAK, WRONG, Layer, Outline, Style, View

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


class MissView(View):
    """A scan with the reader's boxes, missed and found, and the model's findings."""

    slot = "miss"
    layers = (Layer("Missed", WRONG), Layer("Found", DRAWN), Layer("Model", MASS), Layer("Under threshold", WEAK))

    def __init__(self, case: Case, result: Segmentation, upload: Upload | None) -> None:
        super().__init__(result.scan, upload)
        self._marks: Sequence[Mark] = [mark for mark in read_truth(case, result.scan).marks or () if mark.is_mass]
        matches = match(result.findings, self._marks)
        self._found = [mass for finding, mass in matches if mass and finding.accepted]
        self._findings = [*result.accepted, *(finding for finding, mass in matches if mass and not finding.accepted)]
        if first := next((mark for mark in self._marks if mark not in self._found), None):
            self.look_at(first.box.middle_slice(result.scan.depth))

    def outlines(self, z: int) -> Iterator[Outline]:
        for index, box in enumerate(mark.box for mark in self._marks):
            left, top, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
            if z in box.slices:
                yield Outline(f"mark {index}", [[left, top, right, top, right, bottom, left, bottom]])
        for index, finding in enumerate(self._findings):
            yield view.shape_outline(f"finding {index}", finding.shape, z)

    def styles(self) -> dict[str, Style]:
        missing, found, accepted, weak = self.layers
        styles = {}
        for index, mark in enumerate(self._marks):
            layer = found if mark in self._found else missing
            styles[f"mark {index}"] = Style(layer.colour, layer.name, layer.name, slices=view.span(mark.box))
        for index, finding in enumerate(self._findings):
            layer = accepted if finding.accepted else weak
            label = f"{finding.score:.3f}"
            styles[f"finding {index}"] = view.mass_style(finding.shape, label, False, layer.colour, layer.name)
        return styles
