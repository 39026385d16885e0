"""The compiled beam search. `search.py` is its Python face.

A rule's rows are a bitset. One histogram over those rows scores every condition that could be
added. What is summed is a *pair* of fixed-point numbers packed into one int64, so a sum is one
addition, exact, and the same in any order. `stats` pairs are (positives, rows), or for RESIDUAL
(residual, variance), or for MEAN (standardised values, rows). `sizes` pairs are (positives, rows),
and may be `stats` itself.
"""

import math
from typing import Any

import numpy as np

from ..intrinsics import popcount, prefetch
from ..jit import helper, kernel
from .binning import BATCH, RUN_END, Bins
from .measures import LOW, Goal, score_of
from .steps import (
    ABOVE,
    AT_MOST,
    EQUAL,
    IN,
    MAX_IN_SETS,
    MISSING,
    NOT_IN,
    apply_step,
    freedom,
    list_rows,
    set_freedom,
)

# A candidate is a step, then its parent's place in the beam, and its two sums.
_COLUMN, _TEST, _BIN, _CUT, _PARENT, _STAT, _SIZE = range(7)
#: Histograms take turns in two slots. The first one has a third, so that trends can reuse it.
ROOT = 2
_ROW = RUN_END - 1
_ONE = np.uint64(1)
# Scattered rows of a table with more cells miss the cache, so they are fetched this far ahead.
_CACHED_CELLS, _AHEAD = 3_000_000, 12


