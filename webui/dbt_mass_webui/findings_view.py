"""A scan with its findings, under the visitor's scheme and threshold, and with the masses that they clicked."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from dbt_mass.formats.overlay import MASS
from dbt_mass.imaging.finding import Finding, Shape
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass.segmentation.clicks import Clicker, Voxel
from dbt_mass.segmentation.masses import HeatMap
from dbt_mass.segmentation.measure import measure, outline
from dbt_mass_webui import downloads, view
from dbt_mass_webui.uploads import Upload
from dbt_mass_webui.view import DRAWN, REGION_LAYER, WEAK, WRONG, Layer, Outline, Style, View

WEAK_LAYER = Layer("Weaker", WEAK, on=False)
HEAT_LAYER = Layer("Heat map", WRONG, on=False)
HEAT_OPACITY = 115  # of 255


class FindingsView(View):
    slot = "segment"
    layers = (Layer("Masses", MASS), WEAK_LAYER, REGION_LAYER, HEAT_LAYER)
    wash_layer = HEAT_LAYER.name
    tools = ("click", "steps")

    def __init__(self, result: Segmentation, heat: HeatMap, upload: Upload | None = None) -> None:
        super().__init__(result.scan, upload)
        # The copy lets go of the grey levels, which share one array with the probabilities.
        self.result, self.heat = result, replace(heat, probability=heat.probability.copy(), brightness=None)
        # A finding's rank changes with the scheme, so the browser knows it by its first one.
        self._keys = {finding.shape: str(index) for index, finding in enumerate(result.findings)}
        self._clicked: list[tuple[Finding, ...]] = [()]  # after each click, so that it can be undone
        self.chosen = "0"

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.heat.probability.nbytes + self.heat.inputs.framing.middle.nbytes

    @property
    def clicked(self) -> tuple[Finding, ...]:
        return self._clicked[-1]

    @property
    def can_undo(self) -> bool:
        return len(self._clicked) > 1

    def is_accepted_by(self, finding: Finding, scheme: str) -> bool:
        """At the visitor's threshold for their scheme, and at the model's own for the others."""
        alone = replace(self.result, findings=(finding,))
        return finding.accepted if scheme == alone.voting else bool(alone.decided(scheme).accepted)

    def numbered(self) -> dict[str, tuple[int, Finding]]:
        """By key: the accepted findings, the clicked ones (which have no votes) and then the rest."""
        result = self.result
        ordered = (*result.accepted, *self.clicked, *result.findings[len(result.accepted) :])
        return {self._key(finding): (number, finding) for number, finding in enumerate(ordered, 1)}

    def choose(self, key: str, move: bool = True) -> None:
        if key in (numbered := self.numbered()):
            self.chosen, finding = key, numbered[key][1]
            if move:
                self.look_at(finding.best_slice, finding.box)

    def click(self, add: list[Voxel], remove: list[Voxel]) -> bool:
        """Outlines a missed mass, or corrects one that was clicked. False if nothing changed."""
        before = {finding.shape: finding for finding in self.clicked}
        shapes = Clicker(self.scan).apply(before, add, remove)
        if shapes == list(before):
            return False
        after = tuple(before.get(shape) or self._measured(shape, (add or remove)[0][2]) for shape in shapes)
        self._clicked = [*self._clicked[-view.MOST_UNDONE :], after]
        self.chosen = next((self._key(new) for new in self.clicked if new.shape not in before), self.chosen)
        self.revision += 1
        return True

    def undo(self) -> None:
        if self.can_undo:
            self._clicked.pop()
            self.revision += 1

    def outlines(self, z: int) -> Iterator[Outline]:
        yield from view.region_outlines("model", self.result.regions.labels, z)
        for key, (_, finding) in self.numbered().items():
            yield view.shape_outline(key, finding.shape, z)

    def styles(self) -> dict[str, Style]:
        styles = view.region_styles("model")
        for key, (number, finding) in self.numbered().items():
            chosen = key == self.chosen
            colour = WEAK if not finding.accepted else MASS if finding.votes else DRAWN
            layer = "Masses" if finding.accepted or chosen else WEAK_LAYER.name
            style = view.mass_style(finding.shape, str(number), chosen, colour, layer)
            styles[key] = replace(style, slices=(finding.best_slice, finding.best_slice))
        return styles

    def wash(self, z: int) -> np.ndarray:
        probability = view.shrunk(self.heat.slice(z), view.MARKS_SIDE // 2).clip(0, 1)
        colours = cv2.applyColorMap((probability * 255).astype(np.uint8), cv2.COLORMAP_AUTUMN)[..., ::-1]
        return np.dstack([colours, (np.sqrt(probability) * HEAT_OPACITY).astype(np.uint8)])

    def download(self, kind: str) -> tuple[str, bytes] | None:
        findings = tuple(finding for _, finding in self.numbered().values())
        return downloads.file(kind, replace(self.result, findings=findings))

    def _key(self, finding: Finding) -> str:
        return self._keys[finding.shape] if finding.votes else f"clicked {self.clicked.index(finding)}"

    def _measured(self, shape: Shape, z: int) -> Finding:
        if z not in shape.box.slices or not shape.on(z).any():
            z = max(shape.box.slices, key=lambda other: np.count_nonzero(shape.on(other)))
        corners = tuple((x, y) for x, y in outline(shape, z).tolist())
        return Finding(shape, z, corners, measure(shape, z, self.scan), peak=0.0, votes={}, accepted=True)
