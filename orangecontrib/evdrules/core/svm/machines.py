"""Fitted support vector machines, one for each pair of classes.

Saved models hold this class, so it never moves, and a new field needs a default.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from .algebra import Kernel

BLOCK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Machines:
    """Fitted machines. That of `pairs[p]` gives Σ αᵢyᵢκ(xᵢ, x) − t, with y = +1 for its second."""

    kernel: Kernel
    vectors: Any  #: the support vectors of all pairs, dense or CSR
    coefficients: Any  #: αᵢyᵢ, sparse, pairs × vectors
    thresholds: np.ndarray  #: t, per pair
    pairs: np.ndarray  #: class indices, pairs × 2
    sigmoids: np.ndarray  #: slope and offset of the log odds, pairs × 2
    prior: np.ndarray  #: per class; the prediction when there are no pairs
    converged: bool

    def decisions(self, X: Any) -> Iterator[np.ndarray]:
        """The decision values, rows × pairs, for one block of rows after another."""
        step = max(BLOCK_CELLS // max(*self.coefficients.shape, 1), 1)
        for start in range(0, max(X.shape[0], 1), step):
            gram = self.kernel.gram(X[start : start + step], self.vectors)
            yield (self.coefficients @ gram.T).T - self.thresholds

    def predict(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class, by the machines' votes, and its probabilities."""
        if not len(self.pairs):
            probabilities = np.tile(self.prior, (X.shape[0], 1))
            return probabilities.argmax(axis=1), probabilities
        classes, blocks = zip(*map(self._predict, self.decisions(X)), strict=True)
        return np.concatenate(classes), np.vstack(blocks)

    def margins(self, X: Any) -> np.ndarray:
        """Rows × classes: the least decision value for the class against any other."""
        blocks = []
        for values in self.decisions(X):
            least = np.tile(np.where(self.prior > 0, np.inf, -np.inf), (len(values), 1))
            for (first, second), value in zip(self.pairs, values.T, strict=True):
                least[:, first] = np.minimum(least[:, first], -value)
                least[:, second] = np.minimum(least[:, second], value)
            blocks.append(least)
        return np.vstack(blocks)

    def _predict(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        identity = sp.identity(len(self.prior), format="csr")
        first, second = identity[self.pairs[:, 0]], identity[self.pairs[:, 1]]
        votes = (values <= 0) @ first + (values > 0) @ second
        # Price et al.'s coupling: 1 / P(class) = 1 + the sum of the odds against it.
        log_odds = np.clip(values * self.sigmoids[:, 0] + self.sigmoids[:, 1], -500, 500)
        against = np.exp(log_odds) @ first + np.exp(-log_odds) @ second
        probabilities = (self.prior > 0) / (1 + against)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return (votes + probabilities / 2).argmax(axis=1), probabilities  # a tie: the likelier
