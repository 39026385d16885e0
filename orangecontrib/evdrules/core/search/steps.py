"""A rule's conditions as the search holds them, and the rows that pass each.

A step is (column, test, bin, cut). For a threshold, `bin` is the last bin with rows at or below
it, and `cut` the first position in `Bins.order` above it. For a set, `cut` has a bit for each of
the column's bins in it, and `bin` is the number of categories that it was chosen from.

Two kinds never reach the beam. For a `STATED` condition, which is the user's, `bin` is its place
among those and `cut` its freedom in thousandths. A `TREND` holds the bits of its range's ends.
"""

import math

import numpy as np

from ..intrinsics import popcount
from ..jit import helper, kernel
from .binning import RUN_END, Bins

# Each test is followed by its opposite.
AT_MOST, ABOVE, EQUAL, UNEQUAL, MISSING, KNOWN, IN, NOT_IN = range(8)
STATED, TREND = -1, -2
COLUMN, TEST, BIN, CUT = range(4)
#: Sets are made of a column's commonest categories. The rest go with its gaps.
MAX_IN_SETS = 62
# Sets that differ in one category cover much the same rows, so each counts as less than a test.
_SET_FREEDOM = 0.7
_ROW = RUN_END - 1
_ONE = np.uint64(1)


@kernel
def set_freedom(n_categories: int, size: int) -> float:
    """The LRS that choosing `size` categories gains by chance, beyond choosing one."""
    sets = math.lgamma(n_categories + 1.0) - math.lgamma(size + 1.0)
    sets -= math.lgamma(n_categories - size + 1.0)
    return 2 * _SET_FREEDOM * (sets - math.log(n_categories))


@kernel
def freedom(step: np.ndarray) -> float:
    """`set_freedom` for a set, and 0 for any other step."""
    if step[TEST] == STATED:
        return step[CUT] / 1000
    return set_freedom(step[BIN], popcount(step[CUT])) if step[TEST] >= IN else 0.0


@kernel
def apply_step(bins: Bins, step: np.ndarray, parent: np.ndarray, child: np.ndarray) -> None:
    """Write to the bitset `child` the rows of `parent` that pass `step`."""
    column, test, bin_, cut = step[COLUMN], step[TEST], step[BIN], step[CUT]
    first, gaps = bins.first_bin[column], bins.first_bin[column + 1] - 1
    common, start, end = bins.common_bin[column], bins.bin_start[first], bins.bin_start[gaps + 1]
    for index in range(len(child)):
        child[index] = 0
    # Mark the side that the unstored rows are not on.
    if test >= IN:
        common_inside = _is_in(cut, common - first)
        for each in range(first, gaps + 1):
            if _is_in(cut, each - first) != common_inside:
                _mark(bins.order, bins.bin_start[each], bins.bin_start[each + 1], child)
    else:
        # The rows in order[low:high] pass, or for a negated test fail.
        low, high, common_inside = start, cut, common <= bin_
        if test == ABOVE:
            low, high, common_inside = cut, bins.bin_start[gaps], common > bin_
        elif test != AT_MOST:
            low, high = bins.bin_start[bin_], bins.bin_start[bin_ + 1]
            common_inside = common == bin_
        if common_inside:
            _mark(bins.order, start, low, child)
            low, high = high, end
        _mark(bins.order, low, high, child)
    marked_fail = common_inside != (test == UNEQUAL or test == KNOWN or test == NOT_IN)  # noqa: SIM109
    for index in range(len(child)):
        child[index] = parent[index] & (~child[index] if marked_fail else child[index])


@helper
def _is_in(bits: int, place: int) -> bool:
    return place < MAX_IN_SETS and (bits >> place) & 1 == 1


@helper
def _mark(order: np.ndarray, start: int, end: int, bitset: np.ndarray) -> None:
    for entry in order[start:end]:
        row = np.uint64(entry & _ROW)
        bitset[row >> np.uint64(6)] |= _ONE << (row & np.uint64(63))


@helper
def list_rows(bitset: np.ndarray, rows: np.ndarray) -> int:
    """Write the rows of `bitset` to the start of `rows`, and return their number."""
    n_rows = 0
    for index in range(len(bitset)):
        word = bitset[index]
        while word:
            rows[n_rows] = np.uint64(64 * index) + popcount((word - _ONE) & ~word)
            word &= word - _ONE
            n_rows += 1
    return n_rows


def opposite(step: np.ndarray) -> np.ndarray:
    """The step that passes the other rows, except that a gap fails a threshold either way."""
    return step ^ [0, 1, 0, 0]


def halving(bins: Bins, column: int) -> np.ndarray | None:
    """A step that passes about half the rows, or the commonest category; None if there is none."""
    first, gaps = bins.first_bin[column], bins.first_bin[column + 1] - 1
    if gaps - first < 2:
        return None
    if bins.categorical[column]:
        return np.array([column, EQUAL, first, 0])
    sizes = np.diff(bins.bin_start[first : gaps + 2])
    sizes[bins.common_bin[column] - first] = len(bins.row_start) - 1 - sizes.sum()
    below = np.cumsum(sizes[:-1])
    bin_ = first + np.argmin(np.abs(2 * below[:-1] - below[-1]))
    return np.array([column, AT_MOST, bin_, bins.bin_start[bin_ + 1]])