@helper
def _histogram(
    bins: Bins, pairs: Any, bitset: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Sum the stats over the rows of `bitset` into each stored bin; and the sizes, given room.

    `pairs` holds both, and `rows` is scratch.
    """
    (stats, sizes), row_start, row_bins = pairs, bins.row_start, bins.row_bins
    stat_sums, size_sums = sums[0], sums[len(sums) - 1]
    for bin_ in range(len(stat_sums)):
        stat_sums[bin_] = size_sums[bin_] = 0
    n_rows = list_rows(bitset, rows)
    n_prefetched = n_rows - 2 * _AHEAD if len(row_bins) > _CACHED_CELLS else 0
    for index in range(n_rows):
        if index < n_prefetched:
            prefetch(row_start, rows[index + 2 * _AHEAD])
            prefetch(stats, rows[index + _AHEAD])
            prefetch(sizes, rows[index + _AHEAD])
            prefetch(row_bins, row_start[rows[index + _AHEAD]])
            prefetch(row_bins, row_start[rows[index + _AHEAD] + _ONE])
        row = rows[index]
        stat, start, end = stats[row], np.uint64(row_start[row]), np.uint64(row_start[row + _ONE])
        if len(sums) == 1:
            while start < end:
                for entry in range(BATCH):
                    stat_sums[row_bins[start + np.uint64(entry)]] += stat
                start += np.uint64(BATCH)
        else:
            size = sizes[row]
            while start < end:
                for entry in range(BATCH):
                    bin_ = row_bins[start + np.uint64(entry)]
                    stat_sums[bin_] += stat
                    size_sums[bin_] += size
                start += np.uint64(BATCH)
    stat_sums[bins.common_bin[0]] = size_sums[bins.common_bin[0]] = 0  # it took the filling


@helper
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


@helper
def _scan(
    bins: Bins,
    banned: np.ndarray,
    stat_sums: np.ndarray,
    size_sums: np.ndarray,
    rule: Any,
    goal: Goal,
    mu: float,
    scores: np.ndarray,
    candidates: np.ndarray,
    lines: np.ndarray,
) -> None:
    """Shortlist the refinements of one rule, given its histograms.

    A numeric column offers only its best threshold in each direction, so that the beam is not
    spent on neighbouring thresholds. Scores are net of the freedom that sets have `spent`.
    """
    parent, all_stat, all_size, spent = rule
    floor = scores[len(scores) - 1] + spent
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
            if side == banned[column]:
                continue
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
                score = score_of(new_stat, new_size, best, goal, mu)
                if score > best and categorical:
                    fields = (column, EQUAL + side, bin_, 0, parent, new_stat, new_size)
                    best = floor = _offer(scores, candidates, score - spent, fields) + spent
                elif score > best:
                    best, best_bin, best_stat, best_size = score, bin_, new_stat, new_size
            if best_bin >= 0:
                # Until `_sharpen`, the cut is the next bin that holds any of the rule's rows.
                right = best_bin + 1
                while (common_size if right == common else size_sums[right]) == 0:
                    right += 1
                fields = (column, AT_MOST + side, best_bin, right, parent, best_stat, best_size)
                floor = _offer(scores, candidates, best - spent, fields) + spent

        if size_sums[gaps] != 0 and known_size != 0:
            for side in range(1 if categorical else 2):
                stat = known_stat if side else stat_sums[gaps]
                size = known_size if side else size_sums[gaps]
                score = score_of(stat, size, floor, goal, mu)
                if score > floor:
                    fields = (column, MISSING + side, gaps, 0, parent, stat, size)
                    floor = _offer(scores, candidates, score - spent, fields) + spent

        if categorical and goal.allow_sets and gaps - first + has_gaps > 3:
            n_lines, rest_stat, rest_size = np.int64(0), all_stat, all_size
            for bin_ in range(first, min(gaps, first + MAX_IN_SETS)):
                size = common_size if bin_ == common else size_sums[bin_]
                if size != 0 and not math.isnan(bins.value[bin_]):
                    stat = common_stat if bin_ == common else stat_sums[bin_]
                    n_lines = _insert_line(lines, n_lines, 1 << bin_ - first, stat, size, goal)
                    rest_stat, rest_size = rest_stat - stat, rest_size - size
            if rest_size != 0:
                n_lines = _insert_line(lines, n_lines, np.int64(0), rest_stat, rest_size, goal)
            best, test, bits, stat, size = _best_set(lines, n_lines, floor, goal, mu)
            if best > floor:
                chosen = (column, test, n_lines, bits, parent, stat, size)
                floor = _offer(scores, candidates, best - spent, chosen) + spent


@helper
def _insert_line(lines: np.ndarray, n: int, bit: int, stat: int, size: int, goal: Goal) -> int:
    """Keep categories in falling order of their excess, shrunk so that rare ones stay central."""
    first, second = (stat >> 32) * goal.stat_unit, (stat & LOW) * goal.stat_unit
    key = int((first - second * goal.prior) / (second * goal.spread + 1) * 1e9)
    place = n
    while place > 0 and lines[place - 1, 0] < key:
        for field in range(4):
            lines[place, field] = lines[place - 1, field]
        place -= 1
    lines[place, 0], lines[place, 1], lines[place, 2], lines[place, 3] = key, bit, stat, size
    return n + 1


@helper
def _best_set(lines: np.ndarray, n: int, floor: float, goal: Goal, mu: float) -> tuple[Any, ...]:
    """Of the first so many `lines`: the best score less its freedom, its test, bits and sums."""
    all_bits = bits = stat = size = best_bits = best_stat = best_size = np.int64(0)
    for index in range(n):
        all_bits |= lines[index, 1]
    best, test, has_rest = floor, IN, False
    for index in range(n - 2):  # one category, and all but one, are no sets
        bits, stat, size = bits | lines[index, 1], stat + lines[index, 2], size + lines[index, 3]
        has_rest |= lines[index, 1] == 0
        score = score_of(stat, size, best, goal, mu)
        if index > 0 and score > best and score - set_freedom(n, index + 1) > best:
            best, best_stat, best_size = score - set_freedom(n, index + 1), stat, size
            test, best_bits = (NOT_IN, all_bits ^ bits) if has_rest else (IN, bits)
    return best, test, best_bits, best_stat, best_size


@helper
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
                sharper = score_of(stat, size, score, goal, mu)
                if sharper > score:
                    score = sharper
                    candidate[_BIN], candidate[_CUT] = bin_, cut
                    candidate[_STAT], candidate[_SIZE] = stat, size
    return score


@kernel
def beam_search(
    bins: Bins,
    banned: np.ndarray,
    stats: np.ndarray,
    sizes: np.ndarray,
    goal: Goal,
    mu: np.ndarray,
    is_part: bool,
    covers: np.ndarray,
    sums: np.ndarray,
    scratch: Any,
    steps: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill `steps` [length, place, step] and `scores` [length, place] with each length's beam.

    `covers` [length, place] are the rules' bitsets, with the rows to search in [0, 0] and a spare
    one at the end. `sums` [parity of length, place, stats or sizes] is room for histograms, and
    keeps that of the rows to search in [ROOT, 0].
    If those rows are a `part`, rules within them are still scored against all the rows.
    `banned` has, per column, the kind of threshold that is not allowed, or -1.
    """
    shortlist_scores, candidates, totals, rows, spent, lines = scratch
    max_length, width = scores.shape
    last = sums.shape[2] - 1  # 0 if `sizes` is `stats`
    n_rules = 1
    _histogram(bins, (stats, sizes), covers[0, 0], rows, sums[ROOT, 0])
    totals[0, 0, 0], totals[0, 0, 1], spent[0, 0] = goal.total_stat, goal.total_size, 0.0
    if is_part:
        totals[0, 0, 0], totals[0, 0, 1] = 0, 0
        for row in rows[: list_rows(covers[0, 0], rows)]:
            totals[0, 0, 0] += stats[row]
            totals[0, 0, 1] += sizes[row]

    for length in range(max_length):
        now, then = length % 2 if length else ROOT, 1 - length % 2
        for index in range(len(shortlist_scores)):
            shortlist_scores[index] = -math.inf
        for place in range(n_rules):
            rule = (place, totals[length, place, 0], totals[length, place, 1], spent[length, place])
            stat_sums, size_sums = sums[now, place, 0], sums[now, place, last]
            _scan(
                bins, banned, stat_sums, size_sums, rule, goal, mu[length],
                shortlist_scores, candidates, lines,
            )  # fmt: skip

        n_rules = 0
        for index in range(len(shortlist_scores)):
            score, candidate = shortlist_scores[index], candidates[index]
            if n_rules == width or score == -math.inf:
                break
            parent = candidate[_PARENT]
            old, new = covers[length, parent], covers[length + 1, n_rules]
            if candidate[_TEST] <= ABOVE:
                score += spent[length, parent]
                score = _sharpen(bins, stats, sizes, old, candidate, score, goal, mu[length])
                score -= spent[length, parent]
            apply_step(bins, candidate, old, new)
            if _is_repeat(covers[length + 1], n_rules):
                continue
            scores[length, n_rules] = score
            spent[length + 1, n_rules] = spent[length, parent] + freedom(candidate)
            for field in range(4):
                for earlier in range(length):
                    steps[length, n_rules, earlier, field] = steps[
                        length - 1, parent, earlier, field
                    ]
                steps[length, n_rules, length, field] = candidate[field]
            totals[length + 1, n_rules, 0] = candidate[_STAT]
            totals[length + 1, n_rules, 1] = candidate[_SIZE]
            if length + 1 < max_length:
                _child_histogram(
                    bins, (stats, sizes), old, new, covers[0, width], rows,
                    sums[now, parent], sums[then, n_rules],
                )  # fmt: skip
            n_rules += 1


@helper
def _is_repeat(covers: np.ndarray, place: int) -> bool:
    """Whether an earlier rule in the beam covers the same rows as the one at `place`."""
    for other in range(place):
        index = 0
        while index < covers.shape[1] and covers[other, index] == covers[place, index]:
            index += 1
        if index == covers.shape[1]:
            return True
    return False


@helper
def _child_histogram(
    bins: Bins,
    pairs: Any,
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
    for kind in range(len(sums) if balance > 0 else 0):
        for bin_ in range(sums.shape[1]):
            sums[kind, bin_] = parent_sums[kind, bin_] - sums[kind, bin_]
