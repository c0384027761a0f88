"""A workspace's SQLite file. What a transaction has committed survives a kill or a power cut."""

import hmac
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from dbt_mass.errors import InputError, one_line

FORMAT = 1
DATABASE_FILE = "workspace.sqlite"
WAIT_SECONDS = 60  # for another process's transaction
NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "afp", "sshfs", "lustre", "gpfs", "beegfs", "ceph", "gluster")


class Database:
    """One connection, shared by threads. `called` is what messages call it."""

    def __init__(self, folder: Path, called: str = "") -> None:
        self.folder, self._lock = folder, threading.RLock()
        self._called = called or f"the workspace {folder}"
        with self._explaining():
            self._connection = sqlite3.connect(
                folder / DATABASE_FILE, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        self._connection.row_factory = sqlite3.Row
        if self._format() > FORMAT:
            self.close()
            raise InputError(f"{self._called} was saved by a newer dbt-mass; upgrade to use it")
        # The faster journal needs shared memory, and is corrupted when two machines open it.
        journal = "TRUNCATE" if _is_on_a_share(folder) else "WAL"
        for setting in (f"journal_mode = {journal}", "synchronous = FULL", "foreign_keys = ON"):
            self.run(f"PRAGMA {setting}")
        if not self._format():
            self._create()
        self._salt: str = self.value("SELECT value FROM settings WHERE name = 'salt'")

    def disguised(self, text: str) -> str:
        """A hash that only this workspace can make."""
        return hmac.digest(self._salt.encode(), text.encode(), "sha256").hex()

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

    def _format(self) -> int:
        number: int = self.value("PRAGMA user_version")
        return number

    def _create(self) -> None:
        with self.transaction():
            if self._format():  # Another process was first.
                return
            for statement in Path(__file__).with_name("schema.sql").read_text(encoding="utf-8").split(";\n"):
                self.run(statement)
            self.run("INSERT INTO settings VALUES ('salt', ?)", secrets.token_hex(16))
            self.run(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.IntegrityError, sqlite3.ProgrammingError:
            raise
        except UnicodeEncodeError:
            raise InputError("a name is not valid Unicode") from None
        except sqlite3.DatabaseError as error:  # a full disk, a read-only folder, a damaged file
            hint = "; is the disk full, or no longer connected?" if "disk I/O" in str(error) else ""
            raise InputError(f"cannot use {self._called} ({one_line(error)}){hint}") from error


def _is_on_a_share(folder: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(mount.mountpoint)]
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    # Windows lists no mount for a share that has no drive letter, and marks one that has as remote.
    return not mount or "remote" in mount.opts.split(",") or any(kind in mount.fstype for kind in NETWORK_FILE_SYSTEMS)


def now() -> str:
    return in_utc(datetime.now(UTC))


def in_utc(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
