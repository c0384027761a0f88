"""A workspace's case in the viewer, with the reader's draft and, for comparison, an earlier version."""

from collections.abc import Iterator
from dataclasses import dataclass

from dbt_mass.formats.overlay import MASS, MUSCLE, SKIN
from dbt_mass.imaging.finding import Size
from dbt_mass.segmentation.measure import measure
from dbt_mass.segmentation.shapes import deepest
from dbt_mass.workspace.desk import Outline as Start
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.open_cases import OpenCase
from dbt_mass_webui import view
from dbt_mass_webui.draft import Draft, Item
from dbt_mass_webui.view import WEAK, Layer, Outline, Style, View

LAYERS = {"mass": Layer("Masses", MASS), "unsure": Layer("Unsure", MUSCLE), "rejected": Layer("Rejected", WEAK, False)}
EARLIER_LAYER = Layer("Earlier", SKIN)


@dataclass(frozen=True)
class Earlier:
    version: int
    draft: Draft


class LabelView(View):
    slot = "label"
    tools = ("click", "paint", "erase")

    def __init__(self, case: OpenCase, start: Start) -> None:
        super().__init__(case.scan)
        self.stored, self.chosen = case.stored, 0
        self.earlier: Earlier | None = None
        self.layers = tuple(LAYERS.values())
        self.begin(start, Draft.of(start, case.scan))
        self.look_at_first()

    def begin(self, start: Start, draft: Draft, is_saved: bool = False) -> None:
        self.start, self._as_begun, self.history, self._is_saved = start, draft, [draft], is_saved

    def look_at_first(self) -> None:
        if self.draft.items:
            self.look_at(self.slice_of(self.draft.items[0]))

    @property
    def draft(self) -> Draft:
        return self.history[-1]

    @property
    def is_changed(self) -> bool:
        return self.draft.label() != self._as_begun.label()

    @property
    def is_submitted(self) -> bool:
        """From this view. A label that is opened again can be confirmed as it is, which is how a review ends."""
        return self._is_saved and not self.is_changed

    def label(self) -> MassLabel:
        """An unchanged one keeps what a draft cannot show, such as a data set's boxes."""
        return (
            self.start.label if isinstance(self.start.label, MassLabel) and not self.is_changed else self.draft.label()
        )

    def change(self, draft: Draft) -> None:
        if draft != self.draft:
            self.chosen = next((at for at, item in enumerate(draft.items) if item not in self.draft.items), -1)
            self.history = [*self.history[-view.MOST_UNDONE :], draft]
        self.revision += 1  # Even so, for the browser to drop its own copy of the stroke.

    def undo(self) -> None:
        self.history = self.history[:-1] or self.history
        self.revision += 1

    def compare_with(self, earlier: Earlier | None) -> None:
        self.earlier, self.layers = earlier, (*LAYERS.values(), *[EARLIER_LAYER] * bool(earlier))
        self.revision += 1

    def slice_of(self, item: Item) -> int:
        findings = self.start.result.findings if self.start.result else ()
        best = next((finding.best_slice for finding in findings if finding.shape == item.shape), None)
        return deepest(item.shape)[2] if best is None else best

    def size_of(self, item: Item) -> Size:
        return measure(item.shape, self.slice_of(item), self.scan)

    def outlines(self, z: int) -> Iterator[Outline]:
        for item in self.earlier.draft.items if self.earlier else ():
            yield view.shape_outline("earlier", item.shape, z)
        for item in self.draft.items:
            yield view.shape_outline(item.key, item.shape, z)

    def styles(self) -> dict[str, Style]:
        styles = {"earlier": Style(EARLIER_LAYER.colour, EARLIER_LAYER.name, width=4)}
        for index, item in enumerate(self.draft.items):
            layer, chosen = LAYERS[item.answer], index == self.chosen
            shown_with = LAYERS["mass"] if chosen and item.answer == "rejected" else layer
            styles[item.key] = view.mass_style(item.shape, str(index + 1), chosen, layer.colour, shown_with.name)
        return styles
