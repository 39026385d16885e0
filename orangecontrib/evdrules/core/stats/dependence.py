"""By how much a line's statistic is overstated when rows are taken to be independent.

The statistic is the squared sum of `contrast` times `residuals`, over its variance. `contrast` is
the line's column less what the other lines explain, and `residuals` are the weighted gradients of
the model without the line. Dividing the statistic by a factor from here corrects it.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..data.targets import Classes, Target
from ..notices import warn

# Rows that are close in time are alike if that shows by so many standard errors.
_ALIKE = 2.5
# A series is cut into at least so many stretches, or too few would be left to test a line on.
_STRETCHES = 30
_TINY = 1e-300


def design_effect(
    contrast: np.ndarray, residuals: np.ndarray, groups: np.ndarray, repeats: Any = None
) -> float:
    """The sandwich variance over whole groups, over that over rows; at least 1, and Moulton's.

    `repeats` are the target's, where a row is worth more or less than one independent row.
    """
    scores = contrast * residuals
    sums, sizes = np.bincount(groups, scores), np.bincount(groups).clip(1)
    # An effect that shows within each group is no dependence. Left in the sums, it would hold the
    # statistic to the number of groups, however clear it is in each of five hospitals.
    within = contrast - (np.bincount(groups, contrast) / sizes)[groups]
    inner, room = (np.bincount(groups, within * each) for each in (residuals, within))
    shares = room / (room.sum() + _TINY)
    # Taking the common effect out leaves a group that share less of its variance.
    sums += (inner - shares * inner.sum()) / np.sqrt(np.maximum(1 - shares, 0.5)) - inner
    usual = _usual_effect(contrast, residuals, groups, repeats)
    return max(float(sums @ sums / _variance(scores, repeats)), usual, 1.0)


def is_doubted(target: Target) -> bool:
    """Whether `doubt` has anything to allow for."""
    return target.suspected is not None or target.times is not None


def doubt(contrast: np.ndarray, residuals: np.ndarray, target: Target) -> float:
    """The factor for the target's `suspected` groups and its `times`; 1 if it has neither."""
    factor = 1.0
    if target.suspected is not None:
        factor = design_effect(contrast, residuals, target.suspected, target.repeats)
    if target.times is not None and len(rows := np.flatnonzero(target.times >= 0)):
        factor = max(factor, _serial_effect(contrast[rows], residuals[rows], target.take(rows)))
    return factor


def likeness_in_time(target: Target, times: np.ndarray) -> float:
    """In standard errors: how much outcomes agree at one time or at close ones. A gap is -1."""
    outcome, times = _outcome(target)[times >= 0], times[times >= 0]
    outcome = outcome - outcome.mean()
    return round(max(_likeness(outcome, times), _serial_likeness(outcome, times)), 6)


def warn_of_series(target: Target) -> None:
    """Call this if `doubt` has cost a line its soundness."""
    if target.times is not None:
        warn(
            f"Rows that are close in '{target.series}' are alike, and series often seem related "
            "by chance. A rule or split is sound only if it holds for what is new at each time, "
            "and some do not. If the rows are independent, set series=False."
        )


def _usual_effect(
    contrast: np.ndarray, residuals: np.ndarray, groups: np.ndarray, repeats: Any
) -> float:
    """Moulton's factor, from the groups of the whole table.

    The sandwich sees only a line's own groups. If just the rare class was copied, a line that
    happens to miss that class would seem to rest on independent rows.
    """
    whole = np.sum(np.bincount(groups, residuals) ** 2) / _variance(residuals, repeats)
    sums, squares, sizes = (np.bincount(groups, contrast**power) for power in (1, 2, 0))
    shared = np.sum(sums**2 - squares) / (squares @ (sizes - 1) + _TINY)
    return float(1 + (whole - 1) * max(shared, 0))


def _serial_effect(contrast: np.ndarray, residuals: np.ndarray, target: Target) -> float:
    """From a retest on what is new at each time: both sides, less their own recent level."""
    assert target.times is not None
    weights, times = target.weights, np.unique(target.times, return_inverse=True)[1]
    along, errors, root = np.sum(contrast * residuals), residuals / weights, np.sqrt(weights)
    # Neither the line's own effect nor a steady drift makes rows depend on each other.
    both = np.column_stack([errors, _outcome(target)])
    steady = np.column_stack([np.ones(len(times)), contrast, times])
    steady /= np.abs(steady).max(axis=0) + _TINY
    both -= steady @ np.linalg.lstsq(root[:, None] * steady, root[:, None] * both, rcond=None)[0]
    left, outcome = weights * both[:, 0], both[:, 1]
    if left @ left <= 1e-12 * (residuals @ residuals):  # only rounding is left
        return 1.0
    if not along or _serial_likeness(left, times) < _ALIKE:
        is_shared = _likeness(left, times) > _ALIKE
        return design_effect(contrast, residuals, times, target.repeats) if is_shared else 1.0
    # The outcome sets the pace, since other lines may have fitted a random walk by chance.
    paces = 1 / 3 ** np.arange(math.log(times.max() + 1, 3))
    pace = min(paces, key=lambda each: weights @ _news(outcome, weights, times, each) ** 2)
    new = _news(contrast, weights, times, pace)
    surprises = weights * _news(errors, weights, times, pace)
    shared = max(design_effect(new, surprises, each) for each in (times, _stretches(times)))
    retested = max(np.sum(new * surprises) / along, 0) ** 2 / _variance(new * surprises) / shared
    taken = _variance(contrast * residuals, target.repeats)
    return max(float(1 / max(retested * taken, 1e-12)), 1)


def _serial_likeness(values: np.ndarray, times: np.ndarray) -> float:
    """The `_likeness` of neighbouring times, or that within stretches of them."""
    sums, order = np.bincount(times, values), np.arange(times.max() + 1)
    return max(_likeness(sums, order // 2), _likeness(sums, _stretches(order)))


def _likeness(values: np.ndarray, spans: np.ndarray) -> float:
    """In standard errors: how much centred values agree within their spans."""
    values = values / (np.abs(values).max() + _TINY)
    first, second, fourth = (np.bincount(spans, values**power) for power in (1, 2, 4))
    error = math.sqrt(2 * abs(np.sum(second**2 - fourth)) + 1e-9)
    return float(np.sum(first**2 - second) / error)


def _stretches(times: np.ndarray) -> np.ndarray:
    length = int(times.max()) + 1
    return times * max(_STRETCHES, math.isqrt(length)) // length


def _variance(scores: np.ndarray, repeats: Any = None) -> float:
    return float(np.sum(scores**2 if repeats is None else scores**2 / repeats)) + _TINY


def _outcome(target: Any) -> np.ndarray:
    """A number for each row: the value or the rate, or whether the class is the commonest."""
    if isinstance(target, Classes):
        return (target.classes == target.totals.argmax()) * 1.0
    return target.values if target.exposure is None else target.values / target.exposure


def _news(values: np.ndarray, weights: np.ndarray, times: np.ndarray, pace: float) -> np.ndarray:
    """Values less their mean at earlier times, whose say fades by `pace` with each step back."""
    sums = pd.DataFrame({0: np.bincount(times, weights * values), 1: np.bincount(times, weights)})
    total, weight = sums.ewm(alpha=pace).mean().to_numpy().T
    return values - (total / weight)[np.maximum(times - 1, 0)]
