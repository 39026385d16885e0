"""The compiled search for each node's best split in a block of columns.

For one column in one node, `table` has a line per distinct value: the weight of each class, then
the number of rows. A cost is impurity times weight, summed over branches. Indices in hot loops
are cast to unsigned, which spares Numba's check for negative ones.
"""

import math

import numpy as np

from ..intrinsics import prefetch
from ..jit import helper, kernel
from .columns import ABOVE, AHEAD, GAP, NEW_NODE, NEW_VALUE, ROW

# How impurity is measured. A Python function is served in two passes over the same candidates:
# RECORD writes their counts on a tape, and REPLAY reads their costs from it.
ENTROPY, GAIN_RATIO, GINI, MINORITY, RECORD, REPLAY = range(6)
# The fields of a node's best split. A row of -1 stands for the column's commonest value.
TIER, MERIT, SCORE, COLUMN, PENALTY, BRANCHES, GAP_BRANCH, ROW_BELOW, ROW_ABOVE = range(9)
#: `ROW_ABOVE` of a split that parts the known numbers from the gaps.
NO_ROW = -2
#: Gains closer than this are tied.
TOLERANCE = 1e-11
#: Up to this many categories, every grouping is tried unless sorting them is known to suffice.
MAX_EXHAUSTIVE = 8
#: Beyond that, categories are sorted by the share of each of this many commonest classes.
MAX_ORDERINGS = 4


@kernel
def scan(
    entries: np.ndarray,
    starts: np.ndarray,
    first_column: int,
    categorical: np.ndarray,
    feature_order: np.ndarray,
    node_of_row: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    impurities: np.ndarray,
    exchange: np.ndarray,
    leading: np.ndarray,
    position: np.ndarray,
    measure: int,
    binarize: bool,
    min_leaf: int,
    min_gain: float,
    xlogx: np.ndarray,
    tape: np.ndarray,
    table: np.ndarray,
    lefts: np.ndarray,
    reals: np.ndarray,
    integers: np.ndarray,
    best: np.ndarray,
    routes: np.ndarray,
) -> int:
    """Update `best`, and return how many `routes` were written. `splitting` explains the inputs.

    A route is a node, a column, a row that holds a category, and that category's branch.
    """
    k = totals.shape[1] - 1
    costs, shares = reals[0], reals[1]
    example, order, branch = integers[0], integers[1], integers[2]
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
            cut, gap_branch, left_weight = 0, -1, 0.0

            stop = at + 1
            while stop < end and not entries[stop] & NEW_NODE:
                stop += 1
            mine, at = entries[at:stop], stop
            has_gap = (mine[-1] & GAP) != 0
            sweeps = counts_entropy and not categorical[column] and not has_gap
            if sweeps:
                n, cost, left_weight = _sweep(
                    mine, classes, total, xlogx, min_leaf, tolerance, branch, example
                )
            else:
                n = _tabulate(mine, classes, weights, total, table, example)
            if n < 2 or (categorical[column] and exchange[node] and is_identifier(n, total[k])):
                continue

            if not categorical[column] and not sweeps:
                for i in range(1, n - has_gap):
                    for c in range(k + 1):
                        table[i, c] += table[i - 1, c]
                for attempt in range(1 + has_gap):
                    if attempt:  # the same thresholds, with the gaps on the left
                        for i in range(n - 2):
                            for c in range(k + 1):
                                table[i, c] += table[n - 1, c]
                    _measure(table, n - 1 - attempt, total, 2, measure, xlogx, tape, costs)
                    i = _cheapest(table, n - 1 - attempt, total, min_leaf, tolerance, costs)
                    if i >= 0 and costs[i] < cost - tolerance:
                        cost, cut, left_weight = costs[i], i, _weight(table, i)
                        gap_branch = 1 - attempt if has_gap else -1
            elif categorical[column] and (binarize or n == 2):
                exhaustive = n <= MAX_EXHAUSTIVE and (leading[node, 2] >= 0 or min_leaf > 1)
                for attempt in range(1 if exhaustive or leading[node, 2] < 0 else MAX_ORDERINGS):
                    if leading[node, attempt] < 0:
                        break
                    if exhaustive:
                        m = _all_groups(table, n, lefts)
                    else:
                        m = _sorted_groups(table, n, leading[node, attempt], shares, order, lefts)
                    _measure(lefts, m, total, 2, measure, xlogx, tape, costs)
                    i = _cheapest(lefts, m, total, min_leaf, tolerance, costs)
                    if i >= 0 and costs[i] < cost - tolerance:
                        cost, left_weight = costs[i], _weight(lefts, i)
                        for j in range(n):
                            if exhaustive:
                                branch[j] = (i + 1) >> j & 1
                            else:
                                branch[order[j]] = j > i
                for j in range(n - 1, -1, -1):
                    branch[j] ^= branch[0]
            elif categorical[column]:
                n_branches = _pool_rare(table, n, min_leaf, branch, lefts)
                if n_branches < 2:
                    continue
                _measure(lefts, n_branches, total, 1, measure, xlogx, tape, costs)
                cost = 0.0
                for j in range(n_branches):
                    cost += costs[j]

            gain = impurities[node] - cost / weight
            if cost == np.inf or (min_gain > 0 and gain < min_gain - TOLERANCE):
                continue
            pooled = n if binarize or not categorical[column] else n_branches
            penalty = split_penalty(categorical[column], pooled, has_gap, n_branches, n_classes)
            merit = gain - penalty * exchange[node]
            if measure == GAIN_RATIO:
                spread = _xlogx(weight)
                if categorical[column] and not binarize and n > 2:
                    for j in range(n_branches):
                        spread -= _xlogx(_weight(lefts, j))
                else:
                    spread -= _xlogx(left_weight) + _xlogx(weight - left_weight)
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
            best[node, SCORE] = gain / exchange[node] - penalty if exchange[node] else 0.0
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


