"""From the search's conditions to those that a person would write, for the same training rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Features
from ..data.thresholds import short_threshold
from ..model.conditions import Condition, merge


def tidy(conditions: Sequence[Condition], features: Features) -> tuple[Condition, ...]:
    """Drop conditions that change nothing, shorten thresholds, and merge by column.

    Each of `conditions` has at most one bound.
    """
    columns = {each.column: features.column(each.column) for each in conditions}
    kept = dict(enumerate(conditions))
    masks = {index: each.matches(columns[each.column]) for index, each in kept.items()}

    def passing_others(index: int) -> np.ndarray:
        passing = np.ones(features.n_rows, dtype=bool)
        for other in kept:
            if other != index:
                passing &= masks[other]
        return passing

    for index in list(kept):
        if not (passing_others(index) & ~masks[index]).any():
            del kept[index]
    for index, condition in kept.items():
        values = columns[condition.column]
        is_time = features.is_time[condition.column]
        kept[index] = _shorten(condition, values, passing_others(index), is_time)
        masks[index] = kept[index].matches(values)
    return tuple(
        _simplify(each, columns[each.column], features.n_values[each.column])
        for each in merge(kept.values())
    )


def _shorten(
    condition: Condition, values: np.ndarray, rows: np.ndarray, is_time: bool
) -> Condition:
    threshold = condition.low if condition.high == math.inf else condition.high
    if math.isinf(threshold):
        return condition
    values = values[rows]
    below, above = values[values <= threshold], values[values > threshold]
    if not (len(below) and len(above)):  # all that it does is keep gaps out
        return Condition(condition.column)
    short = short_threshold(below.max(), above.min(), is_time)
    if condition.high == math.inf:
        return replace(condition, low=short)
    return replace(condition, high=short)


def _simplify(condition: Condition, values: np.ndarray, n_values: int) -> Condition:
    """The plainest test that passes the same rows of the training column `values`."""
    column, listed = condition.column, condition.categories
    if listed is None:
        is_zero = condition == Condition(column, high=0.0) and np.nanmin(values) == 0
        return replace(condition, low=math.nextafter(0, -1)) if is_zero else condition
    if not listed:
        return condition
    seen = frozenset(map(int, np.unique(values[~np.isnan(values)])))
    passing, failing = seen & listed, seen - listed
    if np.isnan(values).any():  # then it matters which side they are on
        return condition if passing else replace(condition, categories=frozenset())
    # List the shorter side. A category that training never saw is on the other.
    if len(passing) <= max(len(failing), 1):
        return Condition(column, categories=passing)
    return Condition(column, categories=frozenset(range(n_values)) - failing, missing=True)
