"""The standard error of a mean over rows that may be weighted, counted or grouped."""

import math

import numpy as np
from scipy.special import stdtrit

from ..data.targets import Target
from ..stats.means import CONFIDENCE


def units_of(target: Target) -> float:
    """How many groups there are, or else rows."""
    if target.groups is not None:
        return len(np.unique(target.groups))
    return len(target.weights) if target.repeats is None else float(target.repeats.sum())


def standard_error(target: Target, values: np.ndarray) -> float:
    """Of the weighted mean of `values`, by the sandwich formula."""
    deviations = values - np.average(values, weights=target.weights)
    deviations = deviations / (scale := np.abs(deviations).max() or 1.0)
    if target.groups is None:
        squares = np.sum(target.squares * deviations**2)
    else:
        squares = np.sum(np.bincount(target.groups, target.weights * deviations) ** 2)
    units = units_of(target)
    return float(scale * math.sqrt(squares * units / max(units - 1, 1)) / target.weights.sum())


def reach(target: Target) -> float:
    """How many standard errors a 95% interval goes either way."""
    return float(stdtrit(max(units_of(target) - 1, 1), (1 + CONFIDENCE) / 2))
