"""Plain tables for the terminal."""

from collections.abc import Iterable, Sequence


def in_columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, *([" ".join(str(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=False)).rstrip() for line in lines)
