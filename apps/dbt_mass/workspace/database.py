"""A workspace's SQLite file. What a transaction has committed survives a kill or a power cut."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dbt_mass.errors import InputError, one_line

FORMAT = 1
DATABASE_FILE = "workspace.sqlite"
WAIT_SECONDS = 60  # for another process's transaction


class Database:
    """One connection, shared by threads."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.RLock()
        with self._explaining():
            self._connection = sqlite3.connect(
                folder / DATABASE_FILE, WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        self._connection.row_factory = sqlite3.Row
        if self.value("PRAGMA user_version") > FORMAT:
            raise InputError(f"the workspace {folder} was saved by a newer dbt-mass; upgrade to use it")
        for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            self.run(f"PRAGMA {setting}")
        with self.transaction():
            if self.value("PRAGMA user_version") == 0:
                self._create()
        self.salt: str = self.value("SELECT value FROM settings WHERE name = 'salt'")

    def run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, self._explaining():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self.run(statement, *values)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One inside another is part of it."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE")
            with self._explaining(), self._connection:
                yield

    def copy_to(self, folder: Path) -> None:
        """A consistent copy, even while another process writes."""
        with self._lock, self._explaining(), closing(sqlite3.connect(folder / DATABASE_FILE)) as copy:
            self._connection.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _create(self) -> None:
        for statement in Path(__file__).with_name("schema.sql").read_text(encoding="utf-8").split(";\n"):
            self.run(statement)
        self.run("INSERT INTO settings VALUES ('salt', ?)", secrets.token_hex(16))
        self.run(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:  # a full disk, a read-only folder, a damaged file
            raise InputError(f"cannot use the workspace {self.folder} ({one_line(error)})") from error


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
