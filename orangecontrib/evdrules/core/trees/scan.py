"""The compiled search for each node's best split in a block of columns."""

import math
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .columns import GAP, NEW_NODE, ROW, Block
from .impurity_sums import (
    GAIN_RATIO,
    RECORD,
    Contest,
    Limits,
    Scratch,
    tabulate,
    weight_of,
    x_log_x,
)
from .scan_categories import best_grouping, branch_per_value
from .scan_numbers import best_threshold, sweep
from .standing import believed, branches_lrs

# The fields of a node's best split. A row of -1 stands for the column's commonest value.
TIER, MERIT, SCORE, COLUMN, PENALTY, BRANCHES, GAP_BRANCH, ROW_BELOW, ROW_ABOVE = range(9)
#: `ROW_ABOVE` of a split that parts the known numbers from the gaps.
NO_ROW = -2
#: Gains closer than this are tied.
TOLERANCE = 1e-11


class Level(NamedTuple):
    """Nodes that are searched together. `labels.Labels` explains the fields that come from it."""

    node_of_row: np.ndarray  #: -1 for a row in none of them
    classes: np.ndarray
    scaled: np.ndarray
    weights: np.ndarray  #: per row; empty if all are 1
    totals: np.ndarray  #: per node: the weight of each class, then the rows
    impurities: np.ndarray
    leading: np.ndarray
    marks: np.ndarray
    least_gains: np.ndarray  #: `min_gain` in the units of `impurities`
    #: With the correction: the gain that one unit of LRS is worth, or for numbers the independent
    #: rows that one unit of weight is worth. Without it, 0.
    exchange: np.ndarray
    position: np.ndarray  #: how much of `feature_order` the node's ancestors have used
    chance: float  #: for numbers: the `Contest.hurdle`, before any penalty


