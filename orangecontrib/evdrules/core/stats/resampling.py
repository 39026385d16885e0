"""The one place that shuffles the target, for the nulls of rules and of trees."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.targets import Classes
from ..jit import kernel

# Groups swap outcomes only with so many others of about their size.
_ALIKE_GROUPS = 10


class Shuffler:
    """Shuffles of a target, in which the features and the outcomes have nothing in common."""

    def __init__(self, target: Any, rows: np.ndarray | None = None, parts: Any = None) -> None:
        """Of `rows` alone, if given. Without groups, each may be held to one of sorted `parts`."""
        if target.groups is None and target.repeats is not None:
            # A copy that stands for many moves as one, so it must weigh as one.
            target = replace(target, weights=target.weights / target.repeats, repeats=None)
        # Weights that balance the classes belong to the class and move with it. The rest of a
        # weight stays with its row, since it may follow a feature.
        self._means = None
        if isinstance(target, Classes):
            sizes = np.bincount(target.classes, target.repeats, target.n_classes)
            means = target.totals / np.where(sizes > 0, sizes, 1)
            self._means = means if np.ptp(means[sizes > 0]) > 1e-9 else None
        self.target, self._parts = target if rows is None else target.take(rows), parts

    @property
    def keeps_totals(self) -> bool:
        """Whether each part's outcomes are sure to weigh the same after a shuffle."""
        return self.target.groups is None and bool(np.all(self.target.weights == 1))

    def __call__(self, rng: np.random.Generator) -> Any:
        """A target of the same kind."""
        target = self.target
        if target.groups is not None:
            outcomes = target.outcomes[self._donors(target.groups, rng)]
        elif self._parts is not None:
            outcomes = target.outcomes[np.argsort(self._parts + rng.random(len(self._parts)))]
        else:
            outcomes = target.outcomes.copy()
            _shuffle(outcomes, rng.random(len(outcomes)))
        if not isinstance(target, Classes):
            return replace(target, values=outcomes)
        if self._means is None:
            return replace(target, classes=outcomes)
        weights = target.weights / self._means[target.classes] * self._means[outcomes]
        return replace(
            target, classes=outcomes, weights=weights * target.totals.sum() / weights.sum()
        )

    def _donors(self, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Per row: whose outcome it takes. A group takes another's, mixed, and in turn if short."""
        _, unit, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        by_size = np.lexsort((rng.random(len(sizes)), sizes))
        last = max(len(sizes) // _ALIKE_GROUPS - 1, 0)
        block = np.minimum(np.arange(len(sizes)) // _ALIKE_GROUPS, last)
        donor = np.empty(len(sizes), dtype=np.int64)
        donor[by_size] = by_size[np.lexsort((rng.random(len(sizes)), block))]

        starts, rows = np.cumsum(sizes) - sizes, np.argsort(unit, kind="stable")
        mixed, own = np.argsort(unit + rng.random(len(unit))), unit[rows]
        place = (np.arange(len(rows)) - starts[own]) % sizes[donor[own]]
        donors = np.empty(len(rows), dtype=np.int64)
        donors[rows] = mixed[starts[donor[own]] + place]
        return donors


@kernel
def _shuffle(values: np.ndarray, uniform: np.ndarray) -> None:
    """Fisher-Yates. NumPy's own takes several times as long, and holds the GIL."""
    for last in range(len(values) - 1, 0, -1):
        other = min(int(uniform[last] * (last + 1)), last)
        values[last], values[other] = values[other], values[last]
