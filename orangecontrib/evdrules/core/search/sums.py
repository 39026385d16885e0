"""What a search sums over rows: pairs of numbers in fixed point, each packed into one integer.

A sum is then one addition, exact, and the same in any order.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..data.targets import UP, Classes, Numbers
from ..jit import kernel
from .measures import LOW, LRS, MEAN


class Pairs(NamedTuple):
    packed: np.ndarray
    unit: float
    total: int

    def where(self, positive: np.ndarray) -> "Pairs":
        """These pairs, with the first number zeroed outside the mask `positive`."""
        packed = np.empty_like(self.packed)
        return Pairs(packed, self.unit, _keep_first(self.packed, positive, packed))

    def placed(self, rows: np.ndarray, n_rows: int) -> "Pairs":
        """As those of `rows`, among zeros for the others."""
        packed = np.zeros(n_rows, dtype=np.int64)
        packed[rows] = self.packed
        return self._replace(packed=packed)


class Sums(NamedTuple):
    """The pairs, and the measure that a search makes of their sums. See `measures`."""

    measure: int
    stats: Pairs
    sizes: Pairs | None = None  #: (positives, rows), unless `stats` ends in the rows' weights
    damping: float = 0.0  #: added to a rule's variance

    @property
    def prior(self) -> float:
        """The first number's total over the second's."""
        first, second = unpack(self.stats.total, self.stats.unit)
        return first / second if second else 0.0


def class_sums(outcomes: Classes, side: int, weights: Pairs) -> Sums:
    """For the LRS of a class. `weights` holds each row's twice."""
    return Sums(LRS, weights.where(outcomes.classes == side))


def score_sums(outcomes: Numbers, side: int, weights: Pairs) -> Sums:
    """For standardised values, on rows that all weigh 1."""
    return Sums(
        MEAN, pack(outcomes.values, outcomes.weights, 1 if side == UP else -1, weights.unit)
    )


def pack(first: np.ndarray, second: np.ndarray, times: float = 1, unit: float = 0) -> Pairs:
    """Pack a signed number, multiplied by `times`, and one that is not negative.

    Whole numbers stay exact. A `unit` must come from pairs whose sums are no smaller.
    """
    if not unit:
        largest_sum = max(np.abs(first).sum() * abs(times), second.sum(), 1e-30)
        unit = 2.0 ** (math.ceil(math.log2(largest_sum)) - 30)
    packed = np.empty(len(first), dtype=np.int64)
    return Pairs(packed, unit, _pack(first, second, times / unit, 1 / unit, packed))


def unpack(packed: Any, unit: float) -> tuple[Any, Any]:
    """The two numbers of a pair, or of an array of pairs."""
    return (packed >> 32) * unit, (packed & LOW) * unit


@kernel
def _keep_first(pairs: np.ndarray, keep: np.ndarray, result: np.ndarray) -> int:
    total = 0
    for row in range(len(pairs)):
        result[row] = pair = pairs[row] & ((-np.int64(keep[row]) << 32) | LOW)
        total += pair
    return total


@kernel
def _pack(
    first: np.ndarray, second: np.ndarray, upper: float, lower: float, packed: np.ndarray
) -> Any:
    total = np.int64(0)
    for row in range(len(packed)):
        high, low = np.rint(first[row] * upper), np.rint(second[row] * lower)
        packed[row] = pair = (np.int64(np.int32(high)) << 32) + np.int64(np.int32(low))
        total += pair
    return total
