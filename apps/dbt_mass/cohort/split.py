"""Splits by patient, never by image: two views of one breast on both sides inflate every figure."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dbt_mass.cohort.dataset import Case
from dbt_mass.errors import InputError


def hold_out(cases: Sequence[Case], share: float, seed: int) -> tuple[list[Case], list[Case]]:
    """Training and validation cases. Test rows, and any other row of a test patient, are in neither.

    Rows marked `validation` are used if there are any; otherwise `share` of each site's patients is drawn.
    """
    tested = _patients(case for case in cases if case.split == "test")
    usable = [case for case in cases if case.split != "test" and case.patient_key not in tested]
    held = _patients(case for case in usable if case.split == "validation")
    if not held:
        for patients in shuffled_patients(usable, seed).values():
            held |= set(patients[: max(round(share * len(patients)), len(patients) > 1)])
    training = [case for case in usable if case.patient_key not in held and case.split != "validation"]
    if not held or not training:
        raise InputError("training needs labelled scans of at least two patients, named in the column patient")
    return training, [case for case in usable if case.patient_key in held]


def shuffled_patients(cases: Iterable[Case], seed: int) -> dict[str, list[str]]:
    """Each site's known patients, in an order that depends on the seed but not on the order of the rows."""
    by_site = defaultdict(set)
    for case in cases:
        if case.patient_key:
            by_site[case.site].add(case.patient_key)
    return {
        site: sorted(patients, key=lambda patient: hashlib.sha256(f"{seed}/{patient}".encode()).digest())
        for site, patients in sorted(by_site.items())
    }


def _patients(cases: Iterable[Case]) -> set[str]:
    return {case.patient_key for case in cases} - {""}
