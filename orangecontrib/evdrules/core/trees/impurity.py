"""Impurity measures of classes and of numbers. `impurity_sums` has their compiled twins."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import entr

#: A measure's name, or a function of the class proportions or of a numeric target's values.
Impurity = str | Callable[[np.ndarray], float]

NAMES = ("entropy", "gini", "minority", "gain-ratio")
NUMERIC_NAMES = ("squared-error", "absolute-error")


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


def absolute_error(counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean distance from the median, where `counts` weigh rising `values` on the last axis."""
    below = np.cumsum(counts, axis=-1)
    total = np.where(below[..., -1:] > 0, below[..., -1:], 1)
    # Each gap between neighbours is crossed by the lighter side.
    crossing = np.minimum(below, total - below)[..., :-1] / total
    return (crossing * np.maximum(np.diff(values), 0)).sum(axis=-1)


def impurity_of_values(
    function: Callable[[np.ndarray], float], rows: np.ndarray, values: np.ndarray
) -> float:
    """The user's impurity of `values`, each repeated for its `rows`, which may be fractional."""
    ends = np.cumsum(rows)
    ends = np.rint(ends / ends[-1] * max(round(ends[-1]), 1)).astype(np.intp)
    return _checked(function, np.repeat(values, np.diff(ends, prepend=0)), "values")


def _apply(function: Callable[[np.ndarray], float], shares: np.ndarray) -> np.ndarray:
    distinct, where = np.unique(shares.reshape(-1, shares.shape[-1]), axis=0, return_inverse=True)
    values = np.zeros(len(distinct))
    for index in np.flatnonzero(distinct.any(axis=1)):
        values[index] = _checked(function, distinct[index], "class proportions")
    return values[where.reshape(shares.shape[:-1])]


def _checked(function: Callable[[np.ndarray], float], given: np.ndarray, noun: str) -> float:
    value = function(given.copy())
    if np.ndim(value) or value is None or not math.isfinite(value):
        shown = f"{given[:20].tolist()}{' and more' * (len(given) > 20)}"
        raise ValueError(
            f"impurity must return a finite number; for the {noun} {shown} it returned {value!r}"
        )
    return value
