"""Compiled fitting of one score: an intercept, and a weight for each rule that is not negative.

Rows on which the same rules fire are one *cell*, unless they have offsets of their own. Fitting
sees only cells.
"""

import math
from typing import NamedTuple

import numpy as np

from ..jit import helper, kernel
from ..search.measures import LOW, deviance
from ..search.steps import list_rows
from .losses import loss_terms

_MAX_NEWTON_STEPS = 40
_HELD = 1e30
_MAX_STEP = 4.0  # Newton overshoots where probabilities are extreme


class Rows(NamedTuple):
    """Per training row; except `used`, the bitset of those that take part."""

    used: np.ndarray
    cell: np.ndarray
    hits: np.ndarray  #: its weight if it is in the score's class, and else 0
    weights: np.ndarray


class Cells(NamedTuple):
    design: np.ndarray  #: cells × parameters: 1 for the intercept, and ±1 where a rule fires
    offsets: np.ndarray
    hits: np.ndarray
    weights: np.ndarray


class Solution(NamedTuple):
    parameters: np.ndarray
    loss: float  #: the negative log-likelihood, with the penalties
    means: np.ndarray  #: per cell: the probability
    curvatures: np.ndarray  #: per cell: of the loss of one unit of weight
    factor: np.ndarray  #: Cholesky's, of the Hessian


@kernel
def row_scores(
    covers: np.ndarray, amounts: np.ndarray, intercept: float, n_rows: int
) -> np.ndarray:
    """Each row's sum of the intercept and the amounts of the rules that cover it."""
    scores = np.empty((covers.shape[1], 64))
    for index in range(len(scores)):
        own = scores[index]
        for bit in range(64):
            own[bit] = intercept
        for rule in range(len(covers)):
            word, amount = covers[rule, index], amounts[rule]
            for bit in range(64 if word else 0):  # without a branch, many bits go at once
                own[bit] += amount if word & (np.uint64(1) << np.uint64(bit)) else 0.0
    return scores.ravel()[:n_rows]


@kernel
def gather(rows: Rows, offsets: np.ndarray, covers: np.ndarray, signs: np.ndarray) -> Cells:
    """Fill `rows.cell`, by parting the rows one rule after another. With offsets, none share."""
    listed = np.empty(len(rows.cell), dtype=np.uint32)
    used = listed[: list_rows(rows.used, listed)]
    n_cells = len(used) if len(offsets) else 1
    for at in range(len(used)):
        rows.cell[used[at]] = at if len(offsets) else 0
    renumbered = np.empty(2 * len(used), dtype=np.int32)
    for rule in range(0 if len(offsets) else len(covers)):
        for at in range(2 * n_cells):
            renumbered[at] = -1
        n_cells = 0
        for row in used:
            key = np.uint64(2 * rows.cell[row] + _has(covers[rule], row))
            if renumbered[key] < 0:
                renumbered[key] = n_cells
                n_cells += 1
            rows.cell[row] = renumbered[key]
    design = np.empty((n_cells, len(signs) + 1), dtype=np.float32)
    cells = Cells(design, np.zeros(n_cells), np.zeros(n_cells), np.zeros(n_cells))
    for row in used:
        cell = rows.cell[row]
        if cells.weights[cell] == 0:
            cells.offsets[cell], design[cell, 0] = offsets[row] if len(offsets) else 0.0, 1
            for rule in range(len(signs)):
                design[cell, rule + 1] = signs[rule] * _has(covers[rule], row)
        cells.hits[cell] += rows.hits[row]
        cells.weights[cell] += rows.weights[row]
    return cells


@helper
def _has(bitset: np.ndarray, row: np.uint32) -> np.int64:
    return np.int64((bitset[row >> np.uint32(6)] >> np.uint64(row & np.uint32(63))) & np.uint64(1))


