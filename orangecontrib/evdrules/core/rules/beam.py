"""The compiled beam search. `search.py` is its Python face.

A rule's rows are a bitset. One histogram over those rows scores every condition that could be
added. What is summed is a *pair* of fixed-point numbers packed into one int64, so a sum is one
addition, exact, and the same in any order. `stats` pairs are (positives, rows), or for RESIDUAL
(residual, variance). `sizes` pairs are always (positives, rows), and may be `stats` itself.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..correction import PAPER_BETA, chi2_of_log_tail, log_gumbel_tail
from ..intrinsics import popcount, prefetch
from ..jit import helper, lean_helper, lean_kernel
from .binning import RUN_END, Bins

# What a search maximises.
LRS, RESIDUAL, M_ESTIMATE, EVD = range(4)
# A step is (column, test, bin, cut). For a threshold, `bin` is the last bin with rows at or below
# it, and `cut` the first position in `Bins.order` above it.
AT_MOST, ABOVE, EQUAL, UNEQUAL, MISSING, KNOWN = range(6)
# A candidate is a step, then its parent's place in the beam, and its two sums.
_COLUMN, _TEST, _BIN, _CUT, _PARENT, _STAT, _SIZE = range(7)
_LOW = (1 << 32) - 1
_ROW = RUN_END - 1
_ONE = np.uint64(1)
# Scattered rows of a table with more cells miss the cache, so they are fetched this far ahead.
_CACHED_CELLS, _AHEAD = 3_000_000, 12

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
    m: float
    m_prior: float
    allow_unequal: bool


@lean_helper
def _deviance(excess: float, variance: float, room: float) -> float:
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


@lean_helper
def _lrs(excess: float, covered: float, total: float, prior: float) -> float:
    spread, rest = prior * (1 - prior), total - covered
    inside = _deviance(excess, covered * spread, covered * (1 - prior))
    return inside + _deviance(excess, rest * spread, rest * prior)


@lean_helper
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
def _score(stat: int, size: int, floor: float, goal: Goal, mu: float) -> float:
    """A rule's quality. If it cannot exceed `floor`, any value that does not either."""
    first, second = (stat >> 32) * goal.stat_unit, (stat & _LOW) * goal.stat_unit
    if goal.measure <= RESIDUAL and floor >= 0:
        # Most candidates end here, with no logarithm: LRS is at most twice Pearson's χ².
        excess = first - second * goal.prior
        if 2 * excess * abs(excess) * goal.total <= floor * _variance(second, goal):
            return -math.inf
    if goal.measure == EVD and first <= (floor - 1e-10) * second:
        return -math.inf
    return _full_score(first, second, size, floor, goal, mu)


@lean_helper
def _variance(second: float, goal: Goal) -> float:
    """The variance of a rule's excess, times the total."""
    return second * (goal.total - second) * goal.spread


@lean_helper
def _full_score(
    first: float, second: float, size: int, floor: float, goal: Goal, mu: float
) -> float:
    total, prior, rest = goal.total, goal.prior, goal.total - second
    covered = (size & _LOW) * goal.size_unit
    if covered < goal.min_covered or second <= 0 or rest <= 0:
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
    if excess <= 0:  # no rule yet, but it may lead to one
        return -excess * excess * total / _variance(second, goal)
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
    if positives * (goal.total_size & _LOW) <= all_positives * (size & _LOW):
        return 0.0  # it helps the model, but taken alone it speaks against its class
    inside = _deviance(excess, second, covered - positives + excess)
    return inside + _deviance(excess, rest, all_positives - positives + excess)


