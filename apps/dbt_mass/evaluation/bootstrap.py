"""95% intervals, by resampling patients: a patient's images are not independent."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dbt_mass.cohort.dataset import Case
from dbt_mass.evaluation.figures import COUNTS

SAMPLES = 1000


def intervals(cases: Sequence[Case], figures: Callable[[np.ndarray], Mapping[str, float]]) -> dict[str, list[float]]:
    """`figures` takes each case's weight in a sample. A case of no known patient is a patient of its own.

    There are no intervals for one patient, nor for a figure that most samples cannot give.
    """
    patients, patient_of = np.unique([case.patient_key or str(case.image) for case in cases], return_inverse=True)
    if len(patients) < 2:
        return {}
    rng, samples = np.random.default_rng(0), defaultdict(list)
    for _ in range(SAMPLES):
        drawn = np.bincount(rng.integers(len(patients), size=len(patients)), minlength=len(patients))
        for name, value in figures(drawn[patient_of].astype(float)).items():
            samples[name].append(value)
    return {
        name: np.percentile(values, (2.5, 97.5)).tolist()
        for name, values in samples.items()
        if name not in COUNTS and len(values) > SAMPLES / 2
    }
