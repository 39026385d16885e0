"""From the search's conditions to those that a person would write, for the same training rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..dataset import Features
from ..model.conditions import Condition, merge
from ..thresholds import short_threshold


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
    return tuple(_simplify(each, columns[each.column]) for each in merge(kept.values()))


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


def _simplify(condition: Condition, values: np.ndarray) -> Condition:
    """Say "is c" for "is neither a nor b", where the training rows hold nothing else."""
    if condition.categories and condition.missing:
        passing = values[condition.matches(values)]
        if passing.min() == passing.max():  # false if there is a gap
            return Condition(condition.column, categories=frozenset([int(passing[0])]))
        if np.isnan(passing).all():
            return Condition(condition.column, categories=frozenset(), missing=True)
    return condition
