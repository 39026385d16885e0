"""What the compiled search maximises, as a function of a rule's sums. See `beam` for pairs."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..jit import helper
from ..stats.correction import PAPER_BETA, chi2_of_log_tail, log_gumbel_tail

MEAN, LRS, RESIDUAL, M_ESTIMATE, EVD = range(5)
LOW = (1 << 32) - 1

# Steps 2 and 3 of the correction depend on (LRS - μ) / β alone, so they are tabulated.
_GRID_START, _GRID_END, _GRID_DENSITY = -4, 60, 32
_CHI2 = chi2_of_log_tail(log_gumbel_tail(np.arange(_GRID_START, _GRID_END + 1, 1 / _GRID_DENSITY)))


class Goal(NamedTuple):
    """What a search maximises, and under which limits."""

    measure: int
    stat_unit: float  #: the value of 1 in a `stats` pair
    size_unit: float
    total_stat: int
    total_size: int
    total: float  #: of the second number of `stats`
    prior: float  #: the first number's total over that
    spread: float  #: the variance that one unit of the second number stands for
    min_covered: float
    min_positives: float
    m: float
    m_prior: float
    allow_unequal: bool
    allow_sets: bool


@helper
def deviance(excess: float, variance: float, room: float) -> float:
    """One row of a 2×2 table's LRS: the positives exceed their expectation by `excess`.

    `room` is the largest excess possible. Where the rows' expectations differ, they stand in as
    equal rows with the same variance and room.
    """
    if variance <= 0 or room <= variance:
        return 0.0
    expected = variance * room / (room - variance)
    result = (expected + excess) * math.log1p(excess / expected)
    if excess < room:
        result += (room - excess) * math.log1p(-excess / room)
    return 2 * result


@helper
def _lrs(excess: float, covered: float, total: float, prior: float) -> float:
    spread, rest = prior * (1 - prior), total - covered
    inside = deviance(excess, covered * spread, covered * (1 - prior))
    return inside + deviance(excess, rest * spread, rest * prior)


@helper
def _corrected_excess(
    excess: float, covered: float, total: float, prior: float, lrs: float, standardised: float
) -> float:
    """Steps 2 to 4, closely enough to rank rules."""
    if standardised >= _GRID_END:  # from the asymptotic tail of χ²(1)
        target = 2 * standardised - math.log(math.pi * standardised)
        target = 2 * standardised - math.log(math.pi * target / 2) - 2 / target
    else:
        place = max(standardised - _GRID_START, 0.0) * _GRID_DENSITY
        index = int(place)
        target = _CHI2[index] + (place - index) * (_CHI2[index + 1] - _CHI2[index])
    if target >= lrs:
        return excess
    # √LRS is nearly linear in the excess, which gives Newton's method a close start.
    observed, rest = excess, total - covered
    excess *= math.sqrt(target / lrs)
    for _ in range(4 if target > 1e-6 else 0):
        odds_inside = (covered * prior + excess) / (covered * (1 - prior) - excess)
        odds_outside = (rest * prior - excess) / (rest * (1 - prior) + excess)
        slope = 2 * math.log(odds_inside / odds_outside)
        step = (target - _lrs(excess, covered, total, prior)) / slope
        if not abs(step) > 1e-6 * covered:
            break
        excess += min(step, 0.9 * (observed - excess))
    return excess


@partial(helper, forceinline=True)
def score_of(stat: int, size: int, floor: float, goal: Goal, mu: float) -> float:
    """A rule's quality. If it cannot exceed `floor`, any value that does not either."""
    first, second = (stat >> 32) * goal.stat_unit, (stat & LOW) * goal.stat_unit
    if goal.measure <= RESIDUAL and floor >= 0:
        # Most candidates end here, with no logarithm: LRS is at most twice Pearson's χ².
        excess = first - second * goal.prior
        if 2 * excess * abs(excess) * goal.total <= floor * _variance(second, goal):
            return -math.inf
    if goal.measure == EVD and first <= (floor - 1e-10) * second:
        return -math.inf
    return _full_score(first, second, size, floor, goal, mu)


@helper
def _variance(second: float, goal: Goal) -> float:
    """The variance of a rule's excess, times the total."""
    return second * (goal.total - second) * goal.spread


@helper
def _full_score(
    first: float, second: float, size: int, floor: float, goal: Goal, mu: float
) -> float:
    total, prior, rest = goal.total, goal.prior, goal.total - second
    covered = (size & LOW) * goal.size_unit
    if covered < goal.min_covered or second <= 0 or rest <= 0:
        return -math.inf
    if goal.min_positives > 0 and (size >> 32) * goal.size_unit < goal.min_positives:
        return -math.inf
    if goal.measure == M_ESTIMATE:  # of equal rules, the more general wins
        return (first + goal.m * goal.m_prior) / (second + goal.m) + 1e-10 * second / total
    excess = first - second * prior
    if goal.measure == EVD:
        if excess <= 0:
            return first / second
        lrs = _lrs(excess, second, total, prior)
        excess = _corrected_excess(excess, second, total, prior, lrs, (lrs - mu) / PAPER_BETA)
        return prior + excess / second + 1e-10 * lrs / (1 + lrs)
    if excess <= 0 or goal.measure == MEAN:  # without an excess, it may yet lead to a rule
        return excess * abs(excess) * total / _variance(second, goal)
    if goal.measure == LRS:
        # A tighter bound: χ² with, on each side, the least variance between prior and share.
        others = rest * prior - excess
        inside = min(second * goal.spread, first * (second - first) / second)
        outside = min(rest * goal.spread, others * (rest - others) / rest)
        if outside > 0 and excess * excess * (inside + outside) < floor * inside * outside:
            return -math.inf
        return _lrs(excess, second, total, prior)
    positives = (size >> 32) * goal.size_unit
    all_positives = (goal.total_size >> 32) * goal.size_unit
    inside = deviance(excess, second, covered - positives + excess)
    return inside + deviance(excess, rest, all_positives - positives + excess)
