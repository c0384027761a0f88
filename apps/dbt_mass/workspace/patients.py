"""Patients' pseudonyms and splits. A patient is a hospital plus an id, and is only ever held out further."""

import random
import re
import unicodedata
from dataclasses import dataclass, field
from enum import IntEnum

from dbt_mass.workspace.database import Database

NO_HOSPITAL = "local"
PSEUDONYM = re.compile(r"p-[0-9a-f]{16}")
VALIDATION_SHARE = 0.2
UNDECIDED = ""  # while an import runs. Nothing picks or trains on such a case.
STRICTNESS = (UNDECIDED, "train", "validation", "test")

Patient = tuple[str, str]  # hospital and pseudonym


class NamedBy(IntEnum):
    """A later source takes an earlier one's place."""

    NOTHING, FOLDER, HEADER, TABLE = range(4)


@dataclass(frozen=True)
class Identity:
    """`corrects` if the user has named the hospital of this very file."""

    hospital: str
    patient: str = field(repr=False)
    named_by: NamedBy
    corrects: bool = False


def plain_name(text: str) -> str:
    """The same for any letter case and spacing, and for a Mac's way to spell accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()).casefold())


def place(database: Database, case_id: str, identity: Identity, wanted: str) -> bool:
    """Files a case under its patient. Returns whether the split that was `wanted` had to be passed over."""
    (case,) = database.run("SELECT * FROM cases WHERE id = ?", case_id)
    known = case["hospital"], case["pseudonym"]
    named = identity.hospital, _pseudonym(database, identity.hospital, identity.patient)
    if identity.patient == known[1] != "" and not identity.corrects:
        named = known  # Our own export, in which the hospital too may have a pseudonym.
    gains_hospital = identity.corrects or known[0] == NO_HOSPITAL != named[0]
    wanted = "test" if case["split"] == "test" else wanted
    if named != known and (identity.named_by, gains_hospital) > (case["named_by"], False):
        split = _split_of(database, named) or UNDECIDED if named[1] else "train"
        columns = "hospital = ?, pseudonym = ?, patient = ?, named_by = ?, split = ?"
        row = (*named, identity.patient, identity.named_by, split, case_id)
        database.run(f"UPDATE cases SET {columns} WHERE id = ?", *row)
        known = named
    elif named != known and named[1] and identity.named_by == case["named_by"]:
        database.run("INSERT OR IGNORE INTO same_patients VALUES (?, ?, ?, ?)", *known, *named)
    if not known[1]:
        if wanted == "test":  # It can test nothing, but a test row never trains.
            database.run("UPDATE cases SET split = 'test' WHERE id = ?", case_id)
        return False
    split = _split_of(database, known) or UNDECIDED
    # A patient can still be locked later, since a comparison leaves out whoever has trained a model.
    if wanted and (split == UNDECIDED or wanted == "test"):
        _set_split(database, known, wanted)
        return False
    return wanted not in ("", split)


def draw_splits(database: Database, test_patients: int = 0) -> int:
    """At random for each hospital: test patients up to that number, then a fifth of the rest for validation.

    Only new patients are drawn, and for tests unlabelled ones too. Returns how many test patients are lacking.
    """
    lacking = 0
    with database.transaction():
        _reconcile(database)
        condition = "draft = 0 AND (split = ? OR ?)"
        for hospital in database.column(
            f"SELECT DISTINCT hospital FROM cases WHERE {condition}", UNDECIDED, test_patients
        ):
            lacking += _draw(database, hospital, test_patients)
        _reconcile(database)
    return lacking


def _draw(database: Database, hospital: str, test_patients: int) -> int:
    rows = database.run(
        "SELECT pseudonym, split, max(id IN (SELECT case_id FROM labels)) AS labelled FROM cases "
        "WHERE hospital = ? AND pseudonym != '' GROUP BY pseudonym",
        hospital,
    )
    random.SystemRandom().shuffle(rows)
    splits = {patient: split for patient, split, _ in rows}

    def fill(split: str, wanted: int, candidates: list[str]) -> int:
        missing = max(wanted - list(splits.values()).count(split), 0)
        splits.update(dict.fromkeys(candidates[:missing], split))
        return max(missing - len(candidates), 0)

    lacking = fill(
        "test", test_patients, [p for p, split, read in rows if not split or (split == "train" and not read)]
    )
    others = [patient for patient, split in splits.items() if split != "test"]
    fill("validation", round(VALIDATION_SHARE * len(others)), [p for p in others if splits[p] == UNDECIDED])
    for patient, before, _ in rows:
        if before == UNDECIDED or splits[patient] != before:
            _set_split(database, (hospital, patient), splits[patient] or "train")
    return lacking


def _reconcile(database: Database) -> None:
    """Patients who may be one person share the stricter split: those with a scan in common, or with one id.

    One id is one person if it has no hospital, or is a pseudonym: exports may call its hospital by two names.
    """
    same_id = (
        "SELECT DISTINCT a.hospital, a.pseudonym, b.hospital, b.pseudonym FROM cases a JOIN cases b USING (patient) "
        "WHERE (a.hospital = ? OR patient = a.pseudonym) AND b.hospital != a.hospital AND patient != ''"
    )
    pairs = [
        (tuple(row[:2]), tuple(row[2:]))
        for row in database.run(f"SELECT * FROM same_patients UNION {same_id}", NO_HOSPITAL)
    ]
    settled = False
    while not settled:
        settled = True
        for pair in pairs:
            splits = {split for patient in pair if (split := _split_of(database, patient)) is not None}
            if len(splits) > 1:
                settled = False
                for patient in pair:
                    _set_split(database, patient, max(splits, key=STRICTNESS.index))


def _pseudonym(database: Database, hospital: str, patient: str) -> str:
    """One that an export made stays as it is."""
    patient = plain_name(patient)
    if not patient or PSEUDONYM.fullmatch(patient):
        return patient
    return "p-" + database.disguised(repr((hospital, patient)))[:16]


def _split_of(database: Database, patient: Patient) -> str | None:
    split: str | None = database.value("SELECT split FROM cases WHERE hospital = ? AND pseudonym = ?", *patient)
    return split


def _set_split(database: Database, patient: Patient, split: str) -> None:
    database.run("UPDATE cases SET split = ? WHERE hospital = ? AND pseudonym = ?", split, *patient)
