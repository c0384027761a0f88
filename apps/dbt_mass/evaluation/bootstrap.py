"""95% intervals, by resampling patients: a patient's images are not independent."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from dbt_mass.cohort.case import Case
from dbt_mass.evaluation.figures import COUNTS

SAMPLES = 1000


def intervals(cases: Sequence[Case], figures: Callable[[np.ndarray], Mapping[str, float]]) -> dict[str, list[float]]:
    """`figures` takes each case's weight in a sample. A case of no known patient is a patient of its own.

    There are no intervals for one patient, nor for a figure that most samples cannot give.
    """
    samples = defaultdict(list)
    for weights in resampled(cases):
        for name, value in figures(weights).items():
            samples[name].append(value)
    return {
        name: np.percentile(values, (2.5, 97.5)).tolist()
        for name, values in samples.items()
        if name not in COUNTS and len(values) > SAMPLES / 2
    }


def resampled(cases: Sequence[Case]) -> Iterator[np.ndarray]:
    """How often each case is in each sample."""
    patients, patient_of = np.unique([case.patient_key or str(case.image) for case in cases], return_inverse=True)
    rng = np.random.default_rng(0)
    for _ in range(SAMPLES if len(patients) > 1 else 0):
        drawn = np.bincount(rng.integers(len(patients), size=len(patients)), minlength=len(patients))
        yield drawn[patient_of].astype(float)
