"""The compiled search for the best split of one categorical column in one node."""

import numpy as np

from ..jit import helper
from .impurity_sums import SQUARED, Contest, Limits, Scratch, cheapest, measure_costs, weight_of
from .standing import amount_of, discount_gains

#: Up to this many categories, every grouping is tried unless sorting them is known to suffice.
MAX_EXHAUSTIVE = 8
#: Beyond that, categories are sorted by the share of each of this many commonest classes.
MAX_ORDERINGS = 4


@helper
def best_grouping(
    n: int, leading: np.ndarray, contest: Contest, limits: Limits, scratch: Scratch
) -> tuple[float, float, float]:
    """Fill `scratch.branch` with two groups of `n` values. Return the cost, a weight and LRS."""
    table, lefts, costs, shares, each_lrs, _, order, branch = scratch
    total, marks, tolerance = contest.total, contest.marks, contest.tolerance
    cost, left_weight, lrs = np.inf, 0.0, 0.0
    sorting_suffices = limits.measure == SQUARED if len(marks) else leading[2] < 0
    exhaustive = n <= MAX_EXHAUSTIVE and (not sorting_suffices or limits.min_leaf > 1)
    for attempt in range(1 if exhaustive or leading[2] < 0 else MAX_ORDERINGS):
        if leading[attempt] < 0:
            break
        if exhaustive:
            m = _all_groups(table, n, lefts)
        else:
            m = _sorted_groups(table, n, leading[attempt], marks, shares, order, lefts)
        measure_costs(lefts, m, total, marks, 2, limits.measure, limits.xlogx, limits.tape, costs)
        if contest.discount:
            discount_gains(lefts, m, limits.min_leaf, contest, costs, each_lrs)
        i = cheapest(lefts, m, total, limits.min_leaf, tolerance, costs)
        if i >= 0 and costs[i] < cost - tolerance:
            cost, left_weight, lrs = costs[i], weight_of(lefts, i), each_lrs[i]
            for j in range(n):
                if exhaustive:
                    branch[j] = (i + 1) >> j & 1
                else:
                    branch[order[j]] = j > i
    for j in range(n - 1, -1, -1):
        branch[j] ^= branch[0]
    return cost, left_weight, lrs


@helper
def branch_per_value(
    n: int, contest: Contest, limits: Limits, scratch: Scratch
) -> tuple[float, int]:
    """Fill `scratch.branch`, and `lefts` with the branches. Return the cost and their number."""
    lines, costs = scratch.lefts, scratch.costs
    n_branches = _pool_rare(scratch.table, n, limits.min_leaf, scratch.branch, lines)
    if n_branches < 2:
        return np.inf, n_branches
    total, marks = contest.total, contest.marks
    measure_costs(
        lines, n_branches, total, marks, 1, limits.measure, limits.xlogx, limits.tape, costs
    )
    cost = 0.0
    for j in range(n_branches):
        cost += costs[j]
    return cost, n_branches


@helper
def _all_groups(table: np.ndarray, n: int, lefts: np.ndarray) -> int:
    """Line i of `lefts` sums the values whose bits are set in i + 1. The last value stays out."""
    for j in range(n - 1):
        bit = 1 << j
        for group in range(bit):
            for c in range(table.shape[1]):
                lefts[bit + group - 1, c] = table[j, c] + (lefts[group - 1, c] if group else 0.0)
    return (1 << n - 1) - 1


@helper
def _sorted_groups(
    table: np.ndarray,
    n: int,
    target: int,
    marks: np.ndarray,
    shares: np.ndarray,
    order: np.ndarray,
    lefts: np.ndarray,
) -> int:
    """Line i of `lefts` sums the i + 1 values poorest in class `target`, listed in `order`.

    With squared error, or two classes and a concave impurity, the best grouping is among these.
    """
    for j in range(n):
        order[j] = j
        # Single precision keeps equal shares equal, whatever order the weights were added in.
        shares[j] = np.float32(amount_of(table, j, target, marks) / (weight_of(table, j) + 1e-300))
    stride = n
    while stride > 1:  # a Shell sort, as NumPy's takes Numba seconds to compile
        stride = stride * 5 // 11 if stride > 4 else 1
        for j in range(stride, n):
            moved, i = order[j], j
            while i >= stride:
                other = order[i - stride]
                if shares[other] < shares[moved] or (
                    shares[other] == shares[moved] and other < moved
                ):
                    break
                order[i] = other
                i -= stride
            order[i] = moved
    for j in range(n - 1):
        for c in range(table.shape[1]):
            lefts[j, c] = table[order[j], c] + (lefts[j - 1, c] if j else 0.0)
    return n - 1


@helper
def _pool_rare(
    table: np.ndarray, n: int, min_leaf: int, branch: np.ndarray, lines: np.ndarray
) -> int:
    """Give each value a branch, with its counts in `lines`, and return the number of branches.

    Values below `min_leaf` rows share one; if even that is too small, they join the commonest.
    """
    k = table.shape[1] - 1
    n_branches, rare_rows, commonest = 0, 0.0, 0
    for j in range(n):
        branch[j] = n_branches
        if table[j, k] >= min_leaf:
            n_branches += 1
        else:
            rare_rows += table[j, k]
        if table[j, k] > table[commonest, k]:
            commonest = j
    pool = n_branches if rare_rows >= min_leaf else branch[commonest]
    for j in range(n):
        for c in range(k + 1):
            lines[j, c] = 0.0
    for j in range(n):
        if table[j, k] < min_leaf:
            branch[j] = pool
        for c in range(k + 1):
            lines[branch[j], c] += table[j, c]
    return n_branches + (rare_rows >= min_leaf)
