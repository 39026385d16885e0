"""Each node's best split: what the compiled scan is given, and what its findings mean."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..dataset import Dataset, Features
from ..model.tree import KEY_SHIFT, Splits, cells
from ..schema import Schema
from ..thresholds import short_threshold
from . import costs, scan
from .columns import Block, Ranks
from .impurity import Impurity, impurity_of, information
from .scan import Nodes
from .scan_categories import MAX_EXHAUSTIVE, MAX_ORDERINGS

_MEASURES = {
    "entropy": costs.ENTROPY,
    "gain-ratio": costs.GAIN_RATIO,
    "gini": costs.GINI,
    "minority": costs.MINORITY,
}
#: The scan tabulates one column at a time: its distinct values times the classes.
MAX_TABLE_CELLS = 200_000_000
_short_threshold = lru_cache(maxsize=4096)(short_threshold)


@dataclass(frozen=True, eq=False)
class Settings:
    """How a tree is grown."""

    impurity: Impurity = "entropy"
    binarize: bool = True
    feature_order: tuple[int, ...] = ()
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    max_depth: float = math.inf
    min_gain: float = 0.0
    corrected: bool = False  #: whether a feature pays for its number of possible splits
    lookahead: bool = False  #: whether a corrected tree seeks pairs of features at weak nodes
    ranks: Ranks = field(default_factory=dict)
    class_order: np.ndarray | None = None  #: the classes by name, which settles ties


def tie_breaks(schema: Schema) -> dict[str, Any]:
    """The `ranks` and `class_order` of `Settings`."""
    columns = enumerate(schema.features)
    ranks = {index: np.argsort(each.by_name) for index, each in columns if each.is_categorical}
    return {"ranks": ranks, "class_order": schema.target.by_name}


class Found(NamedTuple):
    """What the scan found."""

    best: np.ndarray  #: nodes × the fields named in `scan`
    routes: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        """Per node, with the correction: the gain in units of LRS, less the penalty."""
        return self.best[:, scan.SCORE]


class Search:
    """The classes and weights of a data set, as the scan takes them."""

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self.settings, self.n_classes = settings, data.target.n_classes
        self.categorical = data.features.n_values >= 0
        order = (
            np.arange(data.target.n_classes)
            if settings.class_order is None
            else settings.class_order
        )
        self.present = order[data.target.counts()[order] > 0]
        self._code = np.zeros(data.target.n_classes, dtype=np.int16)
        self._code[self.present] = np.arange(len(self.present))
        self.relabel(data.target.classes)
        # An empty array tells the scan that it has no use for the other.
        self.weights, self.xlogx = np.zeros(0), np.zeros(0)
        self.squares = data.target.squares
        if np.all(data.weights == 1):
            self.xlogx = np.arange(data.n_rows + 1, dtype=np.float64)
            self.xlogx[1:] *= np.log2(self.xlogx[1:])
        else:
            self.weights = np.array(data.weights)

    def relabel(self, classes: np.ndarray) -> None:
        self.classes = self._code[classes]

    def nodes(
        self, node_of_row: np.ndarray, counts: np.ndarray, rows: np.ndarray, position: np.ndarray
    ) -> Nodes:
        """Describe nodes that have the given class `counts` and numbers of `rows`."""
        impurities = impurity_of(counts, self.settings.impurity)
        exchange = np.zeros(len(counts))
        if self.settings.corrected:
            # A perfect split gains the whole impurity, and its LRS is the whole information.
            perfect = information(counts) * self.discount(node_of_row, len(counts))
            exchange = np.maximum(np.abs(impurities), 1e-100) / np.maximum(perfect, 1e-100)
        counts = counts[:, self.present]
        padded = np.hstack([counts, np.zeros((len(counts), MAX_ORDERINGS))])
        leading = np.argsort(-padded.astype(np.float32), kind="stable")[:, :MAX_ORDERINGS]
        leading = np.where(np.take_along_axis(padded, leading, 1) > 0, leading, -1)
        totals = np.ascontiguousarray(np.column_stack([counts, rows]), dtype=np.float64)
        return Nodes(node_of_row, totals, impurities, exchange, leading, position)

    def discount(self, node_of_row: np.ndarray, n_nodes: int) -> np.ndarray:
        """Per node: Σw / Σw², which scales an LRS of weights to the effective number of rows."""
        if not len(self.weights):
            return np.ones(n_nodes)
        sums = [
            np.bincount(node_of_row + 1, v, n_nodes + 1)[1:] for v in (self.weights, self.squares)
        ]
        return sums[0] / np.maximum(sums[1], 1e-300)

    def run(self, block: Block, nodes: Nodes, with_routes: bool = True) -> Found:
        """Each node's best split among the block's columns."""
        impurity = self.settings.impurity
        tape = np.zeros((1, len(self.present)))
        if not callable(impurity):
            return self._scan(block, nodes, _MEASURES[impurity], tape, with_routes)
        self._scan(block, nodes, costs.RECORD, tape, False)  # too short a tape is only counted
        tape = np.zeros((int(tape[0, 0]) + 1, len(self.present)))
        self._scan(block, nodes, costs.RECORD, tape, False)
        counts = np.zeros((len(tape), self.n_classes))
        counts[1:, self.present] = np.maximum(tape[1:], 0)
        replayed = impurity_of(counts, impurity) * counts.sum(axis=1)
        return self._scan(block, nodes, costs.REPLAY, replayed.reshape(-1, 1), with_routes)

    def _scan(
        self, block: Block, nodes: Nodes, measure: int, tape: np.ndarray, with_routes: bool
    ) -> Found:
        settings, width = self.settings, len(self.present) + 1
        lines = max(block.most_values + 1, 1 << MAX_EXHAUSTIVE, width)
        if lines * width > MAX_TABLE_CELLS:
            raise ValueError(
                f"A feature has {block.most_values - 1:,} distinct values and there are "
                f"{width - 1:,} classes; the limit on their product is {MAX_TABLE_CELLS:,}. "
                "Round or discretise the feature, or sample the rows."
            )
        best = no_splits(len(nodes.totals))
        # Room for the worst case. Pages that are never written take no memory.
        routes = np.empty((2 * len(block.entries) * with_routes, 4), dtype=np.int32)
        limits = costs.Limits(
            self.categorical, np.array(settings.feature_order, dtype=np.int64), measure,
            bool(settings.binarize), int(settings.min_samples_leaf), float(settings.min_gain),
            self.xlogx, tape,
        )  # fmt: skip
        scratch = costs.Scratch(
            *np.empty((2, lines, width)), *np.empty((2, lines)), *np.empty((3, lines), np.int32)
        )
        labels = self.classes, self.weights
        n_routes = scan.scan(block, nodes, labels, limits, scratch, best, routes)
        routes = routes[:n_routes]
        return Found(best, routes[best[routes[:, 0], scan.COLUMN] == routes[:, 1]])


def no_splits(n_nodes: int) -> np.ndarray:
    """`Found.best` before any column is scanned."""
    best = np.zeros((n_nodes, scan.ROW_ABOVE + 1))
    best[:, [scan.TIER, scan.MERIT, scan.COLUMN]] = np.inf, -np.inf, -1
    return best


def combine(findings: list[Found], n_nodes: int) -> Found:
    """The best over blocks. As within one, a tie goes to the earlier column."""
    best = no_splits(n_nodes)
    for other, _ in findings:
        higher = other[:, scan.MERIT] > best[:, scan.MERIT] + scan.TOLERANCE
        tier, other_tier = best[:, scan.TIER], other[:, scan.TIER]
        better = (other_tier < tier) | ((other_tier == tier) & higher)
        best[better] = other[better]
    routes = np.concatenate([np.zeros((0, 4), np.int32), *(found.routes for found in findings)])
    return Found(best, routes[best[routes[:, 0], scan.COLUMN] == routes[:, 1]])


def to_splits(found: Found, features: Features, blocks: list[Block]) -> Splits:
    """The found splits in real units. Where no gap was seen, `fallback` is left at -1."""
    common = np.concatenate([np.zeros(0), *(block.common for block in blocks)])

    def values(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.where(rows < 0, common[columns], cells(features, np.maximum(rows, 0), columns))

    fields = [scan.COLUMN, scan.BRANCHES, scan.GAP_BRANCH, scan.ROW_BELOW, scan.ROW_ABOVE]
    column, n_children, gap_branch, below, above = found.best[:, fields].astype(np.int64).T
    numeric = np.flatnonzero(column >= 0)
    numeric = numeric[features.n_values[column[numeric]] < 0]
    threshold = np.full(len(column), np.nan)
    threshold[numeric] = np.inf
    numeric = numeric[above[numeric] != scan.NO_ROW]
    ends = [values(rows[numeric], column[numeric]).tolist() for rows in (below, above)]
    threshold[numeric] = list(map(_short_threshold, *ends, features.is_time[column[numeric]]))

    nodes, columns, rows, branches = found.routes.astype(np.int64).T
    keys = nodes << KEY_SHIFT | values(rows, columns).astype(np.int64)
    order = np.argsort(keys)
    saw_gaps = (gap_branch >= 0) & (column >= 0)
    return Splits(column, threshold, gap_branch, saw_gaps, n_children, keys[order], branches[order])


def chance_level(counts: np.ndarray, n_columns: int) -> np.ndarray:
    """Per node: roughly the LRS less penalty that the best of so many columns gets by chance.

    It guides growth and saves work. No p-value comes from it.
    """
    return 2 * math.log(max(n_columns, 1)) + np.count_nonzero(counts, axis=1) - 2
