"""Turns a voting scheme's share into the chance that a finding is a mass, without changing the order of findings."""

import math
from typing import Self

import msgspec
import numpy as np

TRUST = 1.0  # in the curve to start from: enough that a few findings, or hits alone, cannot make it a step
LEAST_SLOPE = 1.0


class Calibration(msgspec.Struct, frozen=True):
    """A logistic curve (Platt scaling)."""

    slope: float = 8.0
    intercept: float = -3.0

    def __call__(self, share: float) -> float:
        return 0.5 + 0.5 * math.tanh((self.slope * share + self.intercept) / 2)

    def fitted(self, shares: np.ndarray, hits: np.ndarray) -> Self:
        """The most likely curve, held towards this one."""
        from scipy.optimize import minimize

        start = np.array([self.slope, self.intercept])

        def cost(curve: np.ndarray) -> float:
            odds = curve[0] * shares + curve[1]
            # Shares span about half of 0 to 1, so a change of slope counts for less.
            return float(np.logaddexp(0, np.where(hits, -odds, odds)).sum() + TRUST * (curve - start) ** 2 @ (0.1, 1))

        slope, intercept = minimize(cost, start, bounds=[(LEAST_SLOPE, None), (None, None)]).x.round(4).tolist()
        return type(self)(slope, intercept)
