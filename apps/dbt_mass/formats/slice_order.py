"""The order of a volume's slices, and whether they are all there."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dbt_mass.errors import InputError


def natural_order(path: Path) -> list[str | int]:
    """`2` before `10`, in any letter case."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).casefold()))]


def name_pattern(path: Path) -> str:
    """What the names of one export's files share, whether they are numbered or named by UIDs or hashes."""
    return re.sub(r"\b[\da-f]{8,}\b|\d+", "#", path.name.casefold())


def check_even(places: Sequence[float]) -> None:
    """For sorted positions or numbers."""
    steps = np.diff(places)
    if steps.min() == 0:
        raise InputError("two of its slices are at the same position")
    if steps.max() > 1.5 * steps.min():
        raise InputError("the series has slices missing")


def check_numbering(paths: Sequence[Path]) -> None:
    """For files in natural order. Where their names differ in one number alone, it must have no gaps."""
    parts = [natural_order(Path(path.stem)) for path in paths]
    if len({len(own) for own in parts}) == 1:
        varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
        if len(varying) == 1 and isinstance(varying[0][0], int):
            check_even(sorted(varying[0]))
