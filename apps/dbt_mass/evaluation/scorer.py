"""Scores a cohort so that an interrupted run resumes: what each case gave is kept in a file beside the report."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from dbt_mass.cohort.case import Case
from dbt_mass.cohort.fingerprint import fingerprint
from dbt_mass.cohort.spread import Cluster
from dbt_mass.evaluation.gallery import Mistake
from dbt_mass.evaluation.outcomes import Judge, Outcome, over_cases
from dbt_mass.evaluation.report import GALLERY
from dbt_mass.formats.atomic import write_bytes

KEPT = ".scored"
NO_CASE = Case(Path())  # in a kept outcome, since a case names its patient


class Scorer:
    """A context. A run that ends well leaves only the files that it used."""

    def __init__(self, cases: Sequence[Case], out: Path, cluster: Cluster | None = None, redo: bool = False) -> None:
        self._cases, self._folder, self._cluster, self._redo = cases, out / KEPT, cluster, redo
        self._used: set[str] = set()

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        for file in () if failure else list(self._folder.iterdir()):
            if file.name not in self._used:
                file.unlink(missing_ok=True)

    def identities(self) -> dict[Case, tuple[str, ...]]:
        """As `Case.identities`, which reads every file through."""
        identities = {}
        for index, digest in self._each(_digest, str, "Checking", lambda case: case.image):
            case = self._cases[index]
            identities[case] = tuple(filter(None, (digest, case.patient_key)))
        return identities

    def outcomes(self, judge: Judge) -> list[Outcome]:
        """In the cases' order, with pictures of only as many mistakes as a report shows."""
        outcomes, worst = {}, _WorstMistakes()
        for index, outcome in self._each(partial(_judged, judge), Outcome, "Scoring", lambda case: (judge, case)):
            outcomes[index] = replace(outcome, case=self._cases[index], mistakes=())
            worst.add(index, outcome.mistakes)
        for index, mistake in worst:
            outcomes[index] = replace(outcomes[index], mistakes=(*outcomes[index].mistakes, mistake))
        return [outcomes[index] for index in range(len(self._cases))]

    def _each(
        self, work: Callable[[Case], Any], kind: type, title: str, inputs: Callable[[Case], object]
    ) -> Iterator[tuple[int, Any]]:
        decode: Callable[[bytes], Any] = msgspec.msgpack.Decoder(kind, dec_hook=_from_plain).decode
        files = [self._folder / fingerprint(inputs(case)) for case in self._cases]
        self._used |= {file.name for file in files}
        waiting = []
        for index, file in enumerate(files):
            kept = None
            with suppress(FileNotFoundError, msgspec.DecodeError):
                kept = None if self._redo else decode(file.read_bytes())
            if kept is None:
                waiting.append(index)
            else:
                yield index, kept
        for place, value in over_cases(work, [self._cases[index] for index in waiting], title, self._cluster):
            content = msgspec.msgpack.encode(value, enc_hook=_to_plain)
            write_bytes(files[waiting[place]], content)
            yield waiting[place], decode(content)


class _WorstMistakes:
    """The misses with the lowest scores and the false positives with the highest, whatever order they come in."""

    def __init__(self) -> None:
        self._kept: dict[bool, list[tuple[float, int, int, Mistake]]] = {True: [], False: []}

    def add(self, index: int, mistakes: Sequence[Mistake]) -> None:
        for place, mistake in enumerate(mistakes):
            kept, score = self._kept[mistake.is_miss], mistake.score or 0
            push = heapq.heappush if len(kept) < GALLERY else heapq.heappushpop
            push(kept, (-score if mistake.is_miss else score, index, place, mistake))

    def __iter__(self) -> Iterator[tuple[int, Mistake]]:
        return ((index, mistake) for kept in self._kept.values() for _, index, _, mistake in sorted(kept))


def _digest(case: Case) -> str:
    return case.identities[0]


def _judged(judge: Judge, case: Case) -> Outcome:
    return replace(judge(case), case=NO_CASE)


def _to_plain(value: np.ndarray | np.generic | Path) -> object:
    return str(value) if isinstance(value, Path) else value.tolist()


def _from_plain(kind: type, value: Any) -> object:
    return np.array(value) if kind is np.ndarray else kind(value)
