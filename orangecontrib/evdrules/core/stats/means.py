"""The paper's correction for a mean, and a mean's interval. doc/numbers.md derives them."""

import math

import numpy as np
from scipy.special import stdtrit

from ..data.targets import Numbers
from ..jit import kernel
from .correction import PAPER_BETA, Correction, correct_lrs, log_gumbel_tail

CONFIDENCE = 0.95
# A few rows say little of their own variance, so the pooled one counts as this many more.
POOLED_ROWS = 8
_ROUNDING = 1e-6  # so that a flawless model's variance is not zero


def contrast_lrs(
    contrast: np.ndarray, residuals: np.ndarray, target: Numbers, noise: np.ndarray | None = None
) -> float:
    """Step 1: the squared sum of `residuals` along a `contrast`, over its variance.

    That is the larger of two: the one that equal variances give, and the one that the rows
    which matter show. So neither a wild value nor a noisy region can make the statistic large.
    With `noise`, which is what a whole model leaves of them, the variances are those of that.
    """
    spreads = residuals if noise is None else np.hypot(noise, _ROUNDING * residuals)
    along, error, leverage, own = _contrast_sums(
        contrast, residuals, spreads, target.weights, target.squares
    )
    variance = max(error / target.totals[0] * leverage, own)
    return float(along**2 / variance) if variance else 0.0


@kernel
def _contrast_sums(
    contrast: np.ndarray,
    residuals: np.ndarray,
    spreads: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
) -> tuple[float, float, float, float]:
    along = error = leverages = own = 0.0
    for row in range(len(contrast)):
        leverage, squared = squares[row] * contrast[row] ** 2, spreads[row] ** 2
        along += weights[row] * contrast[row] * residuals[row]
        error += weights[row] * squared
        leverages += leverage
        own += leverage * squared
    return along, error, leverages, own


def mean_lrs(target: Numbers, mask: np.ndarray, noise: np.ndarray | None = None) -> float:
    """Step 1 for the rows of `mask` against the rest; or along a column of numbers."""
    share = np.sum(target.weights * mask) / target.totals[0]
    return contrast_lrs(mask - share, target.values - target.mean, target, noise)


def correct_mean(
    mean: float, overall: float, lrs: float, mu: float, beta: float = PAPER_BETA
) -> Correction:
    """Steps 2 to 4. The LRS goes with the square of the distance from the `overall` mean.

    The result has the corrected mean for its `probability`, and no count.
    """
    corrected = float(correct_lrs(lrs, mu, beta))
    kept = math.sqrt(corrected / lrs) if lrs > 0 else 0.0
    p_value = math.exp(log_gumbel_tail((lrs - mu) / beta))
    return Correction(
        lrs, p_value, corrected, math.nan, overall + kept * (mean - overall), mu, beta
    )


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
