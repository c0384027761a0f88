"""BCS-DBT as TCIA distributes it: DICOM volumes beside tables of paths, boxes and labels."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dbt_mass.cohort.case import Case, Mark
from dbt_mass.cohort.paths import Paths
from dbt_mass.cohort.table import Row, has_columns, read_table
from dbt_mass.errors import InputError, naming
from dbt_mass.formats.kinds import visible_entries
from dbt_mass.formats.reader import read_values
from dbt_mass.imaging.box import Box
from dbt_mass.parallel import in_parallel

KEY = ("patientid", "studyuid", "view")
PATH_COLUMNS = ("descriptive_path", "classic_path")
BOX_COLUMNS = ("x", "y", "width", "height", "slice")
SITE = "duke"

Key = tuple[str, str, str]

log = logging.getLogger(__name__)


def is_in(folder: Path) -> bool:
    return bool(_path_tables(folder))


def read_cases(folder: Path, labels: bool = True) -> list[Case]:
    """The volumes that are here, since few people download all 22,000."""
    boxes = _rows_by_key(folder, BOX_COLUMNS) if labels else {}
    verdicts = _rows_by_key(folder, ("normal", "cancer")) if labels else {}
    # TCIA's downloader puts the collection in a manifest-… folder, and "NA" into names that the tables give without.
    roots = [Paths(root, lambda name: name.casefold().replace("-na-", "-")) for root in (folder, *_manifests(folder))]
    cases, listed = dict[Key, Case](), set[Key]()
    for table, columns in _path_tables(folder).items():
        rows = read_table(table, columns)
        has_boxes = any(_key(row) in boxes for row in rows)
        for row in rows:
            listed.add(key := _key(row))
            if image := next(_files(row, roots), None):
                marks = _marks(boxes.get(key, []), verdicts.get(key, []), has_boxes) if labels else None
                cases[key] = replace(_case(row, image, _split(table)), marks=marks)
    if not cases:
        raise InputError("none of the files that BCS-DBT's table of paths lists is in this folder")
    if len(cases) < len(listed):
        log.warning(f"BCS-DBT: {len(cases):,} of the {len(listed):,} listed volumes are here; the rest are left out.")
    marked = [case for case in cases.values() if case.marks]
    from tqdm import tqdm  # Every command imports this module, and few need a bar.

    bar = tqdm(in_parallel(_on_stored_grid, marked), "Placing boxes", len(marked), leave=False, disable=None)
    placed = {case.dbtex: case for case in bar}
    return [placed.get(case.dbtex, case) for case in cases.values()]


def is_turned(image: Path, view: str) -> bool:
    """Whether BCS-DBT's tables see this volume turned by 180 degrees: its brighter edge is not on `view`'s side."""
    first = read_values(image).slice(0)
    return ("R" if first[:, 0].sum() < first[:, -1].sum() else "L") != view[:1].upper()


def turned(box: Box, shape: tuple[int, ...]) -> Box:
    """From the tables' grid to the file's, or back."""
    return replace(box, x=shape[-1] - box.x - box.width, y=shape[-2] - box.y - box.height)


def _tables(folder: Path, columns: tuple[str, ...]) -> list[Path]:
    """Known by their columns, since each release names them differently."""
    tables = (path for path in visible_entries(folder) if path.suffix.lower() == ".csv")
    return [path for path in tables if has_columns(path, (*KEY, *columns))]


def _path_tables(folder: Path) -> dict[Path, tuple[str, ...]]:
    return {table: (*KEY, column) for column in PATH_COLUMNS for table in _tables(folder, (column,))}


def _manifests(folder: Path) -> list[Path]:
    return sorted(folder.glob("manifest-*"))


def _rows_by_key(folder: Path, columns: tuple[str, ...]) -> dict[Key, list[Row]]:
    rows = defaultdict(list)
    for table in _tables(folder, columns):
        for row in read_table(table, (*KEY, *columns)):
            rows[_key(row)].append(row)
    return dict(rows)


def _key(row: Row) -> Key:
    patient, study, view = (row.text(column) for column in KEY)
    if not re.fullmatch(r"[lr][a-z]+\d*", view, re.IGNORECASE):
        raise row.error(f"View must be like lcc or rmlo1, not {view!r}")
    if not all(re.fullmatch(r"\w[\w.-]*", name) for name in (patient, study)):  # They name the result's folder.
        raise row.error("PatientID and StudyUID must be made of letters, digits, dots and hyphens")
    return patient.upper(), study.upper(), view.lower()


def _files(row: Row, roots: list[Paths]) -> Iterator[Path]:
    """The folder may hold the collection, or be it."""
    written = [row.text(column).replace("\\", "/") for column in PATH_COLUMNS]
    candidates = [text for text in (*written, *(text.partition("/")[2] for text in written)) if text]
    return (found for text in candidates for root in roots if (found := root.find(text)))


def _split(table: Path) -> str:
    words = re.findall(r"[a-z]+", table.stem.lower())
    return next((split for split in ("test", "validation", "train") if split in words), "")


def _case(row: Row, image: Path, split: str) -> Case:
    patient, _, view = _key(row)
    dbtex = row.text("patientid"), row.text("studyuid"), view
    return Case(image, patient, SITE, split, view[1:].rstrip("0123456789").upper(), dbtex=dbtex)


def _marks(boxes: list[Row], verdicts: list[Row], has_boxes: bool) -> tuple[Mark, ...] | None:
    """Only biopsied findings have boxes. So a view that was recalled and has none is unlabelled, not normal."""
    if boxes:
        marks = (Mark(row.box(z="slice"), not row.flag("ad", default=False), has_slice=True) for row in boxes)
        return tuple(dict.fromkeys(marks))  # Two releases of one table may lie side by side.
    is_normal = verdicts[0].flag("normal", default=False) if verdicts else has_boxes
    return () if is_normal else None


def _on_stored_grid(case: Case) -> Case:
    assert case.dbtex is not None
    with naming(str(case.image)):
        if not is_turned(case.image, case.dbtex[2]):
            return case
        shape = read_values(case.image).shape
    return replace(case, marks=tuple(replace(mark, box=turned(mark.box, shape)) for mark in case.marks or ()))
