"""The first paper's experiment: folds by patient, and who trains on which hospital."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dbt_mass.cohort.dataset import Case
from dbt_mass.cohort.split import shuffled_patients
from dbt_mass.errors import InputError


@dataclass(frozen=True)
class Fold:
    """Cases by site. Every site has the same number of training scans, so that only their origin differs."""

    training: dict[str, list[Case]]
    testing: dict[str, list[Case]]


def make_folds(cases: Sequence[Case], count: int, seed: int) -> list[Fold]:
    """Every patient tests once. The data sets' own splits are ignored, and so are cases of no known patient."""
    by_patient: dict[str, list[Case]] = {}
    for case in sorted(cases, key=lambda case: case.image.name):
        by_patient.setdefault(case.patient_key, []).append(replace(case, split=""))
    patients = shuffled_patients(cases, seed)
    if not patients:
        raise InputError("cross-validation needs labelled scans whose patients are named in the column patient")
    for site, own in patients.items():
        if len(own) < max(count, 4):
            raise InputError(f"the site {site!r} has {len(own)} labelled patients; {count} folds need {max(count, 4)}")

    def scans(site: str, fold: int, tested: bool) -> list[Case]:
        chosen = (patient for place, patient in enumerate(patients[site]) if (place % count == fold) == tested)
        return [case for patient in chosen for case in by_patient[patient]]

    folds = []
    for fold in range(count):
        available = {site: scans(site, fold, tested=False) for site in patients}
        size = min(map(len, available.values()))
        training = {site: own[:size] for site, own in available.items()}
        folds.append(Fold(training, {site: scans(site, fold, tested=True) for site in patients}))
    return folds
