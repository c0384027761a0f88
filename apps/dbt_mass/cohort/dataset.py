"""A data set: a folder with `cases.csv` and, optionally, `boxes.csv`; or BCS-DBT or mini-MIAS as they come."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dbt_mass.cohort import bcs_dbt, mini_mias
from dbt_mass.cohort.case import Case as Case
from dbt_mass.cohort.case import Mark as Mark
from dbt_mass.cohort.case import file_digest as file_digest
from dbt_mass.cohort.paths import Paths
from dbt_mass.cohort.table import Row, read_table
from dbt_mass.errors import InputError
from dbt_mass.imaging.scan import Spacing

PUBLIC_SETS = (bcs_dbt, mini_mias)
SPLITS = {
    "": "",
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def is_dataset(folder: Path) -> bool:
    return folder.is_dir() and (_table(folder, "cases.csv") is not None or any(s.is_in(folder) for s in PUBLIC_SETS))


def read_dataset(folder: Path, labels: bool = True) -> list[Case]:
    """Without `labels`, no boxes are read, which spares decoding BCS-DBT's volumes to place them."""
    if cases_table := _table(folder, "cases.csv"):
        return _read_tables(Paths(folder), cases_table, _table(folder, "boxes.csv") if labels else None)
    for public in PUBLIC_SETS if folder.is_dir() else ():
        if public.is_in(folder):
            found: list[Case] = public.read_cases(folder, labels)
            return found
    raise InputError(f"{folder} is not a data set: it has no cases.csv, BCS-DBT table of paths or mini-MIAS Info.txt")


def read_datasets(folders: Iterable[Path]) -> dict[Path, list[Case]]:
    """Each data set's cases, by its full path. One that is named twice counts once."""
    return {folder.resolve(): read_dataset(folder) for folder in folders}


def _read_tables(paths: Paths, cases_table: Path, boxes_table: Path | None) -> list[Case]:
    cases: dict[Path, Case] = {}
    for row in read_table(cases_table, ["image"]):
        case = _case(paths, row)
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
        image = _path(paths, row, "image")
        if image not in cases:
            # Dropping the box would turn its scan into a normal one.
            raise row.error(f"{row.text('image')!r} is not an image in cases.csv")
        marks[image].append(_mark(row))
    return [replace(case, marks=tuple(marks[image])) for image, case in cases.items()]


def _table(folder: Path, name: str) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.lower() == name), None) if folder.is_dir() else None


def _path(paths: Paths, row: Row, column: str) -> Path | None:
    return paths.locate(row.text(column)) if row.text(column) else None


def _case(paths: Paths, row: Row) -> Case:
    image, split = _path(paths, row, "image"), SPLITS.get(row.text("split").lower())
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
    mask, regions = (_path(paths, row, column) for column in ("mask", "regions"))
    if image in (mask, regions):  # Another computer's masks/1.png ends as its image does, if masks/ is not here.
        raise row.error("a mask is missing, or is the image itself")
    return Case(
        image,
        patient=row.text("patient"),
        site=row.text("site").lower(),
        split=split,
        view=row.text("view").upper(),
        spacing=spacing,
        mask=mask,
        regions=regions,
        was_read=row.flag("read", default=True),
        mass_only=row.flag("mass_only", default=True),
    )


def _mark(row: Row) -> Mark:
    is_mass = bool(re.search(r"(?<!non.)(?<!no )\bmass(es)?\b", row.text("kind").lower().replace("_", " ") or "mass"))
    return Mark(row.box(), is_mass, row.number("z") is not None)
