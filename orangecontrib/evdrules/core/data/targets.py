"""What is to be predicted, as the searches of rules and of trees both see it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

#: A numeric target's two directions, which take the place of two classes.
UP, DOWN = 0, 1
# A value is wild if it lies this many times the range of the others beyond them. The others are
# all but this share at either end, and all but two at least.
_WILD, _EXTREME = 2, 0.01
# Where all but a few values are equal, their range says little. So many typical deviations are
# never an error.
_PLAUSIBLE = 100

Rows = np.ndarray | slice


class Target:
    """Each training row's outcome, its positive weight, and how far the rows are independent."""

    weights: np.ndarray  #: relative ones, which average 1, times `repeats`
    #: How many independent rows each is worth: more for a count, less in a group. None is one.
    repeats: np.ndarray | None
    groups: np.ndarray | None  #: each row's, from 0
    #: Groups that the table suggests though the user named none. They only withhold "sound".
    suspected: np.ndarray | None
    times: np.ndarray | None  #: each row's place in a series, from 0; they too only withhold it
    series: str  #: the column that `times` come from

    @property
    def outcomes(self) -> np.ndarray:
        """Each row's class or value."""
        raise NotImplementedError

    @property
    def correlation(self) -> float:
        """Between the outcomes of two rows of one group."""
        raise NotImplementedError

    def counts(self, rows: Rows = slice(None)) -> np.ndarray:
        """The weight of each class among `rows` (a mask or positions). Numbers are one class."""
        raise NotImplementedError

    @cached_property
    def totals(self) -> np.ndarray:
        """`counts` of all the rows."""
        return self.counts()

    @cached_property
    def squares(self) -> np.ndarray:
        """What each row adds to the variance of a sum of weights, if they were tossed for."""
        return self.weights**2 if self.repeats is None else self.weights**2 / self.repeats

    @cached_property
    def heaviness(self) -> np.ndarray | None:
        """Per row: its `squares`, its class's usual weight aside.

        None if that is in proportion to its weight, as for equal weights, counts and groups.
        """
        own = self.squares / self.weights
        if isinstance(self, Classes):
            usual = np.bincount(self.classes, self.squares, self.n_classes)
            own = own * self.totals[self.classes] / usual[self.classes]
        return own * self.weights if np.ptp(own) > 1e-6 * own.max() else None

    def effective_rows(self, rows: Rows) -> float:
        """The number of independent rows of equal weight that would tell as much as `rows`."""
        return float(self.weights[rows].sum() ** 2 / self.squares[rows].sum())

    def count_rows(self, parts: np.ndarray, n_parts: int) -> np.ndarray:
        """Per part: its rows, each as often as it was counted."""
        return np.rint(np.bincount(parts, self.repeats, n_parts)).astype(np.int64)

    def correlation_of(self, kinds: Iterable[np.ndarray]) -> float:
        """Within groups, of residuals; several `kinds` of them are pooled."""
        assert self.groups is not None
        groups, shared, possible = self.groups, 0.0, 0.0
        repeats = (self.weights > 0) * (1.0 if self.repeats is None else self.repeats)
        sizes = np.bincount(groups, repeats).clip(1)
        for residuals in kinds:
            sums, squares = (np.bincount(groups, repeats * residuals**power) for power in (1, 2))
            shared += np.sum((sums**2 - squares) / sizes)
            possible += np.sum(squares * (sizes - 1) / sizes)
        return float(np.clip(shared / possible, 0, 1)) if possible else 0.0

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions."""
        own = {name: getattr(self, name) for name in self.__dataclass_fields__}  # type: ignore[attr-defined]
        return type(self)(**{k: v[rows] if np.ndim(v) else v for k, v in own.items()})


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """A categorical target."""

    classes: np.ndarray  #: int32, from 0 to n_classes - 1
    weights: np.ndarray
    n_classes: int
    repeats: np.ndarray | None = None
    groups: np.ndarray | None = None
    suspected: np.ndarray | None = None
    times: np.ndarray | None = None
    series: str = ""

    @property
    def outcomes(self) -> np.ndarray:
        return self.classes

    @cached_property
    def correlation(self) -> float:
        prior = self.totals / max(self.totals.sum(), 1e-300)
        return self.residual_correlation({k: prior[k] for k in np.flatnonzero(prior).tolist()})

    def residual_correlation(self, probabilities: Mapping[int, Any]) -> float:
        """The same, of what `probabilities` (by class) leave unexplained."""
        return self.correlation_of((self.classes == k) - p for k, p in probabilities.items())

    def counts(self, rows: Rows = slice(None)) -> np.ndarray:
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # much faster than masking twice
        counts = np.bincount(self.classes[rows], self.weights[rows], minlength=self.n_classes)
        return counts.astype(np.float64)

    def usual_weights(self) -> np.ndarray:
        """Per class: its rows' mean weight; 1 if it has none."""
        rows = np.bincount(self.classes, self.repeats, self.n_classes)
        return np.divide(self.totals, rows, out=np.ones(len(rows)), where=rows > 0)

    def tally(self, rows: Rows, parts: np.ndarray, n_parts: int) -> np.ndarray:
        """Parts × classes: the weight of `rows`, given the part that each is in."""
        cells = parts * np.int64(self.n_classes) + self.classes[rows]
        flat = np.bincount(cells, self.weights[rows], n_parts * self.n_classes)
        return flat.astype(np.float64).reshape(n_parts, self.n_classes)


