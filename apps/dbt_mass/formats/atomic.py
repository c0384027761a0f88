"""Files that are either whole or absent."""

import secrets
from pathlib import Path


def write_bytes(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
