"""CSV tables as spreadsheets save them: any common separator or letter case, a title, empty rows."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from dbt_mass.errors import InputError, one_line

SEPARATORS = ",;\t|"
UNKNOWN = ("", "na", "n/a", "nan", "null", "none", "-")
TRUTH = {**dict.fromkeys(("true", "yes", "y", "1"), True), **dict.fromkeys(("false", "no", "n", "0"), False)}


@dataclass(frozen=True)
class Row:
    """One line of a table. A column that is absent reads as empty."""

    where: str
    cells: dict[str, str]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.where}: {cause}")

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        text = self.text(column)
        if text.lower() in UNKNOWN:
            return None
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} must be a number, not {text!r}")
        return value

    def pixels(self, column: str, default: int | None = None) -> int:
        if re.fullmatch(r"[1-9]\d{0,2}[.,](?!000)\d{3}|[1-9],000", self.text(column)):
            raise self.error(
                f"{column} is {self.text(column)!r}, which may be thousands or a fraction; write whole pixels"
            )
        value = self.number(column)
        if value is not None:
            return round(value)
        if default is None:
            raise self.error(f"{column} is empty")
        return default

    def flag(self, column: str, default: bool) -> bool:
        text = self.text(column).lower()
        if text and text not in TRUTH:
            raise self.error(f"{column} must be true or false, not {text!r}")
        return TRUTH.get(text, default)


def read_table(path: Path, required: Collection[str]) -> list[Row]:
    """The rows under the first line that names all the `required` columns."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in SEPARATORS:
            lines = _lines(text, separator)
            for _, cells in lines:
                header = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]
                if set(required) <= set(header):
                    return list(_rows(path.name, header, lines))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"{path.name}: {one_line(error)}") from error
    raise InputError(f"{path.name} needs a header with the columns {', '.join(required)}")


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped


def _rows(name: str, header: list[str], lines: Iterator[tuple[int, list[str]]]) -> Iterator[Row]:
    if twice := {column for column in header if column and header.count(column) > 1}:
        raise InputError(f"{name} has two columns named {min(twice)}")
    for number, cells in lines:
        row = Row(f"{name} line {number}", dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.error("it has more cells than the header")
        yield row
