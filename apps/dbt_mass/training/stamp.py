"""Tells whether interrupted work is being resumed with the same inputs. If not, its record would be untrue."""

import hashlib
from collections.abc import Sequence

import msgspec

from dbt_mass.cohort.dataset import Case, file_digest


def stamp_of(cases: Sequence[Case], *settings: object) -> str:
    rows = [
        (case.identities, case.marks, case.spacing, [file_digest(path) for path in (case.mask, case.regions) if path])
        for case in cases
    ]
    return hashlib.sha256(msgspec.json.encode((rows, settings))).hexdigest()
