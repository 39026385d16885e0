"""What the compiled scan weighs besides impurity: a split's direction, and its evidence."""

from typing import NamedTuple

import numpy as np

from ..data.targets import DOWN
from ..jit import helper
from .contrasts import pooled_lrs, welch_lrs
from .impurity_sums import weight_of

_ROUNDING = 1e-12


class Contest(NamedTuple):
    """What the splits of one column in one node are judged by, for a numeric target."""

    weight: float
    mean: float
    variance: float
    n_rows: float
    discount: float  #: the independent rows that one unit of weight is worth
    cost: float  #: of the node without a split
    least_gain: float
    hurdle: float  #: the LRS that chance would give; -inf if the LRS itself is to be raised


@helper
def amount_of(lines: np.ndarray, i: int, target: int, marks: np.ndarray | None, node: int) -> float:
    """What a line holds of a class; or the sum of its numbers, negated for `DOWN`."""
    if marks is not None:
        amount = 0.0
        for c in range(marks.shape[2]):
            amount += lines[i, c] * marks[node, 0, c]
        return -amount if target == DOWN else amount
    return lines[i, target]


@helper
def forbid_falls(
    lefts: np.ndarray,
    n: int,
    totals: np.ndarray,
    rising: int,
    marks: np.ndarray | None,
    node: int,
    costs: np.ndarray,
) -> None:
    """Rule out the splits whose left branch has more of what must rise."""
    level = amount_of(totals, node, rising, marks, node) / weight_of(totals, node) + _ROUNDING
    for i in range(n):
        if amount_of(lefts, i, rising, marks, node) > level * weight_of(lefts, i):
            costs[i] = np.inf


@helper
def discount_gains(
    lefts: np.ndarray,
    n: int,
    min_leaf: int,
    tolerance: float,
    marks: np.ndarray,
    node: int,
    contest: Contest,
    costs: np.ndarray,
    lrs: np.ndarray,
) -> None:
    """Let each two-way split of numbers keep only the `believed` part of its gain."""
    k, n_rows, most = lefts.shape[1] - 1, contest.weight * contest.discount, -np.inf
    needed = -np.inf  # a split that gains no more than this cannot win
    for i in range(n):
        gain = contest.cost - costs[i]
        if gain <= needed or not min_leaf <= lefts[i, k] <= contest.n_rows - min_leaf:
            costs[i] = np.inf
            continue
        weight, mean, variance = moments(lefts, i, marks, node)
        explained, welch = _branch(weight, mean, variance, contest)
        rest = max(1 - weight / contest.weight, 1e-30)
        lrs[i] = min(pooled_lrs(explained / rest, n_rows), welch / rest)
        kept = believed(gain, lrs[i], contest)
        costs[i] = contest.cost - kept
        if kept > most:
            most = kept
            if contest.hurdle == -np.inf:  # the gain that `pooled_lrs` needs to match it
                needed = -contest.cost * np.expm1(-most / max(n_rows - 2.5, 1e-30))
            elif most > 0:
                needed = most - 2 * tolerance


@helper
def branches_lrs(
    lines: np.ndarray, n: int, marks: np.ndarray, node: int, contest: Contest
) -> float:
    """`contrasts.split_lrs` of `n` branches."""
    explained, welch = 0.0, 0.0
    for i in range(n):
        weight, mean, variance = moments(lines, i, marks, node)
        own = _branch(weight, mean, variance, contest)
        explained, welch = explained + own[0], welch + own[1]
    return min(pooled_lrs(explained, contest.weight * contest.discount), welch)


@helper
def believed(gain: float, lrs: float, contest: Contest) -> float:
    """The gain, less the share of its LRS that chance would give.

    So a wild value, whose gain is large and whose LRS is not, attracts no split. Splits that chance
    would match are ranked by their LRS alone.
    """
    if contest.hurdle == -np.inf:
        return lrs
    if gain < contest.least_gain:
        return -np.inf
    if lrs > contest.hurdle:
        return max(gain, 0.0) * (1 - contest.hurdle / lrs)
    return (lrs - contest.hurdle) * abs(contest.cost) / (contest.weight * contest.discount)


@helper
def moments(lines: np.ndarray, i: int, marks: np.ndarray, node: int) -> tuple[float, float, float]:
    """A line's weight, mean and variance."""
    weight, first, second = 1e-300, 0.0, 0.0
    for c in range(marks.shape[2]):
        weight += lines[i, c]
        first += lines[i, c] * marks[node, 0, c]
        second += lines[i, c] * marks[node, 1, c]
    return weight, first / weight, second / weight - (first / weight) ** 2


@helper
def _branch(weight: float, mean: float, variance: float, contest: Contest) -> tuple[float, float]:
    """A branch's terms in the share of the variance that is explained, and in Welch's LRS."""
    if contest.variance < 1e-30:
        return 0.0, 0.0
    share, n_rows = max(weight / contest.weight, 1e-30), contest.weight * contest.discount
    rest, away = max(1 - share, 1e-30), (mean - contest.mean) / np.sqrt(contest.variance)
    variance /= contest.variance
    others = (1 - share * (variance + away**2 / rest)) / rest
    welch = welch_lrs(share * n_rows, away / rest, variance, rest * n_rows, others)
    return share * away**2, rest * welch
