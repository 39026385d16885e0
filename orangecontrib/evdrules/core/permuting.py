"""The one place that shuffles the target, for the nulls of rules and of trees."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .jit import lean_kernel
from .targets import Classes


class Shuffler:
    """Shuffles of a whole target. Each depends on the seed and its own number alone."""

    def __init__(self, target: Classes, seed: int) -> None:
        self.target, self._seed = target, seed
        # Weights that balance the classes belong to the class and move with it; the rest stays.
        means = target.totals / np.bincount(target.classes, minlength=target.n_classes).clip(1)
        self._class_weights = means
        balances = np.ptp(means[means > 0])
        self._row_weights = target.weights / means[target.classes] if balances else None

    def __call__(self, number: int) -> Classes:
        classes = self.target.classes.copy()
        _shuffle(classes, np.random.default_rng([self._seed, number]).random(len(classes)))
        if self._row_weights is None:
            return replace(self.target, classes=classes)
        weights = self._row_weights * self._class_weights[classes]
        return replace(self.target, classes=classes, weights=weights / weights.mean())


def orders_within(parts: np.ndarray, key: Sequence[int]) -> Iterator[np.ndarray]:
    """Without end: orders of the rows that keep each in its part. `parts` must be sorted."""
    rng = np.random.default_rng(key)
    while True:
        yield np.argsort(parts + rng.random(len(parts)))


@lean_kernel
def _shuffle(values: np.ndarray, uniform: np.ndarray) -> None:
    """Fisher-Yates. NumPy's own takes several times as long, and holds the GIL."""
    for last in range(len(values) - 1, 0, -1):
        other = min(int(uniform[last] * (last + 1)), last)
        values[last], values[other] = values[other], values[last]
