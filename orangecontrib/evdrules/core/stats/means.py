"""The paper's correction for a mean, and a mean's interval. doc/numbers.md derives them."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from ..data.targets import Numbers
from .correction import PAPER_BETA, Correction, correct_lrs, log_gumbel_tail

CONFIDENCE = 0.95
# A few rows say little of their own variance, so the pooled one counts as this many more.
POOLED_ROWS = 8
_ROUNDING = 1e-6  # so that a flawless model's variance is not zero


def contrast_lrs(
    target: Numbers, column: np.ndarray, noise: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Step 1, for a mask or a column of numbers: it centred, the weighted residuals, and the LRS.

    That is their product squared, over its variance, and with its sign. The variance is the larger
    of two: the one that equal variances give, and the one that the rows which matter show. So
    neither a wild value nor a noisy region can make the statistic large.
    With `noise`, which is what a whole model leaves of them, the variances are those of that.
    """
    weights, exposure = target.weights, 1.0 if target.exposure is None else target.exposure
    total = np.sum(sizes := weights * exposure)
    residuals = target.values - exposure * (target.mean * target.totals[0] / total)
    contrast = column - np.sum(sizes * column) / total
    squares = residuals**2 if noise is None else noise**2 + (_ROUNDING * residuals) ** 2
    leverages, weighted = target.squares * contrast**2, weights * residuals
    pooled, own = np.sum(weights * squares) / total, np.sum(leverages * squares)
    if not (own and (along := np.sum(contrast * weighted))):
        return contrast, weighted, 0.0
    borne = along / own * along
    if target.exposure is not None and noise is None:
        # A tariff has few rows, and the residuals of the largest are mostly the effects themselves.
        pooled = min(pooled, np.average(squares / exposure, weights=weights))
        borne = studentised(borne, leverages * exposure)
    lrs = min(along / (pooled * np.sum(leverages * exposure)) * along, borne)
    return contrast, weighted, math.copysign(lrs, along)


def studentised(borne: float, variances: np.ndarray) -> float:
    """A sum's square over its terms' squares is at most their number. As Student's t it is not."""
    n_rows = float(np.sum(variances) ** 2 / np.sum(variances**2))
    return max(borne, -(n_rows - 1) * math.log(max(1 - borne / n_rows, 0.05)))


def per_unit(target: Numbers) -> Numbers:
    """Values whose mean is these rows' rate, and has its error. Without exposure, the same."""
    if target.exposure is None:
        return target
    usual = np.average(target.exposure, weights=target.weights)
    rate = target.mean / usual
    values = rate + (target.values - rate * target.exposure) / usual
    return replace(target, values=values, exposure=None)


def correct_mean(mean: float, overall: float, lrs: float, mu: float) -> Correction:
    """Steps 2 to 4. The LRS goes with the square of the distance from the `overall` mean.

    The result has the corrected mean for its `probability`, and no count.
    """
    corrected = float(correct_lrs(lrs, mu, PAPER_BETA))
    kept = math.sqrt(corrected / lrs) if lrs > 0 else 0.0
    p_value = math.exp(log_gumbel_tail((lrs - mu) / PAPER_BETA))
    stated = overall + kept * (mean - overall)
    return Correction(lrs, p_value, corrected, math.nan, stated, mu, PAPER_BETA)


def mean_interval(
    own: Numbers, corrected: float, pooled: float = 0.0, doubt: float = 0.0
) -> tuple[float, float]:
    """95% for the true mean of the rows `own`, given the variance `pooled` over all rows.

    It reaches from beyond the `corrected` mean to beyond the point halfway to the observed one,
    and further on the side to which the values are skewed. `doubt` is the correction's own error.
    """
    n_rows = own.effective_rows(slice(None))
    deviations, extra = own.values - own.mean, POOLED_ROWS * (pooled > 0)
    second, third = (np.average(deviations**power, weights=own.weights) for power in (2, 3))
    if (freedom := n_rows - 1 + extra) < 1:
        return math.nan, math.nan
    error = math.sqrt((n_rows * second + extra * pooled) / freedom / n_rows + doubt**2)
    reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
    # The first term of the Cornish-Fisher expansion of Student's t.
    lean = third / second**1.5 * (2 * reach**2 + 1) / (6 * math.sqrt(n_rows)) if second**1.5 else 0
    low, high = sorted((corrected, (corrected + own.mean) / 2))
    return float(low - error * (reach - min(lean, 0))), float(high + error * (reach + max(lean, 0)))
