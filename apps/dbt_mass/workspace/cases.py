"""The stored cases. A case's id and its patient's pseudonym say nothing about the patient."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.scan import Scan, Spacing
from dbt_mass.workspace.database import Database
from dbt_mass.workspace.patients import plain_name
from dbt_mass.workspace.source_files import SourceFiles


class UnknownCaseError(InputError):
    """No case has that id."""


class Facts(msgspec.Struct, frozen=True):
    """`spacing` is a table's, which takes the place of the file's."""

    shape: tuple[int, int, int]
    spacing: Spacing | None = None
    vendor: str = ""
    side: str = ""
    view: str = ""
    kind: str = ""


@dataclass(frozen=True)
class StoredCase:
    """`patient` is a pseudonym, or empty if the patient is unknown. `split` is train, validation or test."""

    id: str
    hospital: str
    patient: str
    split: str
    facts: Facts
    is_draft: bool
    source: SourceFiles = field(repr=False)
    home: Path = field(repr=False)

    @property
    def is_locked(self) -> bool:
        """A test case: it never trains or tunes, and is read without a proposal."""
        return self.split == "test"

    @property
    def file_name(self) -> str:
        """For the annotator's own eyes, since it may name the patient."""
        return Path(self.source.path).name

    def check(self) -> None:
        if fault := self.source.fault(self.home):
            raise InputError(f"case {self.id}: {fault}")

    def is_within_reach(self) -> bool:
        return not self.source.fault(self.home)

    def scan(self) -> Scan:
        self.check()
        with _without_file_names(f"case {self.id}"):
            scan = self.source.open(self.home).with_spacing(self.facts.spacing)

        def decode(z: int, halvings: int) -> np.ndarray:
            with _without_file_names(f"case {self.id}: slice {z}"):
                return scan.decode(z, halvings)

        return replace(scan, name=self.id, decode=decode)


@contextmanager
def _without_file_names(instead: str) -> Iterator[None]:
    """The error of a scan in several files names the damaged one, and would carry that name into logs."""
    try:
        yield
    except InputError as error:
        cause = error
        while isinstance(cause.__cause__, InputError):
            cause = cause.__cause__
        if cause is error:
            raise
        raise InputError(f"{instead}: {cause}") from None


class Cases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __getitem__(self, case_id: str) -> StoredCase:
        found = self.where("id = ?", case_id)
        if not found:
            raise UnknownCaseError("no case in this workspace has that id")
        return found[0]

    def all(self) -> list[StoredCase]:
        return self.where("NOT draft ORDER BY rowid")

    def count(self) -> int:
        total: int = self._database.value("SELECT count(*) FROM cases WHERE draft = 0")
        return total

    def hospitals(self) -> list[str]:
        return self._database.column("SELECT DISTINCT hospital FROM cases WHERE draft = 0 ORDER BY 1")

    def search(self, text: str, most: int = 50) -> list[StoredCase]:
        """Cases whose id, hospital, patient or path holds the text, in any letter case."""
        rows = self._database.run(
            "SELECT id, hospital, patient, pseudonym, path FROM cases WHERE NOT draft ORDER BY rowid"
        )
        text = plain_name(text)
        return [self[row["id"]] for row in islice((row for row in rows if text in plain_name("|".join(row))), most)]

    def where(self, condition: str, *values: object) -> list[StoredCase]:
        return [self._case(row) for row in self._database.run(f"SELECT * FROM cases WHERE {condition}", *values)]

    def _case(self, row: sqlite3.Row) -> StoredCase:
        return StoredCase(
            row["id"],
            row["hospital"],
            row["pseudonym"],
            row["split"],
            msgspec.json.decode(row["facts"], type=Facts),
            bool(row["draft"]),
            msgspec.json.decode(row["source"], type=SourceFiles),
            self._database.folder,
        )
