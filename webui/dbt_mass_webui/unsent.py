"""Changes to a label that have not been submitted. They are no label: only their own reader ever gets them back."""

import msgspec
from isal import isal_zlib

from dbt_mass.workspace.database import Database
from dbt_mass.workspace.label_values import pack
from dbt_mass_webui.draft import Draft


class Unsent(msgspec.Struct, frozen=True):
    """The draft started from the label `version`, or from a proposal by `model`."""

    draft: Draft
    version: int | None
    model: str | None


class UnsentStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def cases_of(self, reader: str) -> list[str]:
        """The last changed first."""
        return self._database.column("SELECT case_id FROM unsent WHERE reader = ? ORDER BY rowid DESC", reader)

    def get(self, reader: str, case_id: str) -> Unsent | None:
        content = self._database.value("SELECT content FROM unsent WHERE reader = ? AND case_id = ?", reader, case_id)
        return msgspec.msgpack.decode(isal_zlib.decompress(content), type=Unsent) if content else None

    def keep(self, reader: str, case_id: str, unsent: Unsent) -> None:
        self._database.run("INSERT OR REPLACE INTO unsent VALUES (?, ?, ?)", reader, case_id, pack(unsent))

    def drop(self, reader: str, case_id: str) -> None:
        self._database.run("DELETE FROM unsent WHERE reader = ? AND case_id = ?", reader, case_id)
