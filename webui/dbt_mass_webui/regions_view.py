"""U-Net beside DeepLab v3+: their regions, where they differ, and how each compares with the visitor's mask."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.evaluation.region_outcome import compare_regions
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import Regions
from dbt_mass.models.model import load_model
from dbt_mass.preprocess.framing import frame
from dbt_mass.segmentation.regions import find_regions
from dbt_mass_webui import view
from dbt_mass_webui.uploads import Upload
from dbt_mass_webui.view import DRAWN, MARKS_SIDE, REGION_LAYER, WRONG, Layer, Outline, Style, View

NETWORKS = {"unet": "U-Net", "deeplab": "DeepLab v3+"}
DIFFERENCE_LAYER, MASK_LAYER = Layer("Difference", WRONG), Layer("Your mask", DRAWN)
COMPARED_SIDE = 512


@dataclass(frozen=True)
class Answer:
    """One network's. `figures` compare it with the visitor's mask."""

    regions: Regions
    seconds: float
    figures: Mapping[str, float] = field(default_factory=dict)


class RegionsView(View):
    slot = "regions"
    layers: tuple[Layer, ...] = (REGION_LAYER, DIFFERENCE_LAYER)
    wash_layer = DIFFERENCE_LAYER.name
    panes = (*NETWORKS.values(), "Where they differ")

    def __init__(self, scan: Scan, upload: Upload | None) -> None:
        super().__init__(scan, upload)
        framing, self.answers = frame(scan), {}
        for name, title in NETWORKS.items():
            model, started = load_model(name, "regions"), time.perf_counter()
            self.answers[title] = Answer(find_regions(framing, model), time.perf_counter() - started)
        disputed, body = np.sum([self._disputed_and_body(z) for z in range(scan.depth)], axis=0).tolist()
        self.disputed_share = disputed / max(body, 1)
        self.mask: Scan | None = None

    def compare_with(self, mask: Scan) -> None:
        figures = {title: compare_regions(answer.regions.labels, mask) for title, answer in self.answers.items()}
        if not all(figures.values()):
            raise InputError("the mask is empty")
        self.answers = {title: replace(answer, figures=figures[title]) for title, answer in self.answers.items()}
        self.mask = mask
        self.layers = (*RegionsView.layers, MASK_LAYER)
        self.revision += 1

    def outlines(self, z: int) -> Iterator[Outline]:
        if self.mask:
            yield from (outline._replace(key="mask") for outline in view.region_outlines("", self.mask, z))
        for title, answer in self.answers.items():
            yield from view.region_outlines(title, answer.regions.labels, z)

    def styles(self) -> dict[str, Style]:
        styles = {"mask": Style(DRAWN, MASK_LAYER.name, dashed=True, panes=(0, 1))}
        for pane, title in enumerate(self.answers):
            styles |= view.region_styles(title, pane, width=1.5)
        return styles

    def wash(self, z: int) -> np.ndarray:
        first, second = self._labels(z, MARKS_SIDE)
        return (first != second)[..., None] * np.array([*WRONG, 230], np.uint8)

    def _labels(self, z: int, side: int) -> list[np.ndarray]:
        return [answer.regions.labels.slice(z, side) for answer in self.answers.values()]

    def _disputed_and_body(self, z: int) -> tuple[int, int]:
        first, second = self._labels(z, COMPARED_SIDE)
        return int(np.count_nonzero(first != second)), int(np.count_nonzero(first | second))
