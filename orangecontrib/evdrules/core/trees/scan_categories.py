"""The compiled search for the best split of one categorical column in one node."""

import numpy as np

from ..jit import helper

#: Up to this many categories, every grouping is tried unless sorting them is known to suffice.
MAX_EXHAUSTIVE = 8
#: Beyond that, categories are sorted by the share of each of this many commonest classes.
MAX_ORDERINGS = 4


@helper
def all_groups(table: np.ndarray, n: int, lefts: np.ndarray) -> int:
    """Line i of `lefts` sums the values whose bits are set in i + 1. The last value stays out."""
    for j in range(n - 1):
        bit = 1 << j
        for group in range(bit):
            for c in range(table.shape[1]):
                lefts[bit + group - 1, c] = table[j, c] + (lefts[group - 1, c] if group else 0.0)
    return (1 << n - 1) - 1


@helper
def sorted_groups(
    table: np.ndarray, n: int, shares: np.ndarray, order: np.ndarray, lefts: np.ndarray
) -> int:
    """Line i of `lefts` sums the i + 1 values of lowest `shares`, listed in `order`.

    With squared error, or two classes and a concave impurity, the best grouping is among these.
    """
    for j in range(n):
        order[j] = j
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
def pool_rare(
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
