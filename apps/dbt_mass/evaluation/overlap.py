"""Agreement between two masks."""

from typing import NamedTuple, Self

import cv2
import numpy as np


class Confusion(NamedTuple):
    """Pixel counts. A rate whose denominator is empty is None."""

    true_positive: float = 0
    false_positive: float = 0
    false_negative: float = 0
    true_negative: float = 0

    @classmethod
    def of(cls, found: np.ndarray, truth: np.ndarray) -> Self:
        both, flagged, real = (int(np.count_nonzero(mask)) for mask in (found & truth, found, truth))
        return cls(both, flagged - both, real - both, found.size - flagged - real + both)

    def plus(self, other: Confusion) -> Confusion:
        return Confusion(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @property
    def real(self) -> float:
        return self.true_positive + self.false_negative

    @property
    def dice(self) -> float | None:
        """Only where the structure exists. A miss scores 0."""
        return 2 * self.true_positive / (self.real + self.true_positive + self.false_positive) if self.real else None

    @property
    def jaccard(self) -> float | None:
        return self.true_positive / (self.real + self.false_positive) if self.real else None

    @property
    def accuracy(self) -> float | None:
        return _ratio(self.true_positive + self.true_negative, sum(self))

    @property
    def balanced_accuracy(self) -> float | None:
        rates = self.sensitivity, self.specificity
        return None if rates[0] is None or rates[1] is None else (rates[0] + rates[1]) / 2

    @property
    def sensitivity(self) -> float | None:
        return _ratio(self.true_positive, self.real)

    @property
    def specificity(self) -> float | None:
        return _ratio(self.true_negative, self.true_negative + self.false_positive)

    @property
    def false_positive_rate(self) -> float | None:
        return _ratio(self.false_positive, self.true_negative + self.false_positive)

    @property
    def false_negative_rate(self) -> float | None:
        return _ratio(self.false_negative, self.real)


def boundary_distances(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Pixels from each point of either boundary to the other boundary. The image's own edge is no boundary."""
    edges = [
        mask & ~cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(bool) for mask in (found, truth)
    ]
    if not all(edge.any() for edge in edges):
        return np.empty(0)
    away = [cv2.distanceTransform((~edge).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for edge in edges]
    return np.concatenate([away[0][edges[1]], away[1][edges[0]]])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
