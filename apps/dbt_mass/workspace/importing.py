"""Adds scans and their labels to a workspace. Sources are only read, and nothing is ever removed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from dbt_mass.cohort.progress import ScanProgress
from dbt_mass.errors import InputError, one_line
from dbt_mass.imaging.scan import Scan
from dbt_mass.parallel import in_parallel
from dbt_mass.workspace.arrivals import IMPORTED, VERSIONS_TABLE, Arrival, ArrivingLabel, find_arrivals
from dbt_mass.workspace.cases import Facts, StoredCase
from dbt_mass.workspace.label_values import kind_of
from dbt_mass.workspace.patients import Identity, NamedBy, draw_splits, place
from dbt_mass.workspace.source_files import (
    SAMPLED_SLICES,
    SourceError,
    SourceFiles,
    fingerprint,
    same_pixels,
    stamp_of,
    stored_path,
)
from dbt_mass.workspace.store import Workspace

ID_DIGITS = 12


@dataclass
class Imported:
    """`counts` has `new`, `known`, `labels` and the others in `summary`. `problems` name files, for the user alone."""

    counts: Counter[str] = field(default_factory=Counter)
    case_ids: list[str] = field(default_factory=list)
    problems: list[tuple[Path, str]] = field(default_factory=list)

    def summary(self) -> str:
        counts = self.counts
        more = {
            "relinked": "found in a new place",
            "changed": "of the new ones replaced an imported file, whose case keeps its labels",
            "other split": "kept their patient's earlier split",
            "labels left out": "labels left out because a person has labelled those cases here",
            "tests lacking": "test patients fewer than asked for, since too few are unlabelled and known",
        }
        parts = [f"{counts['new']} new cases", f"{counts['known']} known already", f"{counts['labels']} new labels"]
        return ", ".join([*parts, *(f"{counts[name]} {text}" for name, text in more.items() if counts[name])]) + "."


@dataclass(frozen=True)
class Examined:
    """An arrival whose files have been read."""

    arrival: Arrival
    scan: Scan
    source: SourceFiles
    fingerprint: str


def import_path(
    workspace: Workspace, path: Path, stack: bool = False, hospital: str | None = None, test_patients: int = 0
) -> Imported:
    """A folder of scans, a data set or a MONAI Label folder. `test_patients` is how many each hospital locks."""
    arrivals = [a for a in find_arrivals(path, stack, hospital) if not a.path.is_relative_to(workspace.folder)]
    if not (path / VERSIONS_TABLE).is_file():
        arrivals = _with_open_splits(arrivals, test_patients)
    return import_arrivals(workspace, arrivals, test_patients)


def import_arrivals(
    workspace: Workspace, arrivals: Sequence[Arrival], test_patients: int = 0, draft: bool = False
) -> Imported:
    imported = Imported()

    def look(arrival: Arrival) -> tuple[StoredCase | Examined | InputError, list[ArrivingLabel] | InputError]:
        try:
            found = _unchanged(workspace, arrival) or _examine(workspace, arrival)
        except UnicodeEncodeError:
            return InputError("its path is not valid Unicode; rename it"), []
        except (InputError, OSError) as error:
            return InputError(one_line(error)), []
        try:
            scan = found.scan if isinstance(found, Examined) else arrival.labels and arrival.open()
            return found, arrival.labels(scan) if arrival.labels and scan else []
        except InputError as error:
            return found, InputError(f"imported without its label: {error}")

    try:
        with ScanProgress("Importing", len(arrivals)) as progress:
            for arrival, (found, labels) in zip(arrivals, in_parallel(look, arrivals), strict=True):
                imported.problems += [
                    (arrival.path, str(bad)) for bad in (found, labels) if isinstance(bad, InputError)
                ]
                if not isinstance(found, InputError):
                    _store(workspace, arrival, found, [] if isinstance(labels, InputError) else labels, draft, imported)
                progress.advance()
    finally:
        imported.counts["tests lacking"] = draw_splits(workspace.database, test_patients)
    return imported


def _with_open_splits(arrivals: list[Arrival], test_patients: int) -> list[Arrival]:
    """A table that holds out no validation patients leaves them to be drawn from its train rows."""
    decided = {arrival.hospital for arrival in arrivals if arrival.split == "validation" and not test_patients}
    return [replace(a, split="") if a.split == "train" and a.hospital not in decided else a for a in arrivals]


def _unchanged(workspace: Workspace, arrival: Arrival) -> StoredCase | None:
    known = workspace.cases.where("path = ?", stored_path(arrival.path, workspace.folder))
    return next((case for case in known if case.source.stamp == stamp_of(arrival.files)), None)


def _examine(workspace: Workspace, arrival: Arrival) -> Examined:
    scan = arrival.open()
    return Examined(
        arrival, scan, SourceFiles.of(arrival.path, arrival.files, arrival.stack, workspace.folder), fingerprint(scan)
    )


def _store(
    workspace: Workspace,
    arrival: Arrival,
    found: StoredCase | Examined,
    labels: list[ArrivingLabel],
    draft: bool,
    imported: Imported,
) -> None:
    case = found if isinstance(found, StoredCase) else _twin(workspace, found)
    with workspace.database.transaction():
        imported.counts["known" if case and (draft or not case.is_draft) else "new"] += 1
        if isinstance(found, Examined):
            case = (
                _relinked(workspace, case, found, draft, imported) if case else _add(workspace, found, draft, imported)
            )
        assert case is not None
        if not draft:
            identity = _identity(workspace, case, arrival, found)
            imported.counts["other split"] += place(workspace.database, case.id, identity, arrival.split)
        imported.counts.update(_add_label(workspace, case.id, label) for label in labels)
    imported.case_ids.append(case.id)


def _twin(workspace: Workspace, new: Examined) -> StoredCase | None:
    for case in workspace.cases.where("fingerprint = ?", new.fingerprint):
        if case.source.checksum == new.source.checksum or new.scan.depth <= SAMPLED_SLICES:
            return case
        try:
            if same_pixels(case.scan(), new.scan):
                return case
        except SourceError:
            # A volume that was rewritten in place may differ on a slice that the fingerprint did not see.
            if case.source.files != new.source.files:
                return case
    return None


def _relinked(workspace: Workspace, case: StoredCase, new: Examined, draft: bool, imported: Imported) -> StoredCase:
    if draft:
        return case
    if not case.is_draft and case.source.files != new.source.files:
        try:
            case.check()
            return case
        except SourceError:
            imported.counts["relinked"] += 1
    row = (new.source.path, msgspec.json.encode(new.source).decode(), case.id)
    workspace.database.run("UPDATE cases SET draft = 0, path = ?, source = ? WHERE id = ?", *row)
    return workspace.cases[case.id]


def _add(workspace: Workspace, new: Examined, draft: bool, imported: Imported) -> StoredCase:
    arrival, origin, path = new.arrival, new.scan.origin, new.source.path
    imported.counts["changed"] += bool(workspace.cases.where("path = ?", path))
    case_id = new.fingerprint[:ID_DIGITS]
    if workspace.cases.where("id = ?", case_id):
        case_id += f"-{new.source.checksum[:ID_DIGITS]}"
    described = (origin.vendor, origin.side, arrival.view or origin.view, origin.kind)
    facts = Facts(new.scan.shape, arrival.spacing, *(text or "" for text in described))
    packed = (msgspec.json.encode(value).decode() for value in (new.source, facts))
    row = (case_id, new.fingerprint, arrival.hospital, draft, path, *packed)
    workspace.database.run("INSERT INTO cases VALUES (?, ?, ?, '', '', 0, 'train', ?, ?, ?, ?)", *row)
    return workspace.cases[case_id]


def _identity(workspace: Workspace, case: StoredCase, arrival: Arrival, found: StoredCase | Examined) -> Identity:
    if isinstance(found, Examined):
        in_header = found.scan.origin.patient_id
    else:
        in_header = workspace.database.value(
            "SELECT patient FROM cases WHERE id = ? AND named_by = ?", case.id, NamedBy.HEADER
        )
    named = {NamedBy.TABLE: arrival.table_patient, NamedBy.HEADER: in_header, NamedBy.FOLDER: arrival.folder_patient}
    by = max((by for by, patient in named.items() if patient), default=NamedBy.NOTHING)
    corrects = arrival.hospital_is_stated and case.source.path == stored_path(arrival.path, workspace.folder)
    return Identity(arrival.hospital, named.get(by) or "", by, corrects)


def _add_label(workspace: Workspace, case_id: str, arriving: ArrivingLabel) -> str:
    """Returns what to count it as. An import never buries a person's later work."""
    versions = [v for v in workspace.labels.history(case_id) if v.kind == kind_of(arriving.label)]
    if any(workspace.labels.content(version.id) == arriving.label for version in versions):
        return "known labels"
    signed = next((version for version in versions[:1] if version.author != IMPORTED), None)
    if signed and (arriving.time or "") <= signed.time:
        return "labels left out"
    based_on = versions[0].id if versions and not signed else None
    workspace.labels.add(case_id, arriving.label, arriving.author, arriving.model, based_on, arriving.time)
    return "labels"
