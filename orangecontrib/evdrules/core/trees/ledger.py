"""One node's rows as sums that add up, from which any split of them can be worked out."""

from typing import Any

import numpy as np

from ..data.targets import DOWN, Numbers
from ..model.tallies import Tally
from .contrasts import evenness, split_lrs
from .impurity import NAMES, NUMERIC_NAMES, absolute_error, impurity_of
from .labels import binned


class Ledger:
    """The sums are the classes' weights; or for numbers the weight,
    the deviations from the node's mean, their squares, and the weight in each bin. Last comes
    their `heaviness`.
    """

    def __init__(self, target: Any, rows: np.ndarray) -> None:
        self.target, self.rows, self.is_numeric = target, rows, isinstance(target, Numbers)
        self.tally, whole = Tally.whole(target, rows), np.zeros(len(rows), dtype=np.int64)
        if self.is_numeric:
            self._bins, bins = binned(target, rows, whole, 1)
            self._centres = bins.means
        heavy = target.heaviness
        self._heavy = (target.weights if heavy is None else heavy)[rows]
        self.total = self.sums(whole, 1)[0]

    def sums(self, parts: np.ndarray, n_parts: int) -> np.ndarray:
        heavy = np.bincount(parts, self._heavy, n_parts)
        if not self.is_numeric:
            return np.column_stack([self.target.tally(self.rows, parts, n_parts), heavy])
        weights, width = self.target.weights[self.rows], len(self._centres)
        away = self.target.values[self.rows] - self.tally.means[0]
        powers = [np.bincount(parts, weights * away**power, n_parts) for power in range(3)]
        bins = np.bincount(parts * width + self._bins, weights, n_parts * width)
        return np.column_stack([*powers, bins.reshape(n_parts, width), heavy])

    def counts(self, sums: np.ndarray) -> np.ndarray:
        return np.maximum(sums[..., :1] if self.is_numeric else sums[..., :-1], 0)

    def moments(self, sums: np.ndarray) -> np.ndarray:
        """Along the last axis: the mean less the node's, and the variance."""
        first, second = (sums[..., at] / np.maximum(sums[..., 0], 1e-300) for at in (1, 2))
        return np.stack([first, np.maximum(second - first**2, 0)], axis=-1)

    def levels(self, sums: np.ndarray, target: int) -> np.ndarray:
        """The share of a class; or how far the mean lies in a direction, in standard deviations."""
        if not self.is_numeric:
            return sums[..., target] / sums[..., :-1].sum(axis=-1)
        spread = np.sqrt(self.tally.variances[0]) or 1
        return self.moments(sums)[..., 0] / (-spread if target == DOWN else spread)

    def impurities(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        if not self.is_numeric:
            return {name: impurity_of(self.counts(sums), name) for name in NAMES[:3]}
        absolute = absolute_error(np.maximum(sums[..., 3:-1], 0), self._centres)
        return dict(zip(NUMERIC_NAMES, (self.moments(sums)[..., 1], absolute), strict=True))

    def lrs(self, sums: np.ndarray) -> np.ndarray:
        """Of splits × branches × sums."""
        size, flat = len(sums), sums.reshape(-1, sums.shape[2])
        nodes, branches = (
            Tally(self.counts(each), self.moments(each) if self.is_numeric else None)
            for each in (self.total[None], flat)
        )
        discount = self.tally.weights[0] / self.target.squares[self.rows].sum()
        owners = np.repeat(np.arange(size), sums.shape[1])
        lrs = split_lrs(nodes.take(np.zeros(size, dtype=int)), branches, owners, discount)
        return lrs * evenness(branches.weights, flat[:, -1], owners, size)