@kernel
def split(
    rows: Rows, cells: Cells, fit: Solution, cover: np.ndarray, sign: float
) -> tuple[Cells, np.ndarray]:
    """The cells with one more rule, whose rows are `cover`; and parameters to start from."""
    hits, weights = _inside(rows, len(cells.hits), cover)
    start, found, expected, covered = np.empty(len(fit.parameters) + 1), 1.0, 1.0, 2.0
    for j in range(len(fit.parameters)):
        start[j] = fit.parameters[j]
    for cell in range(len(hits)):
        found += hits[cell]
        expected += weights[cell] * fit.means[cell]
        covered += weights[cell]
    odds_ratio = found * (covered - expected) / (expected * (covered - found))
    start[-1] = max(sign * math.log(odds_ratio), 0.0)
    n_cells, width = cells.design.shape
    design = np.empty((2 * n_cells, width + 1), dtype=np.float32)
    sums, n_new = np.empty((3, 2 * n_cells)), 0
    for cell in range(n_cells):
        for fires in range(2):
            weight = weights[cell] if fires else cells.weights[cell] - weights[cell]
            if weight > 1e-12 * cells.weights[cell]:
                for j in range(width):
                    design[n_new, j] = cells.design[cell, j]
                design[n_new, width] = sign * fires
                sums[0, n_new], sums[2, n_new] = cells.offsets[cell], weight
                sums[1, n_new] = hits[cell] if fires else cells.hits[cell] - hits[cell]
                n_new += 1
    return Cells(design[:n_new], sums[0][:n_new], sums[1][:n_new], sums[2][:n_new]), start


@kernel
def solve(
    cells: Cells, start: np.ndarray, linear: np.ndarray, ridge: float, tolerance: float
) -> Solution:
    """Projected Newton steps, until one promises less than `tolerance`.

    Weight j costs `linear[j] * w + ridge * w² / 2`.
    """
    n_cells, size = cells.design.shape
    best, trial, step = np.zeros(size), np.zeros(size), np.zeros(size)
    for j in range(len(start)):
        best[j] = start[j]
    means, curvatures = np.empty(n_cells), np.empty(n_cells)
    gradient, hessian, active = np.empty(size), np.empty((size, size)), np.empty(size, np.uint64)
    factor = np.empty((size, size))
    least = _evaluate(cells, best, linear, ridge, means, curvatures)
    for _ in range(_MAX_NEWTON_STEPS):
        _differentiate(cells, means, curvatures, active, gradient, hessian)
        hessian[0, 0] += 1e-9
        for j in range(1, size):
            gradient[j] += linear[j] + ridge * best[j]
            hessian[j, j] += ridge
        promise = _bounded_step(hessian, gradient, best, factor, step)
        if promise < 2 * tolerance:
            break
        length = 1.0
        for j in range(size):
            length = min(length, _MAX_STEP / abs(step[j]))
            if j and step[j] > best[j] > 1e-9:
                length = min(length, best[j] / step[j])  # stop where a weight reaches zero
        loss = math.inf
        for _ in range(12):
            for j in range(size):
                trial[j] = max(best[j] - length * step[j], 0.0 if j else -math.inf)
            loss = _evaluate(cells, trial, linear, ridge, means, curvatures)
            if loss <= least:
                break
            length /= 2
        if not loss <= least:
            _evaluate(cells, best, linear, ridge, means, curvatures)
            break
        best, trial, least = trial, best, loss
    return Solution(best, least, means, curvatures, factor)


@kernel
def screen(
    rows: Rows, cells: Cells, fit: Solution, cover: np.ndarray, sign: float, ridge: float
) -> tuple[float, float, float]:
    """Roughly what one more rule would gain; and the weight of its positives and of its rows.

    Its variance counts only as far as the other rules do not explain it.
    """
    hits, weights = _inside(rows, len(cells.hits), cover)
    size = cells.design.shape[1]
    shared, excess, positives, covered = np.zeros(size), 0.0, 0.0, 0.0
    for cell in range(len(hits)):
        if weights[cell] > 0:
            excess += sign * (hits[cell] - weights[cell] * fit.means[cell])
            positives += hits[cell] if sign > 0 else weights[cell] - hits[cell]
            covered += weights[cell]
            for j in range(size):
                shared[j] += weights[cell] * fit.curvatures[cell] * cells.design[cell, j]
    if excess <= 0:
        return 0.0, positives, covered
    variance = shared[0]
    own = max(variance - _substitute(fit.factor, shared, np.empty(size)), 0.0)
    alone = deviance(excess, variance, covered - positives + excess) / 2
    return alone * variance / (own + ridge), positives, covered


