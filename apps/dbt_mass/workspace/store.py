"""A workspace: one local folder with a hospital's cases, labels and models."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path

from dbt_mass.errors import InputError
from dbt_mass.formats.kinds import visible_entries
from dbt_mass.formats.scratch import scratch_folder
from dbt_mass.workspace.cases import Cases
from dbt_mass.workspace.database import DATABASE_FILE, Database
from dbt_mass.workspace.labels import Labels
from dbt_mass.workspace.model_store import ModelStore

UPLOADS = "uploads"


class Workspace:
    """Several processes may have one open at once.

    >>> workspace = Workspace("study")
    >>> [(case.id, workspace.labels.latest(case.id, "mass")) for case in workspace.cases.all()]
    """

    def __init__(self, folder: str | PathLike[str], create: bool = False, device: str = "auto") -> None:
        self.folder = Path(folder).resolve()
        if not is_workspace(self.folder):
            if not create:
                raise InputError(f"{folder} is not a workspace; `dbt-mass import` or `dbt-mass serve` makes one")
            make_private_folder(self.folder)
        self.database = Database(self.folder)
        self.cases, self.labels = Cases(self.database), Labels(self.database)
        self.models = ModelStore(self.database, device)

    def back_up(self, target: Path) -> None:
        """Writes a copy that is itself a workspace. Scans that were imported are not in it, as they stay in place."""
        target = target.resolve()
        if target.is_relative_to(self.folder):
            raise InputError("a backup cannot lie inside its workspace")
        with filled_whole(target, last=DATABASE_FILE) as partial:
            # The rows first: files are only added, so all that they name is still there afterwards.
            self.database.copy_to(partial)
            for name in ("models", UPLOADS):
                if (self.folder / name).exists():
                    shutil.copytree(self.folder / name, partial / name, ignore=shutil.ignore_patterns(".*"))


def restore(backup: Path, target: Path) -> None:
    """The backup is only read, so it may lie on a read-only disk."""
    if not is_workspace(backup):
        raise InputError(f"{backup} is not a backup of a workspace")
    files = [path for path in backup.rglob("*") if path.is_file()]
    with filled_whole(target, last=DATABASE_FILE) as partial:
        for file in files:
            copy = partial / file.relative_to(backup)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        with closing(Database(partial)) as database:
            if database.value("PRAGMA integrity_check") != "ok":
                raise InputError(f"the backup {backup} is damaged")


def is_workspace(folder: Path) -> bool:
    return (folder / DATABASE_FILE).is_file()


@contextmanager
def filled_whole(target: Path, last: str) -> Iterator[Path]:
    """A hidden folder whose content moves into the new `target` at the end, so that a failed run can be repeated."""
    make_private_folder(target)
    partial = scratch_folder(target, ".partial")
    try:
        yield partial
        for path in sorted(partial.iterdir(), key=lambda path: path.name == last):
            path.rename(target / path.name)
    finally:
        shutil.rmtree(partial)


def make_private_folder(folder: Path) -> None:
    """Other accounts on the machine get no access, since it will hold patients' data."""
    folder.mkdir(parents=True, exist_ok=True)
    if visible_entries(folder):
        raise InputError(f"{folder} already holds other files; choose a new or empty folder")
    folder.chmod(0o700)
