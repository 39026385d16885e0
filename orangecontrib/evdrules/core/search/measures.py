"""What the compiled search maximises, as a function of a rule's sums.

`stats` pairs are (positives, rows); or for RESIDUAL and MEAN, (residual, curvature).
"""

import math
from typing import Any, NamedTuple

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
    all_positives: float
    total: float  #: of the second number of `stats`
    prior: float  #: the first number's total over that
    spread: float  #: the variance that one unit of the second number stands for
    damping: float
    min_covered: float
    min_positives: float


class Estimate(NamedTuple):
    """For the paper's measures, which are compiled only once a search has one of these."""

    m: float
    m_prior: float
    mu: np.ndarray  #: by length, from 0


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
def score_of(stat: int, size: int, floor: float, goal: Goal, estimate: Any, at: int) -> float:
    """The quality of a rule of length `at` + 1; or if it cannot exceed `floor`, any below that."""
    first, second = (stat >> 32) * goal.stat_unit, (stat & LOW) * goal.stat_unit
    covered, positives = (size & LOW) * goal.size_unit, (size >> 32) * goal.size_unit
    prior, rest = goal.prior, goal.total - second
    is_small = covered < goal.min_covered or 0 < goal.min_positives > positives
    if is_small or second <= 0 or rest <= 0:
        return -math.inf
    if estimate is not None:
        return _estimated(first, second, goal, estimate, at)
    excess = first - second * prior
    if excess <= 0 or goal.measure == MEAN:  # without an excess, it may yet lead to a rule
        variance = second * rest * goal.spread + goal.damping * goal.total
        return excess * abs(excess) * goal.total / variance
    if goal.measure == RESIDUAL:
        room, other_room = covered - positives + excess, goal.all_positives - positives + excess
    else:
        # A bound: χ² with, on each side, the least variance between prior and share.
        others = rest * prior - excess
        inside = min(second * goal.spread, first * (second - first) / second)
        outside = min(rest * goal.spread, others * (rest - others) / rest)
        if outside > 0 and excess * excess * (inside + outside) < floor * inside * outside:
            return -math.inf
        room, other_room = second * (1 - prior), rest * prior
    inside = deviance(excess, second * goal.spread, room)
    return inside + deviance(excess, rest * goal.spread, other_room)


@helper
def may_exceed(stat: int, floor: float, goal: Goal) -> bool:
    """Most candidates end here, with no division: an LRS is at most twice Pearson's χ²."""
    first, second = (stat >> 32) * goal.stat_unit, (stat & LOW) * goal.stat_unit
    if goal.measure > RESIDUAL or floor < 0:
        return goal.measure != EVD or first > (floor - 1e-10) * second
    excess = first - second * goal.prior
    return (
        2 * excess * abs(excess) * goal.total > floor * second * (goal.total - second) * goal.spread
    )


@helper
def _estimated(first: float, second: float, goal: Goal, estimate: Any, at: int) -> float:
    total, prior = goal.total, goal.prior
    if goal.measure == M_ESTIMATE:  # of equal rules, the more general wins
        share = (first + estimate.m * estimate.m_prior) / (second + estimate.m)
        return share + 1e-10 * second / total
    excess = first - second * prior
    if excess <= 0:
        return first / second
    lrs = _lrs(excess, second, total, prior)
    standardised = (lrs - estimate.mu[at]) / PAPER_BETA
    excess = _corrected_excess(excess, second, total, prior, lrs, standardised)
    return prior + excess / second + 1e-10 * lrs / (1 + lrs)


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
