"""Patients' pseudonyms and splits. A patient is a hospital plus an id, and keeps one split for good."""

import hmac
import random
import re
from collections.abc import Iterable

from dbt_mass.workspace.database import Database

PSEUDONYM = re.compile(r"p-[0-9a-f]{16}")
VALIDATION_SHARE = 0.2
UNDECIDED = ""  # while an import runs. Nothing picks or trains on such a case.


def pseudonym(database: Database, hospital: str, patient: str) -> str:
    """One that an export made stays as it is."""
    patient = " ".join(patient.split()).casefold()
    if not patient or PSEUDONYM.fullmatch(patient):
        return patient
    return "p-" + hmac.digest(database.salt.encode(), repr((hospital, patient)).encode(), "sha256").hex()[:16]


def split_of(database: Database, hospital: str, patient: str) -> str | None:
    split: str | None = database.value(
        "SELECT split FROM cases WHERE hospital = ? AND pseudonym = ?", hospital, patient
    )
    return split


def draw_splits(database: Database, test_patients: int = 0) -> None:
    """Gives new patients a split, at random: for each hospital, tests up to that number and a fifth for validation."""
    with database.transaction():
        for hospital in database.column("SELECT DISTINCT hospital FROM cases WHERE split = ?", UNDECIDED):
            rows = database.run("SELECT DISTINCT pseudonym, split FROM cases WHERE hospital = ?", hospital)
            splits = {patient: split for patient, split in rows if patient}
            new = [patient for patient, split in splits.items() if split == UNDECIDED]
            random.SystemRandom().shuffle(new)
            for split in ("test", "validation"):
                counted = list(splits.values())
                share = round(VALIDATION_SHARE * (len(counted) - counted.count("test")))
                wanted = max((test_patients if split == "test" else share) - counted.count(split), 0)
                splits |= dict.fromkeys(new[:wanted], split)
                set_split(database, hospital, new[:wanted], split)
                new = new[wanted:]
            set_split(database, hospital, new, "train")


def set_split(database: Database, hospital: str, patients: Iterable[str], split: str) -> None:
    for patient in patients:
        database.run("UPDATE cases SET split = ? WHERE hospital = ? AND pseudonym = ?", split, hospital, patient)
