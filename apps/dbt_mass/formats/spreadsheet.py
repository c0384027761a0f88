"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dbt_mass.formats.atomic import write_bytes

# Where a cell can start: many spreadsheets split at semicolons or tabs, and then see no quotes round the text.
FORMULA = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def write_csv(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    """The columns are `columns`, then any others in a list of rows. Text that would run as a formula gets a `'`."""
    others = (column for row in rows for column in row) if isinstance(rows, Sequence) else ()
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*columns, *others])))
    writer.writerow({column: _inert(column) for column in writer.fieldnames})
    writer.writerows({column: _inert(value) for column, value in row.items()} for row in rows)
    content = text.getvalue()
    # Excel reads UTF-8 only behind a byte order mark, which other programs trip on.
    write_bytes(path, content.encode("ascii" if content.isascii() else "utf-8-sig", errors="backslashreplace"))


def as_typed(cell: str) -> str:
    """Text as it was before `write_csv` guarded it."""
    bare = cell.removeprefix("'")
    return bare if FORMULA.match(bare) else cell


def _inert(value: object) -> object:
    return FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
