"""What there is to import in a folder of scans, a data set or a MONAI Label folder."""

import logging
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dbt_mass.cohort.case import Case
from dbt_mass.cohort.dataset import is_dataset, read_dataset
from dbt_mass.cohort.labels import read_mass_mask, read_region_mask
from dbt_mass.cohort.sources import Source, find_sources
from dbt_mass.cohort.table import Row, read_table
from dbt_mass.errors import InputError
from dbt_mass.formats.kinds import PLAIN_IMAGES, files_of, format_of, visible_entries
from dbt_mass.formats.reader import read
from dbt_mass.formats.spreadsheet import as_typed
from dbt_mass.imaging.scan import Scan, Spacing
from dbt_mass.segmentation.shapes import shapes_in
from dbt_mass.workspace import monai_folder
from dbt_mass.workspace.label_values import Label, MassLabel, RegionLabel, kind_of
from dbt_mass.workspace.patients import NO_HOSPITAL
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
    """The patient is `table_patient`, else the header's, else `folder_patient`."""

    path: Path = field(repr=False)
    files: tuple[Path, ...] = field(repr=False)
    open: Callable[[], Scan]
    hospital: str
    stack: bool | None = None
    hospital_is_stated: bool = False
    table_patient: str = field(default="", repr=False)
    folder_patient: str = field(default="", repr=False)
    split: str = ""
    view: str = ""
    spacing: Spacing | None = None
    labels: Callable[[Scan], list[ArrivingLabel]] | None = None


def find_arrivals(path: Path, stack: bool = False, hospital: str | None = None) -> list[Arrival]:
    """Without `hospital`, each subfolder is one. With it, the folder is that hospital's and subfolders are patients."""
    path = path.resolve()
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_workspace(path):
        raise InputError(f"{path} is a workspace; export it, and import that")
    arrivals = list(_search(path, path, stack, hospital))
    if hospital:
        return [replace(a, hospital_is_stated=a.hospital == hospital_name(hospital) != NO_HOSPITAL) for a in arrivals]
    sizes = Counter(arrival.hospital for arrival in arrivals if not arrival.table_patient)
    if len(sizes) >= MANY_HOSPITALS and statistics.median(sizes.values()) <= SCANS_A_PATIENT:
        # Patients' names would reach exports, and with one patient a hospital nobody would validate.
        log.warning(f"Its {len(sizes)} subfolders have few scans each, so they are taken for one hospital's patients.")
        return list(_search(path, path, stack, NO_HOSPITAL))
    return arrivals


def hospital_name(text: str) -> str:
    return " ".join(text.split()).casefold() or NO_HOSPITAL


def _search(root: Path, folder: Path, stack: bool, hospital: str | None) -> Iterator[Arrival]:
    default = hospital or (folder.name if folder != root else NO_HOSPITAL)
    if is_dataset(folder):
        yield from _of_dataset(folder, default)
        return
    if monai_folder.is_one(folder):
        for file, labels in monai_folder.images(folder):
            yield Arrival(
                file, files_of(file), partial(read, file), hospital_name(default), labels=partial(_unsigned, labels)
            )
        inner = [path for path in visible_entries(folder) if path.is_dir() and path.name != "labels"]
        for source in (source for path in inner for source in find_sources([path], stack) if source.path != path):
            yield _of_source(source, folder, stack, default)
        return
    # Each hospital's subfolder may be a data set or a MONAI Label folder of its own.
    inner = [path for path in visible_entries(folder) if path.is_dir()] if folder.is_dir() else []
    own = [path for path in inner if is_workspace(path) or is_dataset(path) or monai_folder.is_one(path)]
    for path in own:
        if not is_workspace(path):
            yield from _search(root, path, stack, hospital)
    for source in find_sources([folder], stack):
        if not any(source.path.is_relative_to(path) for path in own):
            yield _of_source(source, root, stack, hospital)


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
        if row.text("kind").lower() not in ("mass", "regions"):
            raise row.error("kind must be mass or regions")
    for case in read_dataset(folder):
        yield Arrival(
            case.image,
            files_of(next((path for path in case.image.parents if path.is_file()), case.image)),  # It may be in a zip.
            case.scan,
            hospital_name(as_typed(case.site) or hospital),
            table_patient=case.patient,
            split=case.split,
            view=case.view,
            spacing=case.spacing,
            labels=partial(_labels_of, case, folder, versions),
        )


def _labels_of(case: Case, folder: Path, versions: dict[tuple[Path, str], Row], scan: Scan) -> list[ArrivingLabel]:
    labels: list[Label] = []
    if case.has_mass_labels:
        row = versions.get((case.image, "mass"), Row("", {}))
        masks = case.mask, folder / row.text("unsure") if row.text("unsure") else None
        masses, unsure = (tuple(shapes_in(read_mass_mask(path, scan))) if path else () for path in masks)
        outlined = MassLabel(masses, unsure, None, case.mass_only)
        says_more = case.marks is not None and case.marks != outlined.marks
        labels.append(MassLabel(masses, unsure, case.marks, case.mass_only) if says_more else outlined)
    if case.regions:
        labels.append(RegionLabel.of(read_region_mask(case.regions, scan)))
    rows = [versions.get((case.image, kind_of(label)), Row("", {})) for label in labels]
    return [
        ArrivingLabel(
            label, as_typed(row.text("author")) or IMPORTED, row.text("time") or None, row.text("model") or None
        )
        for label, row in zip(labels, rows, strict=True)
    ]


def _unsigned(labels: Callable[[Scan], list[tuple[Label, str]]], scan: Scan) -> list[ArrivingLabel]:
    return [ArrivingLabel(label, author or IMPORTED) for label, author in labels(scan)]
