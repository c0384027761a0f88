"""Adds scans and their labels to a workspace. Sources are only read, and nothing is ever removed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import msgspec

from dbt_mass.cohort.progress import ScanProgress
from dbt_mass.errors import InputError
from dbt_mass.parallel import in_parallel
from dbt_mass.workspace.arrivals import IMPORTED, VERSIONS_TABLE, Arrival, ArrivingLabel, find_arrivals
from dbt_mass.workspace.cases import Facts, StoredCase
from dbt_mass.workspace.examining import Examined, ReadScan, examine
from dbt_mass.workspace.hospitals import note_stated, public_name
from dbt_mass.workspace.label_values import kind_of
from dbt_mass.workspace.patients import Identity, NamedBy, draw_splits, place
from dbt_mass.workspace.source_files import SAMPLED_SLICES, SourceFiles, same_pixels
from dbt_mass.workspace.store import Workspace

ID_DIGITS = 12


@dataclass
class Imported:
    """`counts` has `new`, `known`, `labels` and the others in `summary`. `problems` name files, for the user alone."""

    counts: Counter[str] = field(default_factory=Counter)
    case_ids: list[str] = field(default_factory=list)
    problems: list[tuple[Path, str]] = field(default_factory=list)
    unstated_hospitals: int = 0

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


def import_path(
    workspace: Workspace,
    path: Path,
    stack: bool = False,
    hospital: str | None = None,
    test_patients: int = 0,
    hospital_folders: bool = False,
) -> Imported:
    """A folder of scans, a data set or a MONAI Label folder. `test_patients` is how many each hospital locks."""
    found = find_arrivals(path, stack, hospital, hospital_folders)
    arrivals = [arrival for arrival in found if not arrival.path.is_relative_to(workspace.folder)]
    if not (path / VERSIONS_TABLE).is_file():
        arrivals = _with_open_splits(arrivals, test_patients)
    imported = import_arrivals(workspace, arrivals, test_patients)
    hospitals = {arrival.hospital for arrival in arrivals}.intersection(workspace.cases.hospitals())
    imported.unstated_hospitals = sum(public_name(workspace.database, name) != name for name in hospitals)
    return imported


def import_arrivals(
    workspace: Workspace, arrivals: Sequence[Arrival], test_patients: int = 0, draft: bool = False
) -> Imported:
    imported = Imported()
    try:
        with ScanProgress("Importing", len(arrivals)) as progress:
            for examined in in_parallel(partial(examine, workspace), arrivals):
                if examined.problem:
                    imported.problems.append((examined.arrival.path, examined.problem))
                if examined.found:
                    _store(workspace, examined, examined.found, draft, imported)
                progress.advance()
    finally:
        imported.counts["tests lacking"] = draw_splits(workspace.database, test_patients)
    return imported


def _with_open_splits(arrivals: list[Arrival], test_patients: int) -> list[Arrival]:
    """A table that holds out no validation patients leaves them to be drawn from its train rows."""
    decided = {arrival.hospital for arrival in arrivals if arrival.split == "validation" and not test_patients}
    return [replace(a, split="") if a.split == "train" and a.hospital not in decided else a for a in arrivals]


def _store(
    workspace: Workspace, examined: Examined, found: StoredCase | ReadScan, draft: bool, imported: Imported
) -> None:
    arrival, database = examined.arrival, workspace.database
    case = found if isinstance(found, StoredCase) else _twin(workspace, found)
    with database.transaction():
        imported.counts["known" if case and (draft or not case.is_draft) else "new"] += 1
        if isinstance(found, ReadScan):
            case = (
                _relinked(workspace, case, found, draft, imported)
                if case
                else _add(workspace, arrival, found, draft, imported)
            )
        assert case is not None
        is_own_file = case.source.path == found.source.path
        if not draft:
            identity = _identity(workspace, case, arrival, found, corrects=is_own_file and arrival.hospital_corrects)
            imported.counts["other split"] += place(database, case.id, identity, arrival.split)
            if arrival.hospital_is_stated:
                note_stated(database, arrival.hospital)
        revises = is_own_file and bool(case.source.labels_stamp)
        imported.counts.update(_add_label(workspace, case.id, label, revises) for label in examined.labels)
        if is_own_file:
            source = msgspec.structs.replace(
                case.source, labels_stamp=examined.labels_stamp or case.source.labels_stamp
            )
            _update(
                workspace,
                case,
                source,
                msgspec.structs.replace(case.facts, spacing=arrival.spacing or case.facts.spacing),
            )
    imported.case_ids.append(case.id)


def _twin(workspace: Workspace, new: ReadScan) -> StoredCase | None:
    for case in workspace.cases.where("fingerprint = ?", new.fingerprint):
        if case.source.checksum == new.source.checksum or new.scan.depth <= SAMPLED_SLICES:
            return case
        # A volume that was rewritten in place may differ on a slice that the fingerprint did not see.
        if _same_pixels(case, new) if case.is_within_reach() else case.source.files != new.source.files:
            return case
    return None


def _same_pixels(case: StoredCase, new: ReadScan) -> bool:
    try:
        return same_pixels(case.scan(), new.scan)
    except InputError:  # One of them has a damaged slice, which must not end the import.
        return False


def _relinked(workspace: Workspace, case: StoredCase, new: ReadScan, draft: bool, imported: Imported) -> StoredCase:
    is_elsewhere = not case.is_draft and case.source.files != new.source.files
    if draft or (is_elsewhere and case.is_within_reach()):
        return case
    imported.counts["relinked"] += is_elsewhere
    workspace.database.run("UPDATE cases SET draft = 0 WHERE id = ?", case.id)
    _update(workspace, case, new.source, case.facts)
    return workspace.cases[case.id]


def _update(workspace: Workspace, case: StoredCase, source: SourceFiles, facts: Facts) -> None:
    if (source, facts) != (case.source, case.facts):
        row = (source.path, _as_json(source), _as_json(facts), case.id)
        workspace.database.run("UPDATE cases SET path = ?, source = ?, facts = ? WHERE id = ?", *row)


def _add(workspace: Workspace, arrival: Arrival, new: ReadScan, draft: bool, imported: Imported) -> StoredCase:
    origin, path = new.scan.origin, new.source.path
    imported.counts["changed"] += bool(workspace.cases.where("path = ?", path))
    case_id = new.fingerprint[:ID_DIGITS]
    if workspace.cases.where("id = ?", case_id):
        case_id += f"-{new.source.checksum[:ID_DIGITS]}"
    described = (origin.vendor, origin.side, arrival.view or origin.view, origin.kind)
    facts = Facts(new.scan.shape, arrival.spacing, *(text or "" for text in described))
    row = (case_id, new.fingerprint, arrival.hospital, draft, path, _as_json(new.source), _as_json(facts))
    workspace.database.run("INSERT INTO cases VALUES (?, ?, ?, '', '', 0, 'train', ?, ?, ?, ?)", *row)
    return workspace.cases[case_id]


def _as_json(value: msgspec.Struct) -> str:
    return msgspec.json.encode(value).decode()


def _identity(
    workspace: Workspace, case: StoredCase, arrival: Arrival, found: StoredCase | ReadScan, corrects: bool
) -> Identity:
    if isinstance(found, ReadScan):
        in_header = found.scan.origin.patient_id
    else:
        in_header = workspace.database.value(
            "SELECT patient FROM cases WHERE id = ? AND named_by = ?", case.id, NamedBy.HEADER
        )
    named = {NamedBy.TABLE: arrival.table_patient, NamedBy.HEADER: in_header, NamedBy.FOLDER: arrival.folder_patient}
    by = max((by for by, patient in named.items() if patient), default=NamedBy.NOTHING)
    return Identity(arrival.hospital, named.get(by) or "", by, corrects)


def _add_label(workspace: Workspace, case_id: str, arriving: ArrivingLabel, revises: bool) -> str:
    """Returns what to count it as. An import never buries a person's later work.

    It `revises` if the case's own label file has changed, maybe back to what it once was.
    """
    versions = [v for v in workspace.labels.history(case_id) if v.kind == kind_of(arriving.label)]
    signed = next((version for version in versions[:1] if version.author != IMPORTED), None)
    known = versions[:1] if revises and not signed else versions
    if any(workspace.labels.content(version.id) == arriving.label for version in known):
        return "known labels"
    if signed and (arriving.time or "") <= signed.time:
        return "labels left out"
    based_on = versions[0].id if versions and not signed else None
    workspace.labels.add(case_id, arriving.label, arriving.author, arriving.model, based_on, arriving.time)
    return "labels"
