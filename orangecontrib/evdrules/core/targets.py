"""What is to be predicted, as the searches of rules and of trees both see it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Classes:
    """Each training row's class and its positive weight. The weights average 1."""

    classes: np.ndarray  #: int32, from 0 to n_classes - 1
    weights: np.ndarray  #: float64
    n_classes: int

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each class."""
        return self.counts()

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
        return replace(self, classes=self.classes[rows], weights=self.weights[rows])
