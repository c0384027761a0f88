"""Label versions. They are only ever added to, and only a person's label is one."""

from dataclasses import dataclass

import msgspec

from dbt_mass.workspace.database import Database, now
from dbt_mass.workspace.label_values import Kind, Label, kind_of, pack, unpack

COLUMNS = "id, case_id, kind, author, time, model, based_on, stale"


@dataclass(frozen=True)
class Version:
    """`model` made the proposal that the author started from. `stale` if they had not seen the version before it."""

    id: int
    case_id: str
    kind: Kind
    author: str
    time: str
    model: str | None
    based_on: int | None
    stale: bool


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        case_id: str,
        label: Label,
        author: str,
        model: str | None = None,
        based_on: int | None = None,
        time: str | None = None,
    ) -> Version:
        kind, content = kind_of(label), pack(label)
        with self._database.transaction():
            latest = self.latest(case_id, kind)
            stale = latest is not None and latest.id != based_on
            row = (case_id, kind, author, time or now(), model, based_on, stale, content)
            self._database.run("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *row)
            return self._where("id = last_insert_rowid()")[0]

    def latest(self, case_id: str, kind: Kind) -> Version | None:
        return next(iter(self._where("kind = ? AND case_id = ? ORDER BY id DESC LIMIT 1", kind, case_id)), None)

    def history(self, case_id: str) -> list[Version]:
        """Newest first."""
        return self._where("kind IN ('mass', 'regions') AND case_id = ? ORDER BY id DESC", case_id)

    def all_latest(self, kind: Kind) -> dict[str, Version]:
        return {v.case_id: v for v in self._where("id IN (SELECT id FROM latest_labels WHERE kind = ?)", kind)}

    def content(self, version_id: int) -> Label:
        return unpack(self._database.value("SELECT content FROM labels WHERE id = ?", version_id))

    def last_case_of(self, author: str) -> str | None:
        case_id: str | None = self._database.value(
            "SELECT case_id FROM labels WHERE author = ? ORDER BY id DESC LIMIT 1", author
        )
        return case_id

    def labelled_cases(self) -> int:
        total: int = self._database.value("SELECT count(DISTINCT case_id) FROM labels")
        return total

    def _where(self, condition: str, *values: object) -> list[Version]:
        rows = self._database.run(f"SELECT {COLUMNS} FROM labels WHERE {condition}", *values)
        return [msgspec.convert(dict(row), Version, strict=False) for row in rows]
