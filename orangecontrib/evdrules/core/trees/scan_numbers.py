"""The compiled search for the best threshold of one numeric column in one node."""

import numpy as np

from ..intrinsics import prefetch
from ..jit import helper
from .columns import ABOVE, AHEAD, NEW_VALUE, ROW


@helper
def cumulate(table: np.ndarray, n: int, has_gap: bool, attempt: int) -> int:
    """Turn a table of `n` values into the left branch at each threshold, and return how many.

    The second `attempt` adds the gaps to those of the first.
    """
    for i in range(1 - attempt, n - has_gap - attempt):
        for c in range(table.shape[1]):
            table[i, c] += table[n - 1 if attempt else i - 1, c]
    return n - 1 - attempt


@helper
def sweep(
    entries: np.ndarray,
    classes: np.ndarray,
    total: np.ndarray,
    xlogx: np.ndarray,
    min_leaf: int,
    tolerance: float,
    moved: np.ndarray,
    example: np.ndarray,
) -> tuple[int, float, float]:
    """The commonest case, without a table: entropy of whole counts, on numbers with no gap.

    Rows move to one side one at a time, from either end towards the commonest value. Return the
    number of values, the least cost and its rows on the left; `example` gets the two at the cut.
    """
    k = len(total) - 1
    n_rows, n_stored = int(total[k]), len(entries)
    n_values, n_below = int(n_stored < n_rows), 0
    for entry in entries:
        n_values += (entry & NEW_VALUE) != 0
        n_below += (entry & ABOVE) == 0
    least, evenness, left = np.inf, 0, 0
    for backwards in range(2):
        terms = 0.0
        for c in range(k):
            moved[c] = 0
            terms += xlogx[np.uint32(total[c])]
        for size in range(1, 1 + (n_stored - n_below if backwards else n_below)):
            i = np.uint32(n_stored - size if backwards else size - 1)
            soon = min(size + AHEAD, n_stored)
            prefetch(classes, entries[np.uint32(n_stored - soon if backwards else soon - 1)] & ROW)
            label = np.uint16(classes[entries[i] & np.uint32(ROW)])
            here = np.uint32(moved[label])
            there = np.uint32(int(total[label]) - here - 1)
            moved[label] += 1
            terms += (xlogx[here + np.uint32(1)] - xlogx[here]) - (
                xlogx[there + np.uint32(1)] - xlogx[there]
            )
            cost = xlogx[np.uint32(size)] + xlogx[np.uint32(n_rows - size)] - terms
            if cost > least + tolerance:
                continue
            if not (size == n_stored or entries[i + 1 - backwards] & NEW_VALUE):
                continue
            smaller = size if 2 * size < n_rows else n_rows - size
            on_left = n_rows - size if backwards else size
            # As in `cheapest`, ties go to the most even split and then to the lowest threshold.
            wins_tie = smaller > evenness or (smaller == evenness and on_left < left)
            if smaller >= min_leaf and (cost < least - tolerance or wins_tie):
                least, evenness, left = cost, smaller, on_left
    for side in range(2 if left else 0):
        place = left - 1 + side
        at = place if place < n_below else place - (n_rows - n_stored)
        example[side] = -1 if at < n_below <= place else entries[at] & ROW
    return n_values, least, float(left)