@lean_helper
def _histogram(
    bins: Bins, pairs: np.ndarray, bitset: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Sum `pairs` over the rows of `bitset` into each stored bin. `rows` is scratch."""
    row_start, row_bins = bins.row_start, bins.row_bins
    for bin_ in range(len(sums)):
        sums[bin_] = 0
    n_rows = 0
    for index in range(len(bitset)):
        word = bitset[index]
        while word:
            rows[n_rows] = np.uint64(64 * index) + popcount((word - _ONE) & ~word)
            word &= word - _ONE
            n_rows += 1
    n_prefetched = n_rows - 2 * _AHEAD if len(row_bins) > _CACHED_CELLS else 0
    for index in range(n_rows):
        if index < n_prefetched:
            prefetch(row_start, rows[index + 2 * _AHEAD])
            prefetch(pairs, rows[index + _AHEAD])
            prefetch(row_bins, row_start[rows[index + _AHEAD]])
            prefetch(row_bins, row_start[rows[index + _AHEAD] + _ONE])
        row = rows[index]
        pair = pairs[row]
        for entry in range(np.uint64(row_start[row]), np.uint64(row_start[row + _ONE])):
            sums[row_bins[entry]] += pair


@lean_kernel
def apply_step(bins: Bins, step: np.ndarray, parent: np.ndarray, child: np.ndarray) -> None:
    """Write to the bitset `child` the rows of `parent` that pass `step`."""
    column, test, bin_, cut = step[_COLUMN], step[_TEST], step[_BIN], step[_CUT]
    gaps, common = bins.first_bin[column + 1] - 1, bins.common_bin[column]
    start, end = bins.bin_start[bins.first_bin[column]], bins.bin_start[gaps + 1]
    # The rows in order[low:high] pass, or for a negated test fail.
    if test == AT_MOST:
        low, high, common_inside = start, cut, common <= bin_
    elif test == ABOVE:
        low, high, common_inside = cut, bins.bin_start[gaps], common > bin_
    else:
        low, high, common_inside = bins.bin_start[bin_], bins.bin_start[bin_ + 1], common == bin_
    for index in range(len(child)):
        child[index] = 0
    # Mark the side that the unstored rows are not on.
    spans = ((start, low), (high, end)) if common_inside else ((low, high), (end, end))
    for span in spans:
        for entry in bins.order[span[0] : span[1]]:
            row = np.uint64(entry & _ROW)
            child[row >> np.uint64(6)] |= _ONE << (row & np.uint64(63))
    marked_fail = common_inside != (test == UNEQUAL or test == KNOWN)  # noqa: SIM109
    for index in range(len(child)):
        child[index] = parent[index] & (~child[index] if marked_fail else child[index])


@lean_helper
def _offer(scores: np.ndarray, candidates: np.ndarray, score: float, fields: Any) -> float:
    """Insert a candidate into the sorted shortlist, after its equals. Returns the new floor."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        scores[place] = scores[place - 1]
        for field in range(7):
            candidates[place, field] = candidates[place - 1, field]
        place -= 1
    scores[place] = score
    for field in range(7):
        candidates[place, field] = fields[field]
    return scores[len(scores) - 1]


@lean_helper
def _scan(
    bins: Bins,
    stat_sums: np.ndarray,
    size_sums: np.ndarray,
    rule: Any,
    goal: Goal,
    mu: float,
    scores: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Shortlist the refinements of one rule, given its histograms.

    A numeric column offers only its best threshold in each direction, so that the beam is not
    spent on neighbouring thresholds.
    """
    parent, all_stat, all_size = rule
    floor = scores[len(scores) - 1]
    for column in range(len(bins.categorical)):
        first, gaps = bins.first_bin[column], bins.first_bin[column + 1] - 1
        common = bins.common_bin[column]
        common_stat, common_size = all_stat, all_size
        for bin_ in range(first, gaps + 1):
            common_stat -= stat_sums[bin_]
            common_size -= size_sums[bin_]
        if common_size == all_size:
            continue
        known_stat, known_size = all_stat - stat_sums[gaps], all_size - size_sums[gaps]
        categorical = bins.categorical[column]
        # Of two values and no gaps, "not one" is "the other".
        has_gaps = bins.bin_start[gaps + 1] > bins.bin_start[gaps]
        unequal = goal.allow_unequal and (gaps - first > 2 or has_gaps)

        for side in range(2):
            best, best_bin, best_stat, best_size = floor, -1, 0, 0
            stat, size = 0, 0
            for bin_ in range(first, gaps if unequal or not (categorical and side) else first):
                bin_size = common_size if bin_ == common else size_sums[bin_]
                if bin_size == 0:
                    continue
                bin_stat = common_stat if bin_ == common else stat_sums[bin_]
                if categorical:
                    if bin_size == all_size or math.isnan(bins.value[bin_]):
                        continue
                    new_stat = all_stat - bin_stat if side else bin_stat
                    new_size = all_size - bin_size if side else bin_size
                else:
                    stat, size = stat + bin_stat, size + bin_size
                    if size == known_size:
                        break
                    new_stat = known_stat - stat if side else stat
                    new_size = known_size - size if side else size
                score = _score(new_stat, new_size, best, goal, mu)
                if score > best and categorical:
                    fields = (column, EQUAL + side, bin_, 0, parent, new_stat, new_size)
                    best = floor = _offer(scores, candidates, score, fields)
                elif score > best:
                    best, best_bin, best_stat, best_size = score, bin_, new_stat, new_size
            if best_bin >= 0:
                # Until `_sharpen`, the cut is the next bin that holds any of the rule's rows.
                right = best_bin + 1
                while (common_size if right == common else size_sums[right]) == 0:
                    right += 1
                fields = (column, AT_MOST + side, best_bin, right, parent, best_stat, best_size)
                floor = _offer(scores, candidates, best, fields)

        if size_sums[gaps] != 0 and known_size != 0:
            for side in range(1 if categorical else 2):
                stat = known_stat if side else stat_sums[gaps]
                size = known_size if side else size_sums[gaps]
                score = _score(stat, size, floor, goal, mu)
                if score > floor:
                    fields = (column, MISSING + side, gaps, 0, parent, stat, size)
                    floor = _offer(scores, candidates, score, fields)


@lean_helper
def _sharpen(
    bins: Bins,
    stats: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    candidate: np.ndarray,
    score: float,
    goal: Goal,
    mu: float,
) -> float:
    """Move a threshold to the best exact value in the bins on either side. Returns its score."""
    left, right = candidate[_BIN], candidate[_CUT]
    bin_stat, bin_size = candidate[_STAT], candidate[_SIZE]
    candidate[_CUT] = bins.bin_start[left + 1]
    for direction in (-1, 1):
        bin_ = left if direction < 0 else right
        if not bins.mixed[bin_]:
            continue
        sign = direction if candidate[_TEST] == AT_MOST else -direction
        start, end = bins.bin_start[bin_], bins.bin_start[bin_ + 1]
        stat, size, moved = bin_stat, bin_size, False
        for offset in range(end - start - 1):
            position = end - 1 - offset if direction < 0 else start + offset
            if offset + 4 * _AHEAD < end - start:
                prefetch(stats, bins.order[position + 4 * _AHEAD * direction] & _ROW)
            row = bins.order[position] & _ROW
            if (rows[row >> 6] >> np.uint64(row & 63)) & _ONE:
                stat, size, moved = stat + sign * stats[row], size + sign * sizes[row], True
            cut = position if direction < 0 else position + 1
            if moved and bins.order[cut - 1] & RUN_END:
                moved = False
                sharper = _score(stat, size, score, goal, mu)
                if sharper > score:
                    score = sharper
                    candidate[_BIN], candidate[_CUT] = bin_, cut
                    candidate[_STAT], candidate[_SIZE] = stat, size
    return score


@lean_kernel
def beam_search(
    bins: Bins,
    stats: np.ndarray,
    sizes: np.ndarray,
    goal: Goal,
    mu: np.ndarray,
    covers: np.ndarray,
    sums: np.ndarray,
    scratch: Any,
    steps: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill `steps` [length, place, step] and `scores` [length, place] with each length's beam.

    `covers` [length, place] are the rules' bitsets, with the rows to search in [0, 0] and a spare
    one at the end. `sums` [parity of length, place, stats or sizes] is room for histograms.
    """
    shortlist_scores, candidates, totals, rows = scratch
    max_length, width = scores.shape
    last = sums.shape[2] - 1  # 0 if `sizes` is `stats`
    n_rules = 1
    for kind in range(last + 1):
        _histogram(bins, sizes if kind else stats, covers[0, 0], rows, sums[0, 0, kind])
    totals[0, 0, 0], totals[0, 0, 1] = goal.total_stat, goal.total_size

    for length in range(max_length):
        now, then = length % 2, 1 - length % 2
        for index in range(len(shortlist_scores)):
            shortlist_scores[index] = -math.inf
        for place in range(n_rules):
            rule = (place, totals[length, place, 0], totals[length, place, 1])
            stat_sums, size_sums = sums[now, place, 0], sums[now, place, last]
            _scan(
                bins, stat_sums, size_sums, rule, goal, mu[length],
                shortlist_scores, candidates,
            )  # fmt: skip

        n_rules = 0
        for index in range(len(shortlist_scores)):
            score, candidate = shortlist_scores[index], candidates[index]
            if n_rules == width or score == -math.inf:
                break
            parent = candidate[_PARENT]
            old, new = covers[length, parent], covers[length + 1, n_rules]
            if candidate[_TEST] <= ABOVE:
                score = _sharpen(bins, stats, sizes, old, candidate, score, goal, mu[length])
            apply_step(bins, candidate, old, new)
            if _is_repeat(covers[length + 1], n_rules):
                continue
            scores[length, n_rules] = score
            for field in range(4):
                for earlier in range(length):
                    steps[length, n_rules, earlier, field] = steps[
                        length - 1, parent, earlier, field
                    ]
                steps[length, n_rules, length, field] = candidate[field]
            totals[length + 1, n_rules, 0] = candidate[_STAT]
            totals[length + 1, n_rules, 1] = candidate[_SIZE]
            for kind in range(last + 1 if length + 1 < max_length else 0):
                _child_histogram(
                    bins, sizes if kind else stats, old, new, covers[0, width], rows,
                    sums[now, parent, kind], sums[then, n_rules, kind],
                )  # fmt: skip
            n_rules += 1


@lean_helper
def _is_repeat(covers: np.ndarray, place: int) -> bool:
    """Whether an earlier rule in the beam covers the same rows as the one at `place`."""
    for other in range(place):
        index = 0
        while index < covers.shape[1] and covers[other, index] == covers[place, index]:
            index += 1
        if index == covers.shape[1]:
            return True
    return False


@lean_helper
def _child_histogram(
    bins: Bins,
    pairs: np.ndarray,
    parent: np.ndarray,
    child: np.ndarray,
    dropped: np.ndarray,
    rows: np.ndarray,
    parent_sums: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum over the child's rows, or subtract those that it dropped if they are fewer."""
    balance = np.int64(0)
    for index in range(len(child)):
        dropped[index] = parent[index] ^ child[index]
        balance += np.int64(popcount(child[index])) - np.int64(popcount(dropped[index]))
    _histogram(bins, pairs, dropped if balance > 0 else child, rows, sums)
    if balance > 0:
        for bin_ in range(len(sums)):
            sums[bin_] = parent_sums[bin_] - sums[bin_]
