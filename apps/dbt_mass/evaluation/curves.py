"""FROC and ROC. Cases carry weights, so that a bootstrap sample is just another set of weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Curve:
    """Sensitivity against false positives, as the threshold falls."""

    threshold: np.ndarray
    false: np.ndarray
    true: np.ndarray

    def true_at(self, false: float) -> float:
        return float(self.true[self.false <= false].max(initial=0))

    @property
    def area(self) -> float:
        false, true = np.append(0, self.false), np.append(0, self.true)
        return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)


@dataclass(frozen=True)
class Ranking:
    """Scored items, best first, each right or wrong and each from one case. In a tie the wrong come first."""

    score: np.ndarray
    right: np.ndarray
    case: np.ndarray

    @classmethod
    def of(cls, by_case: Sequence[Sequence[tuple[float, bool]]]) -> Self:
        rows = sorted((-score, right, case) for case, items in enumerate(by_case) for score, right in items)
        score, right, case = np.array(rows, float).reshape(-1, 3).T
        return cls(-score, right.astype(bool), case.astype(int))

    def froc(self, weights: np.ndarray, masses: float, scans: float) -> Curve:
        weight = weights[self.case]
        return Curve(self.score, (weight * ~self.right).cumsum() / scans, (weight * self.right).cumsum() / masses)

    def roc(self, weights: np.ndarray) -> Curve | None:
        weight = weights[self.case]
        return roc(self.score, weight * ~self.right, weight * self.right)


def roc(falling_scores: np.ndarray, negatives: np.ndarray, positives: np.ndarray) -> Curve | None:
    """From how many of each class have each score. None unless both classes occur."""
    if not negatives.any() or not positives.any():
        return None
    last_of_tie = np.append(np.diff(falling_scores) != 0, True)
    false, true = (counts.cumsum()[last_of_tie] / counts.sum() for counts in (negatives, positives))
    return Curve(falling_scores[last_of_tie], false, true)
