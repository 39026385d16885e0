"""A target as the compiled scan takes it: for each row a class, and for each node their totals.

Numbers are scaled to u from 0 to 1 in each node, and then take the form of classes. For squared
error a row's weight is shared among three, as (1 - u)², 2u(1 - u) and u². For other impurities,
the classes are bins of the node's values. Either way, `marks` recover the sums of u and of u².
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..data.targets import Classes, Numbers
from ..model.tallies import Tally
from .impurity import Impurity, absolute_error, impurity_of, impurity_of_values
from .scan_categories import MAX_ORDERINGS

#: Rows times bins stay below this, but there are at least so many bins.
_BINNED_CELLS, _FEWEST_BINS = 250_000, 32
_THREE_MARKS = np.array([[0, 0.5, 1], [0, 0, 1]])


class Labels(NamedTuple):
    """The target in nodes that are searched together."""

    classes: np.ndarray  #: per row; empty if there are `scaled` values
    scaled: np.ndarray  #: per row: u, for squared error; or else empty
    totals: np.ndarray  #: nodes × classes: their weight
    impurities: np.ndarray
    units: np.ndarray  #: per node: the real size of one unit of `impurities`
    leading: np.ndarray  #: per node: the classes to sort categories by, padded with -1
    marks: np.ndarray | None  #: nodes × (u, u²) × classes; None for real classes
    #: Of a user's impurity: from lines of class weights and their nodes to their impurities.
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


class ClassLabeller:
    """Only the classes that occur take part, in the order that settles ties."""

    def __init__(self, target: Classes, order: np.ndarray | None, impurity: Impurity) -> None:
        order = np.arange(target.n_classes) if order is None else order
        self.present, self.impurity = order[target.counts()[order] > 0], impurity
        self.code = np.full(target.n_classes, -1, dtype=np.int16)
        self.code[self.present] = np.arange(len(self.present))
        self._classes = self.code[target.classes]

    def __call__(self, _node_of_row: np.ndarray, tally: Tally) -> Labels:
        counts, size = tally.counts[:, self.present], len(tally.counts)
        padded = np.hstack([counts, np.zeros((size, MAX_ORDERINGS))])
        leading = np.argsort(-padded.astype(np.float32), kind="stable")[:, :MAX_ORDERINGS]
        leading = np.where(np.take_along_axis(padded, leading, 1) > 0, leading, -1)
        return Labels(
            self._classes, np.zeros(0), counts, impurity_of(tally.counts, self.impurity),
            np.ones(size), leading, None, self._measure,
        )  # fmt: skip

    def _measure(self, lines: np.ndarray, _nodes: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(lines), len(self.code)))
        counts[:, self.present] = lines
        return impurity_of(counts, self.impurity)


class NumberLabeller:
    """Its `code` leaves the two directions as they are."""

    code = np.arange(2)

    def __init__(self, target: Numbers, impurity: Impurity) -> None:
        self.target, self.impurity = target, impurity

    def __call__(self, node_of_row: np.ndarray, tally: Tally) -> Labels:
        size, rows = len(tally.counts), np.flatnonzero(node_of_row >= 0)
        nodes, values = node_of_row[rows], self.target.values[rows]
        low, high = tally.means.copy(), tally.means.copy()
        np.minimum.at(low, nodes, values)
        np.maximum.at(high, nodes, values)
        span = np.where(high - low > 1e-150, high - low, 1)
        leading = np.full((size, MAX_ORDERINGS), -1)
        leading[:, 0] = 0
        if self.impurity != "squared-error":
            return self._binned(node_of_row, rows, low, span, leading)
        scaled = np.zeros(len(node_of_row))
        scaled[rows] = (values - low[nodes]) / span[nodes]
        mean, variance = (tally.means - low) / span, tally.variances / span**2
        square = variance + mean**2
        shares = np.column_stack([1 - 2 * mean + square, 2 * (mean - square), square])
        return Labels(
            np.zeros(0, np.int16), scaled, shares.clip(0) * tally.counts, variance, span**2,
            leading, np.tile(_THREE_MARKS, (size, 1, 1)),
        )  # fmt: skip

    def _binned(
        self,
        node_of_row: np.ndarray,
        rows: np.ndarray,
        low: np.ndarray,
        span: np.ndarray,
        leading: np.ndarray,
    ) -> Labels:
        size, nodes, impurity = len(low), node_of_row[rows], self.impurity
        classes = np.zeros(len(node_of_row), dtype=np.int16)
        classes[rows], bins = binned(self.target, rows, nodes, size)
        totals, centres = bins.weights.reshape(size, -1), bins.means.reshape(size, -1)
        marks = np.where(totals > 0, (centres - low[:, None]) / span[:, None], 0)
        squares = marks**2 + bins.variances.reshape(size, -1) / span[:, None] ** 2
        rest = leading, np.stack([marks, squares], axis=1)
        if not callable(impurity):
            return Labels(classes, np.zeros(0), totals, absolute_error(totals, marks), span, *rest)
        per_weight = np.bincount(nodes, minlength=size) / totals.sum(axis=1).clip(1e-300)

        def real(lines: np.ndarray, owners: np.ndarray) -> np.ndarray:
            result = np.zeros(len(lines))
            for at in np.flatnonzero(lines.any(axis=1)):
                node = owners[at]
                result[at] = impurity_of_values(
                    impurity, lines[at] * per_weight[node], centres[node]
                )
            return result

        own = real(totals, np.arange(size))
        units = np.where(own != 0, np.abs(own), 1)
        return Labels(
            classes, np.zeros(0), totals, own / units, units, *rest,
            lambda lines, owners: real(lines, owners) / units[owners],
        )  # fmt: skip


def binned(
    target: Numbers, rows: np.ndarray, nodes: np.ndarray, n_nodes: int
) -> tuple[np.ndarray, Tally]:
    """Each row's bin in its node, and the tally of nodes × bins. Few values get a bin each."""
    values = target.values[rows]
    order = np.lexsort((values, nodes))
    ranked, owner = values[order], nodes[order]
    is_new = np.ones(len(rows), dtype=bool)
    is_new[1:] = (ranked[1:] != ranked[:-1]) | (owner[1:] != owner[:-1])
    distinct = np.bincount(owner[is_new], minlength=n_nodes)
    rank = np.cumsum(is_new) - 1 - (np.cumsum(distinct) - distinct)[owner]
    n_bins = int(np.clip(distinct.max(), 1, max(_BINNED_CELLS // max(len(rows), 1), _FEWEST_BINS)))
    bins = np.empty(len(rows), dtype=np.int64)
    bins[order] = rank * n_bins // np.maximum(distinct, n_bins)[owner]
    return bins, Tally.of(target, rows, nodes * np.int64(n_bins) + bins, n_nodes * n_bins)