@helper
def _sweep(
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
            # As in `_cheapest`, ties go to the most even split and then to the lowest threshold.
            wins_tie = smaller > evenness or (smaller == evenness and on_left < left)
            if smaller >= min_leaf and (cost < least - tolerance or wins_tie):
                least, evenness, left = cost, smaller, on_left
    for side in range(2 if left else 0):
        place = left - 1 + side
        at = place if place < n_below else place - (n_rows - n_stored)
        example[side] = -1 if at < n_below <= place else entries[at] & ROW
    return n_values, least, float(left)


@helper
def _tabulate(
    entries: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    table: np.ndarray,
    example: np.ndarray,
) -> int:
    """Fill `table`, and `example` with a row of each value. Return the number of values."""
    k = len(total) - 1
    n, common = 0, -1
    for entry in entries:
        row = entry & np.uint32(ROW)
        if entry & NEW_VALUE:
            if common < 0 and entry & ABOVE:
                common = n
                n += 1
            for c in range(k + 1):
                table[n, c] = 0.0
            example[n] = row
            n += 1
        line = np.uint32(n - 1)
        table[line, np.uint16(classes[row])] += weights[row] if len(weights) else 1.0
        table[line, np.uint32(k)] += 1.0
    if common < 0:
        common = n
        n += 1
    if len(entries) == total[k]:  # the commonest value does not occur in this node
        for i in range(common, n - 1):
            example[i] = example[i + 1]
            for c in range(k + 1):
                table[i, c] = table[i + 1, c]
        return n - 1
    example[common] = -1
    for c in range(k + 1):
        table[common, c] = 0.0
        rest = total[c]
        for i in range(n):
            rest -= table[i, c]
        table[common, c] = rest if rest > 0 else 0.0
    return n


@helper
def _xlogx(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@helper
def _weight(lines: np.ndarray, i: int) -> float:
    weight = 0.0
    for c in range(lines.shape[1] - 1):
        weight += lines[i, c]
    return weight


@helper
def _measure(
    lines: np.ndarray,
    n: int,
    total: np.ndarray,
    sides: int,
    measure: int,
    xlogx: np.ndarray,
    tape: np.ndarray,
    costs: np.ndarray,
) -> None:
    """The cost of each line as a branch; with two `sides`, plus that of the node's other rows."""
    k = len(total) - 1
    if measure <= GAIN_RATIO and len(xlogx) and sides == 2:  # whole counts: look the terms up
        for i in range(n):
            cost = xlogx[np.uint32(lines[i, k])] + xlogx[np.uint32(total[k] - lines[i, k])]
            for c in range(k):
                cost -= xlogx[np.uint32(lines[i, c])] + xlogx[np.uint32(total[c] - lines[i, c])]
            costs[i] = cost
        return
    for i in range(n):
        costs[i] = 0.0
        for side in range(sides):
            slot = 0
            if measure >= RECORD:  # the tape's first cell counts the lines used
                tape[0, 0] += 1
                slot = int(tape[0, 0])
            weight, term = 0.0, 0.0
            for c in range(k):
                count = total[c] - lines[i, c] if side else lines[i, c]
                weight += count
                if measure <= GAIN_RATIO:
                    term += _xlogx(count)
                elif measure == GINI:
                    term += count * count
                elif measure == MINORITY:
                    term = count if count > term else term
                elif measure == RECORD and slot < len(tape):
                    tape[slot, c] = count
            if measure <= GAIN_RATIO:
                costs[i] += _xlogx(weight) - term
            elif measure == REPLAY:
                costs[i] += tape[slot, 0]
            elif weight > 0:
                costs[i] += weight - (term / weight if measure == GINI else term)


@helper
def _cheapest(
    lefts: np.ndarray, n: int, total: np.ndarray, min_leaf: int, tolerance: float, costs: np.ndarray
) -> int:
    """The allowed split of least cost, or -1. Of tied ones, the most even and then the first."""
    k = len(total) - 1
    chosen, least, evenness = -1, np.inf, 0.0
    for i in range(n):
        if costs[i] <= least + tolerance:
            smaller = lefts[i, k] if 2 * lefts[i, k] < total[k] else total[k] - lefts[i, k]
            if smaller >= min_leaf and (costs[i] < least - tolerance or smaller > evenness):
                chosen, least, evenness = i, costs[i], smaller
    return chosen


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
    table: np.ndarray, n: int, target: int, shares: np.ndarray, order: np.ndarray, lefts: np.ndarray
) -> int:
    """Line i of `lefts` sums the i + 1 values poorest in class `target`, listed in `order`.

    With two classes and a concave impurity, the best grouping is one of these.
    """
    for j in range(n):
        order[j] = j
        # Single precision keeps equal shares equal, whatever order the weights were added in.
        shares[j] = np.float32(table[j, target] / (_weight(table, j) + 1e-300))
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
