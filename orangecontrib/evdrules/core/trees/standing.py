"""What the compiled scans weigh besides impurity: a split's direction, and its evidence."""

import numpy as np

from ..data.targets import DOWN
from ..jit import helper
from .contrasts import pooled_lrs, welch_lrs
from .impurity_sums import Contest, weight_of

_ROUNDING = 1e-12


@helper
def amount_of(lines: np.ndarray, i: int, target: int, marks: np.ndarray) -> float:
    """What a line holds of a class; or the sum of its numbers, negated for `DOWN`."""
    if not len(marks):
        return lines[i, target]
    amount = 0.0
    for c in range(marks.shape[1]):
        amount += lines[i, c] * marks[0, c]
    return -amount if target == DOWN else amount


@helper
def forbid_falls(lefts: np.ndarray, n: int, contest: Contest, costs: np.ndarray) -> None:
    """Rule out the splits whose left branch has more of what must rise."""
    whole, rising, marks = contest.total.reshape(1, -1), contest.rising, contest.marks
    level = amount_of(whole, 0, rising, marks) / weight_of(whole, 0) + _ROUNDING
    for i in range(n):
        if amount_of(lefts, i, rising, marks) > level * weight_of(lefts, i):
            costs[i] = np.inf


@helper
def discount_gains(
    lefts: np.ndarray, n: int, min_leaf: int, contest: Contest, costs: np.ndarray, lrs: np.ndarray
) -> None:
    """Let each two-way split of numbers keep only the `believed` part of its gain."""
    total, k = contest.total, len(contest.total) - 1
    weight, mean, variance = _moments(total.reshape(1, -1), 0, contest.marks)
    n_rows, most = weight * contest.discount, -np.inf
    needed = -np.inf  # a split that gains no more than this cannot win
    for i in range(n):
        gain = contest.cost - costs[i]
        if gain <= needed or not min_leaf <= lefts[i, k] <= total[k] - min_leaf:
            costs[i] = np.inf
            continue
        explained, welch = _branch(lefts, i, weight, mean, variance, contest)
        rest = max(1 - weight_of(lefts, i) / weight, 1e-30)
        lrs[i] = min(pooled_lrs(explained / rest, n_rows), welch / rest)
        kept = believed(gain, lrs[i], weight, contest)
        costs[i] = contest.cost - kept
        if kept > most:
            most = kept
            if contest.hurdle == -np.inf:  # the gain that `pooled_lrs` needs to match it
                needed = -contest.cost * np.expm1(-most / max(n_rows - 2.5, 1e-30))
            elif most > 0:
                needed = most - 2 * contest.tolerance


@helper
def branches_lrs(lines: np.ndarray, n: int, contest: Contest) -> float:
    """`contrasts.split_lrs` of `n` branches."""
    weight, mean, variance = _moments(contest.total.reshape(1, -1), 0, contest.marks)
    explained, welch = 0.0, 0.0
    for i in range(n):
        own = _branch(lines, i, weight, mean, variance, contest)
        explained, welch = explained + own[0], welch + own[1]
    return min(pooled_lrs(explained, weight * contest.discount), welch)


@helper
def believed(gain: float, lrs: float, weight: float, contest: Contest) -> float:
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
    return (lrs - contest.hurdle) * abs(contest.cost) / (weight * contest.discount)


@helper
def _moments(lines: np.ndarray, i: int, marks: np.ndarray) -> tuple[float, float, float]:
    weight, first, second = 1e-300, 0.0, 0.0
    for c in range(marks.shape[1]):
        weight += lines[i, c]
        first += lines[i, c] * marks[0, c]
        second += lines[i, c] * marks[1, c]
    return weight, first / weight, second / weight - (first / weight) ** 2


@helper
def _branch(
    lines: np.ndarray, i: int, weight: float, mean: float, variance: float, contest: Contest
) -> tuple[float, float]:
    """A branch's terms in the share of the variance that is explained, and in Welch's LRS."""
    if variance < 1e-30:
        return 0.0, 0.0
    own_weight, own_mean, own_variance = _moments(lines, i, contest.marks)
    share, n_rows = max(own_weight / weight, 1e-30), weight * contest.discount
    rest, away = max(1 - share, 1e-30), (own_mean - mean) / np.sqrt(variance)
    own_variance /= variance
    others = (1 - share * (own_variance + away**2 / rest)) / rest
    welch = welch_lrs(share * n_rows, away / rest, own_variance, rest * n_rows, others)
    return share * away**2, rest * welch
