"""A scan in which the model missed a mass."""

from collections.abc import Iterator, Sequence

from dbt_mass.cohort.case import Case, Mark
from dbt_mass.evaluation.matching import match
from dbt_mass.evaluation.truth import read_truth
from dbt_mass.formats.overlay import MASS
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass_webui import view
from dbt_mass_webui.uploads import Upload
from dbt_mass_webui.view import DRAWN, WEAK, WRONG, Layer, Outline, Style, View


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
