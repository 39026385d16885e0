"""The target in each of several parts of the rows, such as the nodes of a tree."""

from typing import Any, NamedTuple

import numpy as np

from ..data.targets import Numbers


class Tally(NamedTuple):
    """Numbers count as one class, and have `moments`."""

    counts: np.ndarray  #: parts × classes: their weight
    moments: np.ndarray | None = None  #: parts × (mean, variance); zeros in an empty part

    @classmethod
    def of(cls, target: Any, rows: Any, parts: np.ndarray, n_parts: int) -> "Tally":
        """Of `rows`, given the part that each is in."""
        if not isinstance(target, Numbers):
            return cls(target.tally(rows, parts, n_parts))
        values, weights = target.values[rows], target.weights[rows]
        totals = np.bincount(parts, weights, n_parts).astype(np.float64)
        shares = weights / totals[parts]
        # Measured from one of the values, so that equal ones have no variance at all.
        means = np.zeros(n_parts)
        means[parts] = values
        means += np.bincount(parts, shares * (values - means[parts]), n_parts)
        variances = np.bincount(parts, shares * (values - means[parts]) ** 2, n_parts)
        return cls(totals[:, None], np.column_stack([means, variances]))

    @classmethod
    def whole(cls, target: Any, rows: Any = slice(None)) -> "Tally":
        """Of `rows` as one part."""
        return cls.of(target, rows, np.zeros(len(target.weights[rows]), dtype=np.int64), 1)

    @property
    def weights(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def means(self) -> np.ndarray:
        assert self.moments is not None
        return self.moments[:, 0]

    @property
    def variances(self) -> np.ndarray:
        assert self.moments is not None
        return self.moments[:, 1]

    @property
    def freedom(self) -> np.ndarray:
        """Per part: in how many ways two of its branches can differ; 0 if it is pure."""
        if self.moments is None:
            return np.count_nonzero(self.counts, axis=1) - 1
        return (self.variances > 0).astype(np.int64)

    def take(self, parts: Any) -> "Tally":
        return Tally(self.counts[parts], None if self.moments is None else self.moments[parts])
