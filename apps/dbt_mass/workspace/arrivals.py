"""What there is to import in a folder of scans, a data set or a MONAI Label folder."""

import logging
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from dbt_mass.cohort.case import Case
from dbt_mass.cohort.dataset import is_dataset, read_dataset
from dbt_mass.cohort.labels import read_mass_mask, read_region_mask
from dbt_mass.cohort.table import Row, read_table
from dbt_mass.errors import InputError, naming
from dbt_mass.formats.kinds import PLAIN_IMAGES, files_of, format_of, visible_entries
from dbt_mass.formats.reader import read
from dbt_mass.formats.search import Source, Survey, refused, search_files, search_folder
from dbt_mass.formats.spreadsheet import as_typed
from dbt_mass.imaging.scan import Scan, Spacing
from dbt_mass.segmentation.shapes import shapes_in
from dbt_mass.workspace import monai_folder
from dbt_mass.workspace.database import in_utc
from dbt_mass.workspace.label_values import Kind, Label, MassLabel, RegionLabel, kind_of
from dbt_mass.workspace.model_store import TASKS
from dbt_mass.workspace.patients import NO_HOSPITAL, plain_name
from dbt_mass.workspace.store import is_workspace

MANY_HOSPITALS, SCANS_A_PATIENT = 10, 8
IMPORTED = "imported"  # the author of a label that names none
VERSIONS_TABLE = "versions.csv"  # An export's account of who made each label.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ArrivingLabel:
    label: Label
    author: str = IMPORTED
    time: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Arrival:
    """The patient is `table_patient`, else the header's, else `folder_patient`.

    The hospital is stated unless only a folder names it. It corrects a known case's if it was given for this folder.
    """

    path: Path = field(repr=False)
    files: tuple[Path, ...] = field(repr=False)
    open: Callable[[], Scan]
    hospital: str
    stack: bool | None = None
    hospital_is_stated: bool = False
    hospital_corrects: bool = False
    table_patient: str = field(default="", repr=False)
    folder_patient: str = field(default="", repr=False)
    split: str = ""
    view: str = ""
    spacing: Spacing | None = None
    labels: Callable[[Scan], list[ArrivingLabel]] | None = None


def find_arrivals(
    path: Path, stack: bool = False, hospital: str | None = None, hospital_folders: bool = False
) -> list[Arrival]:
    """With `hospital`, the folder is that hospital's and subfolders are patients.

    Without it each subfolder is taken for a hospital, which `hospital_folders` states as a fact.
    """
    if hospital and hospital_folders:
        raise InputError("give either --hospital or --hospital-folders")
    path = path.resolve()
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_workspace(path):
        raise InputError(f"{path} is a workspace; export it, and import that")
    arrivals, survey = _search(path, stack, hospital, path)
    if not arrivals:
        return [_of_source(refused(path, survey.nothing_found()), path, stack, hospital)]
    if survey.note:
        log.warning(survey.note)
    if hospital:
        name = hospital_name(hospital)
        arrivals = [replace(a, hospital_corrects=a.hospital == name != NO_HOSPITAL) for a in arrivals]
    if hospital or hospital_folders:
        return [replace(arrival, hospital_is_stated=True) for arrival in arrivals]
    sizes = Counter(arrival.hospital for arrival in arrivals if not arrival.table_patient)
    if len(sizes) >= MANY_HOSPITALS and statistics.median(sizes.values()) <= SCANS_A_PATIENT:
        # With one patient a hospital, nobody would validate.
        log.warning(f"Its {len(sizes)} subfolders have few scans each, so they are taken for one hospital's patients.")
        return _search(path, stack, NO_HOSPITAL, path)[0]
    return arrivals


def hospital_name(text: str) -> str:
    return plain_name(text) or NO_HOSPITAL


