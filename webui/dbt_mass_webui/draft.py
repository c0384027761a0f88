"""A label while it is being edited. Every change is made on the scan's own grid, and touches nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import cv2
import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.finding import Shape
from dbt_mass.imaging.scan import Scan
from dbt_mass.segmentation.shapes import intersection, union
from dbt_mass.workspace.desk import Outline
from dbt_mass.workspace.label_values import MassLabel

Answer = Literal["mass", "unsure", "rejected"]
ANSWERS: tuple[Answer, ...] = ("mass", "unsure", "rejected")


@dataclass(frozen=True)
class Item:
    """`score` is the model's, if it proposed this one."""

    shape: Shape
    answer: Answer = "mass"
    score: float | None = None

    @property
    def key(self) -> str:
        """Not its place in the list, which a stroke or click that is still on its way may change."""
        return str(hash(self.shape))


@dataclass(frozen=True)
class Draft:
    items: tuple[Item, ...]

    @classmethod
    def of_label(cls, label: MassLabel, scan: Scan) -> Self:
        """A data set's box that nobody has outlined shows as unsure, as it does in Slicer."""
        unsure = MassLabel.of(label.values(scan)).unsure if label.boxes else label.unsure
        return cls((*map(Item, label.masses), *(Item(shape, "unsure") for shape in unsure)))

    @classmethod
    def of(cls, outline: Outline, scan: Scan) -> Self:
        if outline.result is None:
            assert isinstance(outline.label, MassLabel)
            return cls.of_label(outline.label, scan)
        return cls(tuple(Item(f.shape, "mass" if f.accepted else "rejected", f.score) for f in outline.result.findings))

    def label(self) -> MassLabel:
        return MassLabel(self._shapes("mass"), self._shapes("unsure"))

    def index_of(self, key: str) -> int:
        for index, item in enumerate(self.items):
            if item.key == key:
                return index
        raise InputError("that outline has just changed; choose it again")

    def without_proposals(self) -> Draft:
        return Draft(tuple(item for item in self.items if item.score is None))

    def answered(self, index: int, answer: Answer) -> Draft:
        return Draft(tuple(replace(item, answer=answer) if at == index else item for at, item in enumerate(self.items)))

    def clicked(self, redraw: Callable[[Sequence[Shape]], list[Shape]]) -> Draft:
        """`redraw` takes the masses, and gives them as they are after the click."""
        before = self._shapes("mass")
        after = redraw(before)
        return self._replaced([shape for shape in before if shape not in after], [s for s in after if s not in before])

    def painted(self, stroke: Shape) -> Draft:
        """A stroke joins the masses that it touches, on its slice or the next. Otherwise it starts one."""
        nearby = [replace(stroke, box=stroke.box.moved(0, 0, step)) for step in (-1, 0, 1)]
        touched = [mass for mass in self._shapes("mass") if any(_overlap(mass, near) for near in nearby)]
        return self._replaced(touched, [union([*touched, stroke])])

    def erased(self, stroke: Shape) -> Draft:
        kept = (
            (item, item.shape if item.answer == "rejected" else _without(item.shape, stroke)) for item in self.items
        )
        return Draft(tuple(replace(item, shape=shape) for item, shape in kept if shape))

    def _shapes(self, answer: Answer) -> tuple[Shape, ...]:
        return tuple(item.shape for item in self.items if item.answer == answer)

    def _replaced(self, old: Sequence[Shape], new: Sequence[Shape]) -> Draft:
        """The new masses take the old ones' places in the list, and further ones go before the rejected."""
        items, waiting = [], list(new)
        for item in self.items:
            if item.answer != "mass" or item.shape not in old:
                items.append(item)
            elif waiting:
                items.append(replace(item, shape=waiting.pop(0)))
        end = max((at + 1 for at, item in enumerate(items) if item.answer != "rejected"), default=0)
        return Draft((*items[:end], *map(Item, waiting), *items[end:]))


def stroke_shape(points: Sequence[float], radius: float, z: int, scan: Scan) -> Shape | None:
    """The pixels under a round brush that passed through x, y, x, y and so on."""
    path = np.floor(np.reshape(points, (-1, 2))).astype(np.int32)
    plane = np.zeros(scan.shape[1:], np.uint8)
    cv2.polylines(plane, [np.vstack([path[:1], path])], False, (1,), max(round(2 * radius), 1))
    return Shape.of(plane.view(bool)[None], z=z) if plane.any() and 0 <= z < scan.depth else None


def _overlap(shape: Shape, stroke: Shape) -> Shape | None:
    box, z = shape.box, stroke.box.z
    if z not in box.slices or not shape.on(z).any():
        return None
    return intersection(Shape.of(shape.on(z)[None], box.x, box.y, z), stroke)


def _without(shape: Shape, stroke: Shape) -> Shape | None:
    if (both := _overlap(shape, stroke)) is None:
        return shape
    box = shape.box
    voxels = np.stack([shape.on(z) for z in box.slices])
    voxels[both.box.moved(-box.x, -box.y, -box.z).index] &= ~both.on(both.box.z)
    return Shape.of(voxels, box.x, box.y, box.z) if voxels.any() else None
