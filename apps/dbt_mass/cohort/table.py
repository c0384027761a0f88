"""CSV tables as spreadsheets save them: any common separator or letter case, a title, empty rows."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from dbt_mass.errors import InputError, one_line
from dbt_mass.imaging.box import Box

SEPARATORS = ",;\t|"
UNKNOWN = ("", "na", "n/a", "nan", "null", "none", "-")
TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|sum)(\s*[:(=].*|\s+[\w ]+:?)?", re.IGNORECASE)
HEADER_WITHIN = 2**13  # characters
TRUTH = {**dict.fromkeys(("true", "yes", "y", "1"), True), **dict.fromkeys(("false", "no", "n", "0"), False)}

Lines = Iterator[tuple[int, list[str]]]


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

    def box(self, z: str = "z") -> Box:
        x, y, width, height = (self.pixels(column) for column in ("x", "y", "width", "height"))
        first, depth = self.pixels(z, default=0 if z == "z" else None), self.pixels("depth", default=1)
        if min(width, height, depth) < 1:
            raise self.error("width, height and depth must be at least 1")
        return Box(x, y, width, height, first, depth)

    def flag(self, column: str, default: bool) -> bool:
        text = self.text(column).lower()
        if text and text not in TRUTH:
            raise self.error(f"{column} must be true or false, not {text!r}")
        return TRUTH.get(text, default)


def read_table(path: Path, required: Collection[str]) -> list[Row]:
    """The rows under the first line that names all the `required` columns."""
    try:
        # A Mac spells accents another way, which would make two patients of one.
        if found := _below_header(unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")), required):
            return list(_rows(path.name, *found, required))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"{path.name}: {one_line(error)}") from error
    raise InputError(f"{path.name} needs a header with the columns {', '.join(required)}")


def has_columns(path: Path, required: Collection[str]) -> bool:
    """Judged by the file's beginning. False for what is not a table."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _below_header(file.read(HEADER_WITHIN), required) is not None
    except OSError, csv.Error:
        return False


def _below_header(text: str, required: Collection[str]) -> tuple[list[str], Lines] | None:
    for separator in SEPARATORS:
        lines = _lines(text, separator)
        for _, cells in lines:
            if set(required) <= set(header := _as_header(cells)):
                return header, lines
    return None


def _as_header(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]


def _lines(text: str, separator: str) -> Lines:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped


def _rows(name: str, header: list[str], lines: Lines, required: Collection[str]) -> Iterator[Row]:
    if twice := {column for column in header if column and header.count(column) > 1}:
        raise InputError(f"{name} has two columns named {min(twice)}")
    for number, cells in lines:
        row = Row(f"{name} line {number}", dict(zip(header, cells, strict=False)))
        if _as_header(cells) == header or _is_total(row, cells, required):
            continue
        if any(cells[len(header) :]):
            raise row.error("it has more cells than the header")
        yield row


def _is_total(row: Row, cells: list[str], required: Collection[str]) -> bool:
    """It begins with the word, and names no file. So a patient called Sum is kept."""
    names_a_file = any(re.search(r"[/\\]|\.[a-z]", row.text(column), re.IGNORECASE) for column in required)
    return TOTAL.fullmatch(next(filter(None, cells))) is not None and not names_a_file
