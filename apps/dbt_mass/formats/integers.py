"""DICOM is read as floats, which take twice the room of the whole numbers that they often are."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.scan import Scan

SCREEN_GREYS = 256


class _InexactError(InputError):
    """An `InputError`, so that `Scan.slice` lets it through."""


def written_compactly[Written](scan: Scan, write: Callable[[Scan], Written], for_viewing: bool = False) -> Written:
    """`write(scan)`, with 16-bit integers for floats if that changes no value. It may be broken off and repeated.

    A DICOM window makes fractions. `for_viewing` rounds them, where a slice keeps more greys than a screen shows.
    """
    for dtype in (np.uint16, np.int16):
        with suppress(_InexactError):
            return write(replace(scan, decode=partial(_as_integers, scan, dtype, for_viewing)))
    return write(scan)


def _as_integers(scan: Scan, dtype: type[np.integer], rounds: bool, z: int, _halvings: int) -> np.ndarray:
    pixels = scan.slice(z)
    if pixels.dtype.kind != "f":
        return pixels
    if rounds and np.ptp(pixels) > SCREEN_GREYS:
        pixels = np.rint(pixels)
    with np.errstate(invalid="ignore"):
        whole = pixels.astype(dtype)
    if not np.array_equal(whole, pixels):
        raise _InexactError
    return whole
