"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from dbt_mass.formats.atomic import write_bytes

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    """The columns are `columns`, then any others that a row has. Text that would run as a formula gets a `'`."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*columns, *(column for row in rows for column in row)])))
    writer.writeheader()
    writer.writerows({column: _inert(value) for column, value in row.items()} for row in rows)
    content = text.getvalue()
    # Excel reads UTF-8 only behind a byte order mark, which other programs trip on.
    write_bytes(path, content.encode("ascii" if content.isascii() else "utf-8-sig", errors="backslashreplace"))


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value
