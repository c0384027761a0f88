"""Files that are either whole or absent."""

import secrets
from pathlib import Path


def partial_in(folder: Path) -> Path:
    """A hidden name for work in progress, which a search for scans passes over."""
    return folder / f".{secrets.token_hex(4)}.partial"


def write_bytes(path: Path, content: bytes) -> None:
    partial = partial_in(path.parent)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