@kernel
def scan(
    block: Block,
    level: Level,
    limits: Limits,
    scratch: Scratch,
    best: np.ndarray,
    routes: np.ndarray,
) -> int:
    """Update `best`, and return how many `routes` were written.

    A route is a node, a column, a row that holds a category, and that category's branch.
    """
    entries, starts, first_column = block.entries, block.starts, block.first_column
    node_of_row, classes, scaled, weights, totals, impurities, leading, marks = level[:8]
    least_gains, exchange, position, chance = level[8:]
    categorical, feature_order, measure, binarize, min_leaf, rising, xlogx, tape = limits
    table, lefts, example, branch = scratch.table, scratch.lefts, scratch.example, scratch.branch
    k, is_numeric = totals.shape[1] - 1, marks.shape[1] > 0
    counts_entropy = measure <= GAIN_RATIO and len(xlogx) > 0
    n_routes = 0
    for offset in range(len(starts) - 1):
        column = first_column + offset
        at, end = starts[offset], starts[offset + 1]
        while at < end:
            node = node_of_row[entries[at] & ROW]
            total = totals[node]
            weight, n_classes = 0.0, 0
            for c in range(k):
                weight += total[c]
                n_classes += total[c] > 0
            tolerance = TOLERANCE * weight
            cost, n_branches = np.inf, 2
            cut, gap_branch, left_weight, lrs = 0, -1, 0.0, 0.0
            if measure == RECORD:
                tape[0, k] = node

            stop = at + 1
            while stop < end and not entries[stop] & NEW_NODE:
                stop += 1
            mine, at = entries[at:stop], stop
            has_gap = (mine[-1] & GAP) != 0
            sweeps = counts_entropy and not (categorical[column] or has_gap or rising[column] >= 0)
            if sweeps:
                n, cost, left_weight = sweep(
                    mine, classes, total, xlogx, min_leaf, tolerance, branch, example
                )
            else:
                n = tabulate(mine, classes, scaled, weights, total, table, example)
            if n < 2 or (categorical[column] and exchange[node] and is_identifier(n, total[k])):
                continue

            penalty = split_penalty(categorical[column], n, has_gap, 2, 2)
            discount, whole = exchange[node] * is_numeric, impurities[node] * weight
            least = least_gains[node] * weight - tolerance if least_gains[node] > 0 else -np.inf
            fixed = total, marks[node], tolerance, rising[column], discount, whole, least
            contest = Contest(*fixed, chance + penalty)
            if not categorical[column] and not sweeps:
                cost, left_weight, lrs, cut, gap_branch = best_threshold(
                    n, has_gap, contest, limits, scratch
                )
            elif categorical[column] and (binarize or n == 2):
                cost, left_weight, lrs = best_grouping(n, leading[node], contest, limits, scratch)
            elif categorical[column]:
                cost, n_branches = branch_per_value(n, contest, limits, scratch)
                if cost < np.inf:
                    n_classes = 2 if is_numeric else n_classes
                    penalty = split_penalty(True, n_branches, has_gap, n_branches, n_classes)
                if cost < np.inf and discount:
                    lrs, contest = (
                        branches_lrs(lefts, n_branches, contest),
                        Contest(*fixed, chance + penalty),
                    )
                    cost = whole - believed(whole - cost, lrs, weight, contest)

            merit = gain = impurities[node] - cost / weight
            if cost == np.inf or (not discount and gain * weight < least):
                continue
            if discount and chance == -np.inf:
                merit = lrs - penalty
            elif exchange[node] and not discount:
                merit, lrs = gain - penalty * exchange[node], gain / exchange[node]
            if measure == GAIN_RATIO:
                spread = x_log_x(weight)
                if categorical[column] and not binarize and n > 2:
                    for j in range(n_branches):
                        spread -= x_log_x(weight_of(lefts, j))
                else:
                    spread -= x_log_x(left_weight) + x_log_x(weight - left_weight)
                merit *= weight / (spread + tolerance)
            tier = position[node]
            while tier < len(feature_order) and feature_order[tier] != column:
                tier += 1
            if tier > best[node, TIER] or (
                tier == best[node, TIER] and merit <= best[node, MERIT] + TOLERANCE
            ):
                continue
            if categorical[column] and len(routes):
                gap_branch = branch[n - 1] if has_gap else -1
                for j in range(n - has_gap):
                    routes[n_routes, 0], routes[n_routes, 1] = node, column
                    routes[n_routes, 2], routes[n_routes, 3] = example[j], branch[j]
                    n_routes += 1
            best[node, TIER], best[node, MERIT], best[node, COLUMN] = tier, merit, column
            best[node, SCORE] = lrs - penalty if exchange[node] else 0.0
            best[node, PENALTY], best[node, BRANCHES] = penalty, n_branches
            best[node, GAP_BRANCH], best[node, ROW_BELOW] = gap_branch, example[cut]
            best[node, ROW_ABOVE] = NO_ROW if has_gap and cut == n - 2 else example[cut + 1]
    return n_routes


@kernel
def split_penalty(
    categorical: bool, n_values: int, has_gap: bool, n_branches: int, n_classes: int
) -> float:
    """The LRS that a feature's choice of splits gains by chance: 2 ln of their effective number."""
    if not categorical:  # neighbouring thresholds part almost the same rows: m count as 1 + ln² m
        return 2 * math.log((1 + math.log(n_values - 1) ** 2) * (1 + (has_gap and n_values > 2)))
    if n_branches == 2:  # 2^(v - 1) - 1 groupings
        return 2 * ((n_values - 1) * math.log(2) + math.log1p(-(0.5 ** (n_values - 1.0))))
    # There is one split, but each further branch adds degrees of freedom.
    return 2 * math.log(2) * (n_branches - 2) * (n_classes - 1)


@kernel
def is_identifier(n_values: int, n_rows: float) -> bool:
    """Whether categories have so few rows each that they part shuffled classes just as well."""
    return n_values > 4 and 2 * n_values > n_rows
