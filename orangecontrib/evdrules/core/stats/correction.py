"""The paper's correction (Možina et al., section 3), on numbers or arrays.

The paper's s and n are `positives` and `covered` here.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri_exp

from ..arguments import check_number

#: The scale that the paper's appendix derives for maxima of χ²(1).
PAPER_BETA = 2.0
_LOG_LOG_2 = math.log(math.log(2))


@dataclass(frozen=True)
class Correction:
    """Each link of the chain from observed counts to a corrected probability."""

    lrs: float
    p_value: float  #: the paper's P, for one class and one length
    corrected_lrs: float
    corrected_positives: float
    probability: float
    mu: float
    beta: float


def likelihood_ratio(
    positives: float, covered: float, total_positives: float, total: float
) -> float:
    """Step 1: the LRS of a rule's 2×2 table (equation 3)."""
    rest, negatives = total - covered, total - total_positives
    cells = (
        (positives, covered, total_positives),
        (covered - positives, covered, negatives),
        (total_positives - positives, rest, total_positives),
        (rest - total_positives + positives, rest, negatives),
    )
    half = 0.0
    for count, row, column in cells:
        if count > 0 and row > 0 and column > 0:
            half += count * math.log(count / row * total / column)
    return max(2 * half, 0.0)


def excess_lrs(positives: float, covered: float, total_positives: float, total: float) -> float:
    """The LRS, with a minus for a rule that is poorer in the class than the table."""
    lrs = likelihood_ratio(positives, covered, total_positives, total)
    return lrs if positives * total > total_positives * covered * (1 + 1e-9) else -lrs


def fit_gumbel(maxima: np.ndarray, beta: float | None = None) -> tuple[Any, Any]:
    """Fisher-Tippett μ and β of the maxima along axis 0 (equation 5).

    Unless given, β comes from the sample's spread, and is at least the paper's 2.
    """
    median = np.median(maxima, axis=0)
    if beta is None:
        scale = np.maximum(maxima.std(axis=0) * math.sqrt(6) / math.pi, PAPER_BETA)
    else:
        scale = np.full_like(median, beta)
    return median + scale * _LOG_LOG_2, scale


def log_gumbel_tail(standardised: Any) -> Any:
    """Step 2: ln P for (LRS − μ) / β. P itself underflows on large tables."""
    near = np.log(-np.expm1(-np.exp(-np.clip(standardised, -30, 30))))
    return np.where(standardised > 30, -standardised, near)


def chi2_of_log_tail(log_p: Any) -> Any:
    """Step 3: the χ²(1) value whose upper tail is exp(`log_p`)."""
    return ndtri_exp(log_p - math.log(2)) ** 2


def correct_lrs(lrs: Any, mu: Any, beta: Any) -> Any:
    """Steps 2 and 3. The result never exceeds `lrs`."""
    return np.minimum(chi2_of_log_tail(log_gumbel_tail((lrs - mu) / beta)), lrs)


def correct(
    positives: float,
    covered: float,
    total_positives: float,
    total: float,
    mu: float,
    beta: float = PAPER_BETA,
) -> Correction:
    """Correct the class probability of a rule that a search found.

    The rule covers `covered` of `total` rows, and `positives` of the class's `total_positives`.
    `mu` and `beta` describe the best LRS that the same search finds on shuffled classes.
    A rule no richer in the class than the prior has no optimism to remove, and gets P = 1.
    """
    check_number("total", total, 0, strict=True)
    slack = 1e-9 * total  # sums of weights are rounded
    check_number("covered", covered, 0, total + slack, strict=True)
    check_number("total_positives", total_positives, 0, total + slack)
    fewest = max(0, covered - (total - total_positives) - slack)
    check_number("positives", positives, fewest, min(covered, total_positives) + slack)
    check_number("mu", mu, -math.inf)
    check_number("beta", beta, 0, strict=True)

    def lrs_at(count: float) -> float:
        return likelihood_ratio(count, covered, total_positives, total)

    lrs, expected = lrs_at(positives), covered * total_positives / total
    if positives <= expected:
        return Correction(lrs, 1.0, lrs, float(positives), positives / covered, mu, beta)
    log_p = float(log_gumbel_tail((lrs - mu) / beta))
    target = min(float(chi2_of_log_tail(log_p)), lrs)
    if target <= lrs_at(expected):
        count = expected
    else:  # step 4
        count = brentq(lambda count: lrs_at(count) - target, expected, positives)
    return Correction(lrs, math.exp(log_p), target, count, count / covered, mu, beta)
