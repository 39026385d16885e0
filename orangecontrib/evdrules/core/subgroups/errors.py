"""The noise in a mean over rows that may be weighted, counted or grouped."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from ..data.targets import Numbers, Target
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


def expected_lrs(target: Numbers, levels: np.ndarray) -> Callable[[np.ndarray], float]:
    """A mask's evidence, given the noise that is usual at its rows' `levels` of the outcome.

    Where the outcome is skewed, rows that happen to lack its rare values look both far off and
    quiet. Noise is taken as quadratic in the level, as that of shares, counts and amounts is.
    """
    deviations = _scaled(target.values - target.mean)
    design = np.vander(_scaled(levels - np.average(levels, weights=target.weights)), 3)
    root = np.sqrt(target.weights)
    slopes = np.linalg.lstsq(design * root[:, None], deviations**2 * root, rcond=1e-9)[0]
    noise = target.squares * (design @ slopes).clip(0)

    def lrs(mask: np.ndarray) -> float:
        contrast = mask - np.average(mask, weights=target.weights)
        return float((target.weights * contrast @ deviations) ** 2 / (noise @ contrast**2))

    return lrs


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max() or 1.0)


def reach(target: Target) -> float:
    """How many standard errors a 95% interval goes either way."""
    return float(stdtrit(max(units_of(target) - 1, 1), (1 + CONFIDENCE) / 2))
