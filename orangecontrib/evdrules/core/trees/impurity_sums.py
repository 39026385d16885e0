"""What the compiled scans share: the table of a column, and the cost of a split.

For one column in one node, `table` has a line per distinct value: the weight of each class, then
the number of rows; see `labels` for numbers. A cost is impurity times weight, summed over
branches. Indices in hot loops are cast to unsigned, which spares Numba's check for negative ones.
"""

import math

import numpy as np

from ..jit import helper
from .columns import ABOVE, NEW_VALUE, ROW

# How impurity is measured. A Python function is served in two passes over the same candidates:
# RECORD writes their counts on a tape, and REPLAY reads their costs from it.
ENTROPY, GAIN_RATIO, GINI, MINORITY, RECORD, REPLAY, SQUARED, ABSOLUTE = range(8)


@helper
def tabulate(
    entries: np.ndarray,
    classes: np.ndarray,
    scaled: np.ndarray,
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
        weight = weights[row] if len(weights) else 1.0
        if len(scaled):
            u = scaled[row]
            table[line, 0] += weight * (1 - u) * (1 - u)
            table[line, 1] += weight * 2 * u * (1 - u)
            table[line, 2] += weight * u * u
        else:
            table[line, np.uint16(classes[row])] += weight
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
def x_log_x(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@helper
def weight_of(lines: np.ndarray, i: int) -> float:
    weight = 0.0
    for c in range(lines.shape[1] - 1):
        weight += lines[i, c]
    return weight


@helper
def entropy_costs(
    lines: np.ndarray, n: int, total: np.ndarray, sides: int, xlogx: np.ndarray, costs: np.ndarray
) -> None:
    """The cost of each line as a branch; with two `sides`, plus that of the node's other rows."""
    k = len(total) - 1
    for i in range(n):
        if len(xlogx) and sides == 2:  # whole counts: look the terms up
            cost = xlogx[np.uint32(lines[i, k])] + xlogx[np.uint32(total[k] - lines[i, k])]
            for c in range(k):
                cost -= xlogx[np.uint32(lines[i, c])] + xlogx[np.uint32(total[c] - lines[i, c])]
        else:
            cost = 0.0
            for side in range(sides):
                weight, term = 0.0, 0.0
                for c in range(k):
                    count = total[c] - lines[i, c] if side else lines[i, c]
                    weight, term = weight + count, term + x_log_x(count)
                cost += x_log_x(weight) - term
        costs[i] = cost


@helper
def squared_costs(
    lines: np.ndarray, n: int, total: np.ndarray, sides: int, costs: np.ndarray
) -> None:
    """The same for squared error."""
    for i in range(n):
        cost, low, middle, high = 0.0, lines[i, 0], lines[i, 1], lines[i, 2]
        for _ in range(sides):
            weight = low + middle + high
            cost += (low * high - middle * middle / 4) / weight if weight > 0 else 0.0
            low, middle, high = total[0] - low, total[1] - middle, total[2] - high
        costs[i] = cost


@helper
def other_costs(
    lines: np.ndarray,
    n: int,
    total: np.ndarray,
    sides: int,
    measure: int,
    marks: np.ndarray | None,
    node: int,
    tape: np.ndarray,
    costs: np.ndarray,
) -> None:
    """The same for all other measures."""
    k = len(total) - 1
    for i in range(n):
        costs[i] = 0.0
        for side in range(sides):
            if marks is not None:  # noqa: SIM102
                if measure == ABSOLUTE:
                    costs[i] += _absolute_error(lines, i, total, side, marks[node])
                    continue
            slot = 0
            if measure >= RECORD:  # the first line counts those used, and ends with the node
                tape[0, 0] += 1
                slot = int(tape[0, 0])
                if measure == RECORD and slot < len(tape):
                    tape[slot, k] = tape[0, k]
            weight, term = 0.0, 0.0
            for c in range(k):
                count = total[c] - lines[i, c] if side else lines[i, c]
                weight += count
                if measure == GINI:
                    term += count * count
                elif measure == MINORITY:
                    term = count if count > term else term
                elif measure == RECORD and slot < len(tape):
                    tape[slot, c] = count
            if measure == REPLAY:
                costs[i] += tape[slot, 0]
            elif weight > 0:
                costs[i] += weight - (term / weight if measure == GINI else term)


@helper
def split_information(lines: np.ndarray, n: int, left_weight: float, weight: float) -> float:
    """Of `n` branches; or if that is 0, of two."""
    spread = x_log_x(weight)
    for j in range(n):
        spread -= x_log_x(weight_of(lines, j))
    return spread if n else spread - (x_log_x(left_weight) + x_log_x(weight - left_weight))


@helper
def _absolute_error(
    lines: np.ndarray, i: int, total: np.ndarray, side: int, marks: np.ndarray
) -> float:
    """The sum of the upper half of the values, less that of the lower half."""
    lower = 0.0
    for c in range(len(total) - 1):
        lower += (total[c] - lines[i, c] if side else lines[i, c]) / 2
    cost = 0.0
    for c in range(len(total) - 1):
        count = total[c] - lines[i, c] if side else lines[i, c]
        below = count if count < lower else lower
        lower -= below
        cost += (count - 2 * below) * marks[0, c]
    return cost


@helper
def cheapest(
    lefts: np.ndarray, n: int, n_rows: float, min_leaf: int, tolerance: float, costs: np.ndarray
) -> int:
    """The allowed split of least cost, or -1. Of tied ones, the most even and then the first."""
    k = lefts.shape[1] - 1
    chosen, least, evenness = -1, np.inf, 0.0
    for i in range(n):
        if costs[i] <= least + tolerance:
            smaller = lefts[i, k] if 2 * lefts[i, k] < n_rows else n_rows - lefts[i, k]
            if smaller >= min_leaf and (costs[i] < least - tolerance or smaller > evenness):
                chosen, least, evenness = i, costs[i], smaller
    return chosen
