"""What is to be predicted, as the searches of rules and of trees both see it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Classes:
    """Each training row's class, its positive weight, and how far the rows are independent."""

    classes: np.ndarray  #: int32, from 0 to n_classes - 1
    weights: np.ndarray  #: relative ones, which average 1, times `repeats`
    n_classes: int
    #: How many independent rows each is worth: more for a count, less in a group. None is one.
    repeats: np.ndarray | None = None
    groups: np.ndarray | None = None  #: each row's, from 0

    @cached_property
    def squares(self) -> np.ndarray:
        """What each row adds to the variance of a sum of weights, if they were tossed for."""
        return self.weights**2 if self.repeats is None else self.weights**2 / self.repeats

    def effective_rows(self, rows: np.ndarray) -> float:
        """The number of independent rows of equal weight that would tell as much as `rows`."""
        return float(self.weights[rows].sum() ** 2 / self.squares[rows].sum())

    def count_rows(self, parts: np.ndarray, n_parts: int) -> np.ndarray:
        """Per part: its rows, each as often as it was counted."""
        return np.rint(np.bincount(parts, self.repeats, n_parts)).astype(np.int64)

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each class."""
        return self.counts()

    @cached_property
    def correlation(self) -> float:
        """Between the classes of two rows of one group."""
        prior = self.totals / max(self.totals.sum(), 1e-300)
        return self.residual_correlation({k: prior[k] for k in np.flatnonzero(prior).tolist()})

    def residual_correlation(self, probabilities: Mapping[int, Any]) -> float:
        """The same, of what `probabilities` (by class) leave unexplained."""
        assert self.groups is not None
        groups, shared, possible = self.groups, 0.0, 0.0
        repeats = (self.weights > 0) * (1.0 if self.repeats is None else self.repeats)
        sizes = np.bincount(groups, repeats).clip(1)
        for each, probability in probabilities.items():
            residuals = (self.classes == each) - probability
            sums, squares = (np.bincount(groups, repeats * residuals**power) for power in (1, 2))
            shared += np.sum((sums**2 - squares) / sizes)
            possible += np.sum(squares * (sizes - 1) / sizes)
        return float(np.clip(shared / possible, 0, 1)) if possible else 0.0

    def counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The weight of each class among `rows` (a mask or positions)."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # much faster than masking twice
        counts = np.bincount(self.classes[rows], self.weights[rows], minlength=self.n_classes)
        return counts.astype(np.float64)

    def tally(self, rows: np.ndarray | slice, parts: np.ndarray, n_parts: int) -> np.ndarray:
        """Parts × classes: the weight of `rows`, given the part that each is in."""
        cells = parts * np.int64(self.n_classes) + self.classes[rows]
        flat = np.bincount(cells, self.weights[rows], n_parts * self.n_classes)
        return flat.astype(np.float64).reshape(n_parts, self.n_classes)

    def take(self, rows: np.ndarray) -> "Classes":
        """The rows at these positions."""
        arrays = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "n_classes"}
        return replace(self, **{k: v[rows] for k, v in arrays.items() if v is not None})