@dataclass(frozen=True, eq=False)
class Numbers(Target):
    """A numeric target."""

    values: np.ndarray  #: finite
    weights: np.ndarray
    repeats: np.ndarray | None = None
    groups: np.ndarray | None = None
    suspected: np.ndarray | None = None
    times: np.ndarray | None = None
    exposure: np.ndarray | None = None  #: positive; each value is then a total over it
    series: str = ""

    @property
    def outcomes(self) -> np.ndarray:
        return self.values

    @cached_property
    def mean(self) -> float:
        return self.mean_of(slice(None))

    @cached_property
    def variance(self) -> float:
        return float(np.average((self.values - self.mean) ** 2, weights=self.weights))

    def mean_of(self, rows: Rows) -> float:
        """The weighted mean of `rows`; NaN if they weigh nothing."""
        values, weights = self.values[rows], self.weights[rows]
        if not weights.any():
            return math.nan
        # Measured from one of the values, so that the mean of equal ones is exact.
        return float(values[0] + np.sum(weights / weights.sum() * (values - values[0])))

    @cached_property
    def correlation(self) -> float:
        return self.residual_correlation({UP: self.mean})

    def residual_correlation(self, predictions: Mapping[int, Any]) -> float:
        """The same, of what `predictions[UP]` leave unexplained. Wild values must not hide it."""
        residuals = replace(self, values=self.values - predictions[UP])
        return self.correlation_of([residuals.scores().values])

    def counts(self, rows: Rows = slice(None)) -> np.ndarray:
        return np.array([self.weights[rows].sum()])

    def standardised(self) -> Self:
        """With mean 0 and, unless all are equal, variance 1."""
        centred = self.values - self.mean
        centred /= np.abs(centred).max() or 1  # first, so that the squares cannot overflow
        variance = np.average(centred**2, weights=self.weights)
        return replace(self, values=centred / (math.sqrt(variance) or 1))

    def scores(self) -> Self:
        """The ranks as standardised normal scores, which no tail of the values can disturb."""
        ranks = rankdata(self.values)
        return replace(self, values=ndtri((ranks - 0.5) / len(ranks))).standardised()

    def absurd(self) -> np.ndarray:
        """Which values are wild even on a logarithmic scale: errors, rather than a long tail."""
        away = self.values - np.median(self.values)
        if not away.any():
            return np.zeros(len(away), dtype=bool)
        logs = replace(self, values=np.arcsinh(away / np.median(np.abs(away[away != 0]))))
        return (logs.tamed().values != logs.values) & (np.abs(logs.values) > np.arcsinh(_PLAUSIBLE))

    def tamed(self) -> Self:
        """With the few wild values drawn in, lest they swamp the squared error of all the rest."""
        low, high = math.inf, -math.inf
        # Among distinct values too, or many zeros would make every other value look wild.
        for values in np.sort(self.values), np.unique(self.values):
            extreme = max(2, int(_EXTREME * len(values)))
            if len(values) > 4 * extreme:
                least, most = values[extreme], values[-1 - extreme]
                low = min(low, least - _WILD * (most - least))
                high = max(high, most + _WILD * (most - least))
        return replace(self, values=self.values.clip(low, high)) if low < high else self
