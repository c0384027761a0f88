"""The keys that seal patients' ids on cards. They stay with the account that trained, never in a model's folder."""

import hashlib
import os
import secrets
from pathlib import Path

from dbt_mass.errors import InputError, one_line

FOLDER_VARIABLE = "DBT_MASS_KEYS"


def key_file(name: str) -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or "~/.dbt-mass/keys").expanduser() / f"{name}.key"


def new_key() -> tuple[str, bytes]:
    """A name and a key. Each model has its own, so handing one to a colleague opens no other model."""
    key = secrets.token_bytes(32)
    file = key_file(_name_of(key))
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        file.touch(0o600)
        file.write_bytes(key)
    except OSError as error:
        raise InputError(
            f"cannot keep the model's key in {file.parent} ({one_line(error)}); "
            f"set {FOLDER_VARIABLE} to a private folder, and run the same command again"
        ) from error
    return _name_of(key), key


def find_key(name: str) -> bytes | None:
    try:
        key = key_file(name).read_bytes()
    except OSError:
        return None
    return key if _name_of(key) == name else None


def _name_of(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:16]
