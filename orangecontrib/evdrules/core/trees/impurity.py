"""Impurity measures on arrays of class counts. `splitting` holds their compiled counterparts."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import entr

#: A measure's name, or a function of the class proportions.
Impurity = str | Callable[[np.ndarray], float]

NAMES = ("entropy", "gini", "minority", "gain-ratio")


def impurity_of(counts: np.ndarray, impurity: Impurity) -> np.ndarray:
    """The impurity of class counts along the last axis. Entropy is in bits."""
    total = counts.sum(axis=-1, keepdims=True)
    shares = counts / np.where(total > 0, total, 1)
    if callable(impurity):
        return _apply(impurity, shares)
    if impurity == "gini":
        return (shares * (1 - shares)).sum(axis=-1)
    if impurity == "minority":
        return shares.sum(axis=-1) - shares.max(axis=-1)
    return entr(shares).sum(axis=-1) / math.log(2) + 0.0  # which turns -0.0 into 0.0


def information(counts: np.ndarray) -> np.ndarray:
    """2·n·entropy in nats. A split's LRS is its parent's information less its children's."""
    return 2 * math.log(2) * counts.sum(axis=-1) * impurity_of(counts, "entropy")


def _apply(function: Callable[[np.ndarray], float], shares: np.ndarray) -> np.ndarray:
    distinct, where = np.unique(shares.reshape(-1, shares.shape[-1]), axis=0, return_inverse=True)
    values = np.zeros(len(distinct))
    for index in np.flatnonzero(distinct.any(axis=1)):
        value = function(distinct[index].copy())
        if np.ndim(value) or value is None or not math.isfinite(value):
            raise ValueError(
                f"impurity must return a finite number; for the class proportions "
                f"{distinct[index].tolist()} it returned {value!r}"
            )
        values[index] = value
    return values[where.reshape(shares.shape[:-1])]
