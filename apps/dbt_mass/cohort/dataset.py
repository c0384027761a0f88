"""A data set: a folder with `cases.csv` and, optionally, `boxes.csv`."""

import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from dbt_mass.cohort.table import Row, read_table
from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.reader import read, visible_entries
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan, Spacing

SPLITS = {
    "": "",
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Mark:
    """A reader's box. One that is not a mass (a distortion, say) counts neither for nor against a model."""

    box: Box
    is_mass: bool = True
    has_slice: bool = False


@dataclass(frozen=True)
class Case:
    """One row of `cases.csv`. `marks` is None without a `boxes.csv`, and empty for a scan with no mass."""

    image: Path
    patient: str = ""
    site: str = ""
    split: str = ""
    view: str = ""
    spacing: Spacing | None = None
    mask: Path | None = None
    regions: Path | None = None
    marks: tuple[Mark, ...] | None = None
    was_read: bool = True
    mass_only: bool = True

    @property
    def patient_key(self) -> str:
        """A patient is a hospital plus an id. Empty when the patient is unknown."""
        return f"{self.site}/{self.patient}".casefold() if self.patient else ""

    @functools.cached_property
    def identities(self) -> tuple[str, ...]:
        """What a model's card remembers: the patient, and the file's content in case it returns under another name."""
        content = file_digest(self.image)
        return (content, self.patient_key) if self.patient_key else (content,)

    @property
    def has_mass_labels(self) -> bool:
        return self.was_read and (self.mask is not None or self.marks is not None)

    @property
    def teaches_masses(self) -> bool:
        """False too where the mask also outlines other findings."""
        return self.has_mass_labels and self.mass_only

    def scan(self) -> Scan:
        scan = read(self.image)
        for mark in self.marks or ():
            if scan.is_volume and not mark.has_slice:
                raise InputError("a box on a volume needs its slice, in the column z of boxes.csv")
            if not Box(0, 0, scan.shape[2], scan.shape[1]).holds(*mark.box.centre) or not 0 <= mark.box.z < scan.depth:
                raise InputError("a box in boxes.csv lies outside the image")
        return scan.with_spacing(self.spacing)


def file_digest(path: Path) -> str:
    try:
        if path.is_dir():
            return hashlib.sha256("".join(map(file_digest, visible_entries(path))).encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {one_line(error).lower()}") from error


def is_dataset(folder: Path) -> bool:
    return _table(folder, "cases.csv") is not None


def read_dataset(folder: Path) -> list[Case]:
    cases_table, boxes_table = _table(folder, "cases.csv"), _table(folder, "boxes.csv")
    if cases_table is None:
        raise InputError(f"{folder} is not a data set: it has no cases.csv")
    cases: dict[Path, Case] = {}
    for row in read_table(cases_table, ["image"]):
        case = _case(folder, row)
        if cases.setdefault(case.image, case) is not case:
            raise row.error("this image is listed twice")
    if not cases:
        raise InputError("cases.csv lists no image")
    if len({bool(case.site) for case in cases.values() if case.patient}) > 1:
        raise InputError("cases.csv gives a site for only some patients, so one patient could count as two")
    if boxes_table is None:
        return list(cases.values())
    marks = defaultdict(list)
    for row in read_table(boxes_table, ["image", "x", "y", "width", "height"]):
        image = _path(folder, row, "image")
        if image not in cases:
            # Dropping the box would turn its scan into a normal one.
            raise row.error(f"{row.text('image')!r} is not an image in cases.csv")
        marks[image].append(_mark(row))
    return [replace(case, marks=tuple(marks[image])) for image, case in cases.items()]


def read_datasets(folders: Iterable[Path]) -> dict[Path, list[Case]]:
    """Each data set's cases, by its full path. One that is named twice counts once."""
    return {folder.resolve(): read_dataset(folder) for folder in folders}


def _table(folder: Path, name: str) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.lower() == name), None) if folder.is_dir() else None


def _path(folder: Path, row: Row, column: str) -> Path | None:
    return folder / row.text(column).replace("\\", "/") if row.text(column) else None


def _case(folder: Path, row: Row) -> Case:
    image, split = _path(folder, row, "image"), SPLITS.get(row.text("split").lower())
    if image is None:
        raise row.error("image is empty")
    if split is None:
        raise row.error(f"split must be train, validation or test, not {row.text('split')!r}")
    pixel, thickness = row.number("spacing_mm"), row.number("slice_spacing_mm")
    if thickness is not None and pixel is None:
        raise row.error("slice_spacing_mm needs spacing_mm beside it")
    try:
        spacing = None if pixel is None else Spacing(pixel, pixel, thickness)
    except InputError as error:
        raise row.error(str(error)) from error
    return Case(
        image,
        patient=row.text("patient"),
        site=row.text("site").lower(),
        split=split,
        view=row.text("view").upper(),
        spacing=spacing,
        mask=_path(folder, row, "mask"),
        regions=_path(folder, row, "regions"),
        was_read=row.flag("read", default=True),
        mass_only=row.flag("mass_only", default=True),
    )


def _mark(row: Row) -> Mark:
    x, y, width, height = (row.pixels(column) for column in ("x", "y", "width", "height"))
    z, depth = row.pixels("z", default=0), row.pixels("depth", default=1)
    if min(width, height, depth) < 1:
        raise row.error("width, height and depth must be at least 1")
    is_mass = bool(re.search(r"(?<!non.)(?<!no )\bmass(es)?\b", row.text("kind").lower() or "mass"))
    return Mark(Box(x, y, width, height, z, depth), is_mass, row.number("z") is not None)
