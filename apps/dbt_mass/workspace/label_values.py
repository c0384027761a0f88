"""What a label says. Masses and regions are separate, so that correcting one says nothing about the other."""

from dataclasses import replace
from typing import Literal, Self

import msgspec
import numpy as np
from isal import isal_zlib

from dbt_mass.cohort.case import Mark
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.finding import Shape, drawn
from dbt_mass.imaging.scan import Scan
from dbt_mass.parallel import in_parallel
from dbt_mass.segmentation.shapes import shapes_in

Kind = Literal["mass", "regions"]
MASS, UNSURE = 1, 2


class MassLabel(msgspec.Struct, frozen=True, tag="mass"):
    """With nothing in it, a confirmed negative.

    `boxes` are a data set's own, and `mass_only` is false if its outlines take in other findings too.
    """

    masses: tuple[Shape, ...] = ()
    unsure: tuple[Shape, ...] = ()
    boxes: tuple[Mark, ...] | None = None
    mass_only: bool = True

    @classmethod
    def of(cls, values: Scan) -> Self:
        """From a map with `MASS` and `UNSURE` in it."""
        masses, unsure = (shapes_in(_where(values, value)) for value in (MASS, UNSURE))
        return cls(tuple(masses), tuple(unsure))

    @property
    def is_empty(self) -> bool:
        return not (self.masses or self.unsure or self.boxes)

    @property
    def marks(self) -> tuple[Mark, ...]:
        """A box for each mass, however many separate slices outline it, and a box that is no mass for each doubt."""
        if self.boxes is not None:
            return self.boxes
        boxes: list[Box] = []
        for shape in self.masses:
            same = [box for box in boxes if box.holds(*shape.box.centre) and shape.box.holds(*box.centre)]
            boxes = [*(box for box in boxes if box not in same), Box.enclosing([*same, shape.box])]
        return (*(Mark(box, True, True) for box in boxes), *(Mark(shape.box, False, True) for shape in self.unsure))

    @property
    def _loose(self) -> list[Mark]:
        centres = [shape.box.centre for shape in (*self.masses, *self.unsure)]
        return [mark for mark in self.boxes or () if not any(mark.box.holds(*centre) for centre in centres)]

    def after(self, before: MassLabel) -> MassLabel:
        """A box that was shown as unsure and has come back so is a box again, unless it now holds an outline."""
        kept, unsure = [], list(self.unsure)
        for mark in before._loose:
            box = mark.box
            same = [
                s
                for s in unsure
                if box.holds(*s.box.centre) and s.box.width * s.box.height >= 0.8 * box.width * box.height
            ]
            unsure = [shape for shape in unsure if shape not in same]
            if same and not any(box.holds(*shape.box.centre) for shape in self.masses):
                kept.append(mark)
        label = msgspec.structs.replace(self, unsure=tuple(unsure))
        return msgspec.structs.replace(label, boxes=(*label.marks, *kept)) if kept else label

    def values(self, scan: Scan) -> Scan:
        """A map of `MASS` and `UNSURE` on the scan's grid. A box that nobody has outlined shows as unsure."""
        masses, unsure = drawn(self.masses, scan), drawn(self.unsure, scan)
        loose = [mark.box for mark in self._loose]

        def draw(z: int, _halvings: int) -> np.ndarray:
            plane = masses.slice(z)
            for box in (*(shape.box for shape in self.unsure), *loose):
                if z in box.slices:
                    doubt = True if box in loose else unsure.slice(z)[box.plane] > 0
                    plane[box.plane][(plane[box.plane] == 0) & doubt] = UNSURE
            return plane

        return replace(scan, decode=draw)


class RegionLabel(msgspec.Struct, frozen=True, tag="regions"):
    """Each slice's labels, compressed."""

    slices: tuple[bytes, ...]

    @classmethod
    def of(cls, values: Scan) -> Self:
        """From a map of background, breast and pectoral muscle."""

        def packed(z: int) -> bytes:
            return isal_zlib.compress(np.ascontiguousarray(values.slice(z), np.uint8).data.cast("B"), 1)

        return cls(tuple(in_parallel(packed, range(values.depth))))

    def values(self, scan: Scan) -> Scan:
        def draw(z: int, _halvings: int) -> np.ndarray:
            return np.frombuffer(isal_zlib.decompress(self.slices[z]), np.uint8).reshape(scan.shape[1:])

        return replace(scan, decode=draw)


Label = MassLabel | RegionLabel


def kind_of(label: Label) -> Kind:
    return "mass" if isinstance(label, MassLabel) else "regions"


def pack(value: msgspec.Struct) -> bytes:
    return isal_zlib.compress(msgspec.msgpack.encode(value), 1)


def unpack(content: bytes) -> Label:
    label: Label = msgspec.msgpack.decode(isal_zlib.decompress(content), type=Label)
    return label


def _where(values: Scan, value: int) -> Scan:
    return replace(values, decode=lambda z, _: values.slice(z) == value)