@kernel
def pack_residuals(rows: Rows, fit: Solution, sign: float, unit: float, pairs: np.ndarray) -> int:
    """Fill `pairs` with each row's residual and its variance, and return their sum."""
    total, scale = 0, 1 / unit
    for row in range(len(pairs)):
        cell, weight = np.uint64(rows.cell[row]), rows.weights[row]
        residual = sign * (rows.hits[row] - weight * fit.means[cell])
        variance = weight * fit.curvatures[cell]
        pairs[row] = (np.int64(residual * scale) << 32) + (np.int64(variance * scale) & LOW)
        total += pairs[row]
    return total


@helper
def _inside(rows: Rows, n_cells: int, cover: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per cell: the hits and the weight of the rows in `cover`."""
    hits, weights = np.zeros(n_cells), np.zeros(n_cells)
    listed = np.empty(len(rows.cell), dtype=np.uint32)
    for row in listed[: list_rows(cover & rows.used, listed)]:
        cell = np.uint64(rows.cell[row])
        hits[cell] += rows.hits[row]
        weights[cell] += rows.weights[row]
    return hits, weights


@helper
def _evaluate(
    cells: Cells,
    parameters: np.ndarray,
    linear: np.ndarray,
    ridge: float,
    means: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    loss = 0.0
    for j in range(1, len(parameters)):
        loss += (linear[j] + ridge * parameters[j] / 2) * parameters[j]
    for cell in range(len(means)):
        score = cells.offsets[cell]
        for j in range(len(parameters)):
            score += parameters[j] * cells.design[cell, j]
        own, means[cell], curvatures[cell] = loss_terms(
            score, cells.hits[cell], cells.weights[cell]
        )
        loss += own
    return loss


@helper
def _differentiate(
    cells: Cells,
    means: np.ndarray,
    curvatures: np.ndarray,
    active: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """The likelihood's gradient, and the lower triangle of its Hessian. `active` is scratch."""
    size, design = len(gradient), cells.design
    for j in range(size):
        gradient[j] = 0.0
        for k in range(size):
            hessian[j, k] = 0.0
    for cell in range(len(means)):
        n_active = 0
        for j in range(size):
            active[n_active] = j
            n_active += design[cell, j] != 0
        slope = cells.weights[cell] * means[cell] - cells.hits[cell]
        curvature = cells.weights[cell] * curvatures[cell]
        for a in range(n_active):
            j = active[a]
            gradient[j] += slope * design[cell, j]
            own = curvature * design[cell, j]
            for b in range(a + 1):
                hessian[j, active[b]] += own * design[cell, active[b]]


@helper
def _bounded_step(
    hessian: np.ndarray,
    gradient: np.ndarray,
    parameters: np.ndarray,
    factor: np.ndarray,
    step: np.ndarray,
) -> float:
    """Fill `step` with Newton's, and return twice its promise. `hessian` is spent.

    A weight at zero that the step would make negative is held there, by a huge curvature.
    """
    while True:
        for j in range(len(step)):
            for k in range(j + 1):
                factor[j, k] = hessian[j, k]
        _factorise(factor)
        promise, is_blocked = _substitute(factor, gradient, step), False
        for j in range(1, len(step)):
            if parameters[j] <= 1e-9 and step[j] > 0 and hessian[j, j] < _HELD:
                hessian[j, j], is_blocked = _HELD, True
        if not is_blocked:
            return promise


@helper
def _factorise(matrix: np.ndarray) -> None:
    """Cholesky's, in place. LAPACK's would depend on its threads, and is slow to compile."""
    for j in range(len(matrix)):
        for k in range(j + 1):
            rest = matrix[j, k]
            for i in range(k):
                rest -= matrix[j, i] * matrix[k, i]
            matrix[j, k] = rest / matrix[k, k] if k < j else math.sqrt(max(rest, 1e-12))


@helper
def _substitute(factor: np.ndarray, vector: np.ndarray, result: np.ndarray) -> float:
    """Solve H · `result` = `vector`, and return `vector` · `result`."""
    size, product = len(vector), 0.0
    for j in range(size):
        rest = vector[j]
        for k in range(j):
            rest -= factor[j, k] * result[k]
        result[j] = rest / factor[j, j]
        product += result[j] ** 2
    for j in range(size - 1, -1, -1):
        rest = result[j]
        for k in range(j + 1, size):
            rest -= factor[k, j] * result[k]
        result[j] = rest / factor[j, j]
    return product