def _search(folder: Path, stack: bool, hospital: str | None, root: Path) -> tuple[list[Arrival], Survey]:
    """A data set or a MONAI Label folder may lie at any depth. Folders below `root` name hospitals and patients."""
    labelled: list[Path] = []

    def claim(inner: Path) -> list[Source] | None:
        if is_workspace(inner):
            return []
        if is_dataset(inner) or monai_folder.is_one(inner):
            labelled.append(inner)
            return []
        return None

    survey = search_folder(folder, stack, claim) if folder.is_dir() else search_files([folder], stack, named=True)
    arrivals: list[Arrival] = []
    for inner in labelled:
        site = hospital or next(iter(inner.relative_to(root).parts), NO_HOSPITAL)
        with naming(str(inner)):
            arrivals += _of_dataset(inner, site) if is_dataset(inner) else _of_monai_folder(inner, stack, site)
    return arrivals + [_of_source(source, root, stack, hospital) for source in survey.sources], survey


def _of_monai_folder(folder: Path, stack: bool, hospital: str) -> Iterator[Arrival]:
    for file, labels in monai_folder.images(folder):
        yield Arrival(
            file, files_of(file), partial(read, file), hospital_name(hospital), labels=partial(_unsigned, labels)
        )
    for inner in visible_entries(folder):
        if inner.is_dir() and inner.name != "labels":
            yield from _search(inner, stack, hospital, folder)[0]


def _of_source(source: Source, root: Path, stack: bool, hospital: str | None) -> Arrival:
    files = source.files
    folders = list(files[0].relative_to(root).parts[:-1])
    if stack and len(files) > 1 and format_of(files[0]) in PLAIN_IMAGES:
        folders = folders[:-1]  # The last one is the volume itself, and says nothing of its patient.
    names = [hospital, *folders] if hospital else folders
    site, patient, *_ = *names, "", ""
    return Arrival(source.path, files, source.open, hospital_name(site), stack, folder_patient=patient)


def _of_dataset(folder: Path, hospital: str) -> Iterator[Arrival]:
    table = folder / VERSIONS_TABLE
    rows = read_table(table, ["image", "kind", "author"]) if table.is_file() else []
    versions = {(folder / row.text("image"), row.text("kind").lower()): row for row in rows}
    for row in rows:
        if row.text("kind").lower() not in TASKS:
            raise row.error("kind must be mass or regions")
    for case in read_dataset(folder):
        own = {kind: versions.get((case.image, kind), Row("", {})) for kind in TASKS}
        unsure = folder / own["mass"].text("unsure") if own["mass"].text("unsure") else None
        yield Arrival(
            case.image,
            files_of(next((path for path in case.image.parents if path.is_file()), case.image)),  # It may be in a zip.
            case.scan,
            hospital_name(as_typed(case.site) or hospital),
            hospital_is_stated=bool(as_typed(case.site)),
            table_patient=case.patient,
            split=case.split,
            view=case.view,
            spacing=case.spacing,
            labels=partial(_labels_of, case, unsure, own),
        )


def _labels_of(case: Case, unsure_mask: Path | None, versions: dict[Kind, Row], scan: Scan) -> list[ArrivingLabel]:
    labels: list[Label] = []
    if case.has_mass_labels:
        masks = case.mask, unsure_mask
        masses, unsure = (tuple(shapes_in(read_mass_mask(path, scan))) if path else () for path in masks)
        outlined = MassLabel(masses, unsure, None, case.mass_only)
        says_more = case.marks is not None and case.marks != outlined.marks
        labels.append(MassLabel(masses, unsure, case.marks, case.mass_only) if says_more else outlined)
    if case.regions:
        labels.append(RegionLabel.of(read_region_mask(case.regions, scan)))
    return [_signed(label, versions[kind_of(label)]) for label in labels]


def _signed(label: Label, row: Row) -> ArrivingLabel:
    """Times are compared as text, so each is spelled as ours are."""
    try:
        time = in_utc(datetime.fromisoformat(row.text("time"))) if row.text("time") else None
    except ValueError, OverflowError:
        raise row.error("write the time as 2027-01-31T14:30, or leave it empty") from None
    return ArrivingLabel(label, as_typed(row.text("author")) or IMPORTED, time, row.text("model") or None)


def _unsigned(labels: Callable[[Scan], list[tuple[Label, str]]], scan: Scan) -> list[ArrivingLabel]:
    return [ArrivingLabel(label, author or IMPORTED) for label, author in labels(scan)]
