"""Which unlabelled case teaches most. The server and the annotation simulation share these functions."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dbt_mass.workspace.scores import Score

NOISE = 0.25  # Gumbel noise on the log of uncertainty, or the most doubtful cases are all of one kind.


class Scored(NamedTuple):
    id: str
    hospital: str
    score: Score


# Takes the cases to choose from, which are not empty, and those that are labelled already.
Choice = Callable[[Sequence[Scored], Sequence[Scored], np.random.Generator], Scored]


def at_random(pool: Sequence[Scored], _labelled: Sequence[Scored], rng: np.random.Generator) -> Scored:
    return pool[int(rng.integers(len(pool)))]


def likely_mass(pool: Sequence[Scored], labelled: Sequence[Scored], rng: np.random.Generator) -> Scored:
    return at_random([case for case in pool if case.score.likelihood >= 0.5] or pool, labelled, rng)


def uncertain(pool: Sequence[Scored], labelled: Sequence[Scored], rng: np.random.Generator) -> Scored:
    pool = _least_covered(pool, labelled, rng, lambda case: (case.hospital, case.score.likelihood >= 0.5))
    doubt = np.log([case.score.uncertainty + 1e-6 for case in pool])
    return pool[int(np.argmax(doubt + rng.gumbel(0, NOISE, len(pool))))]


def diverse(pool: Sequence[Scored], labelled: Sequence[Scored], rng: np.random.Generator) -> Scored:
    """The case that looks least like any labelled one, by rank, so that an odd scan does not outweigh the rest."""
    pool = _least_covered(pool, labelled, rng, lambda case: case.hospital)
    if not labelled:
        return at_random(pool, labelled, rng)
    looks = np.array([case.score.look for case in (*pool, *labelled)])
    ranks = np.stack([np.searchsorted(np.sort(column), column) for column in looks.T], axis=1).astype(float)
    ours, theirs = ranks[: len(pool)], ranks[len(pool) :]
    gaps = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
    return pool[int(np.argmax(gaps.min(axis=1)))]


CHOICES: dict[str, Choice] = {
    "random": at_random,
    "likely-mass": likely_mass,
    "uncertainty": uncertain,
    "diverse": diverse,
}


def _least_covered(
    pool: Sequence[Scored], labelled: Sequence[Scored], rng: np.random.Generator, stratum: Callable[[Scored], object]
) -> list[Scored]:
    counts = Counter(map(stratum, labelled))
    chosen = min(dict.fromkeys(map(stratum, pool)), key=lambda name: counts[name] + rng.random())
    return [case for case in pool if stratum(case) == chosen]
