"""Trends: a numeric column, held within a range, as a line of a model of a numeric target.

The search sees a column's bins in place of its values, so that one histogram scores them all.
"""

import math
from collections.abc import Container, Mapping
from functools import lru_cache, partial
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from ..data.dataset import Features
from ..data.targets import DOWN, UP
from ..model.conditions import Condition
from .binning import Bins
from .search import KNOT_FREEDOM, Beams, Found, Pairs, bitset_of, unpack
from .steps import BIN, COLUMN, TREND

#: A range starts and ends at two of these quantiles.
_KNOTS = (0.01, 0.25, 0.5, 0.75, 0.99)
_FEWEST_VALUES = 5
_DAY = 86400


class Trends:
    """The trends that the search may use."""

    def __init__(
        self, bins: Bins, features: Features, skipped: Container[int], rising: Mapping[int, int]
    ) -> None:
        self.column = lru_cache(maxsize=32)(partial(_column, features))  #: by a step's bytes
        self._bins, self._all_rows = bins, bitset_of(np.ones(features.n_rows, dtype=bool))
        sizes = self._completed(np.diff(bins.bin_start), features.n_rows)
        steps, inner, profiles = [], [], [sp.csr_array((0, len(sizes)))]
        for column in np.flatnonzero(np.diff(bins.first_bin) > _FEWEST_VALUES).tolist():
            if features.is_categorical(column) or column in skipped:
                continue
            own = np.arange(bins.first_bin[column], bins.first_bin[column + 1])
            tops = bins.value[own[:-1]]
            shares = np.cumsum(sizes[own[:-1]]) / sizes[own[:-1]].sum()
            knots = _rounded(tops[np.searchsorted(shares, _KNOTS)], features.is_time[column])
            middles = np.where(
                bins.mixed[own[:-1]], tops / 2 + np.append(tops[0], tops[:-1]) / 2, tops
            )
            for low, high in combinations(np.unique(knots).tolist(), 2):
                if math.isfinite(high - low):
                    profile = ramp(np.append(middles, knots[len(knots) // 2]), low, high)
                    profiles.append(sp.csr_array((profile, own, [0, len(own)]), (1, len(sizes))))
                    steps.append(trend_step(column, low, high))
                    inner.append(int(low > knots[0]) + int(high < knots[-1]))
        self._steps = np.array(steps, dtype=np.int64).reshape(-1, 4)
        self._inner = np.array(inner, dtype=int)
        self._profiles = sp.vstack(profiles, format="csr")
        self._squared = self._profiles.multiply(self._profiles)
        self._allowed = {
            target: np.array([rising.get(at, target) == target for at in self._steps[:, COLUMN]])
            for target in (UP, DOWN)
        }

    def best(
        self, beams: Beams, stats: Pairs, target: int, count: int
    ) -> list[tuple[Found, float]]:
        """The trends along which `stats` rise most, with their LRS, less its freedom.

        `beams` come from a search of the same `stats`, over all the rows.
        """
        if not len(self._steps):
            return []
        first, second = unpack(self._completed(beams.root.copy(), stats.total), stats.unit)
        total_first, total = unpack(stats.total, stats.unit)
        along = self._profiles @ second
        excess = self._profiles @ first - along * total_first / total
        variance = np.maximum(self._squared @ second - along**2 / total, 1e-9)
        scores = np.where(self._allowed[target] & (excess > 0), excess**2 / variance, 0)
        scores -= KNOT_FREEDOM * self._inner
        top = np.argsort(-scores, kind="stable")[:count]
        return [
            (
                Found(target, self._steps[[at]], self._all_rows, knots=int(self._inner[at])),
                float(scores[at]),
            )
            for at in top[scores[top] > 0]
        ]

    def _completed(self, sums: np.ndarray, total: int) -> np.ndarray:
        """Give each column's common bin what the stored ones leave of `total`."""
        sums[self._bins.common_bin] = total - np.add.reduceat(sums, self._bins.first_bin[:-1])
        return sums


def trend_step(column: int, low: float, high: float) -> list[int]:
    return [column, TREND, *np.array([low, high]).view(np.int64).tolist()]


def trend_range(step: np.ndarray) -> Condition:
    """A trend's column, and its range as `low` and `high`."""
    return Condition(int(step[COLUMN]), *step[BIN:].view(np.float64).tolist())


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high` on."""
    return (values.clip(low, high) - low) / (high - low)


def _column(features: Features, step: bytes) -> np.ndarray:
    span = trend_range(np.frombuffer(step, dtype=np.int64))
    values = features.column(span.column)
    if (gaps := np.isnan(values)).any():
        values[gaps] = gap_value(values, span)
    return ramp(values, span.low, span.high)


def gap_value(values: np.ndarray, span: Condition) -> float:
    """What a gap in a trend's column counts as: the median, rounded as the range is."""
    known = values[~np.isnan(values)].clip(span.low, span.high)
    median = np.median(known) if len(known) else span.low
    return float(_rounded(np.array([span.low, median, span.high]))[1].clip(span.low, span.high))


def _rounded(knots: np.ndarray, is_time: bool = False) -> np.ndarray:
    """To about a hundredth of their range; times to days, if they span many."""
    span = knots[-1] - knots[0]
    if not 1e-290 < span < 1e290:
        return knots
    if is_time and span > 20 * _DAY:
        return np.round(knots / _DAY) * _DAY
    digits = -math.floor(math.log10(span / 20))
    return np.array([round(float(knot), digits) + 0.0 for knot in knots])
