"""Each annotator's key. It is part of their address, since Slicer's download sends no header."""

import secrets
from collections.abc import Sequence

from dbt_mass.errors import InputError
from dbt_mass.workspace.store import Workspace

LONGEST_NAME = 64


def owners_key(workspace: Workspace) -> str:
    """A lasting key that names nobody. It takes reading the workspace to know it."""
    return workspace.database.disguised("The owner's key")[:32]


def keys_for(workspace: Workspace, names: Sequence[str]) -> dict[str, str]:
    """Name by key. Names that are given replace the earlier ones, and each keeps its key from one run to the next."""
    database, names = workspace.database, [" ".join(name.split()) for name in names]
    if not all(0 < len(name) <= LONGEST_NAME for name in names):
        raise InputError(f"an annotator's name has 1 to {LONGEST_NAME} characters")
    with database.transaction():
        known = database.column("SELECT name FROM annotators")
        wanted = names or known or ["annotator"]
        for name in set(known) - set(wanted):
            database.run("DELETE FROM annotators WHERE name = ?", name)
        for name in wanted:
            database.run("INSERT OR IGNORE INTO annotators VALUES (?, ?)", name, secrets.token_hex(16))
        return {key: name for name, key in database.run("SELECT name, key FROM annotators ORDER BY rowid")}
