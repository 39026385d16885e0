"""Columns that only say which side a row is on. They would hide all that is worth finding."""

import re

import numpy as np
import pandas as pd

from ..data.schema import Column
from .arms import FEWEST_ROWS

_ISO_DATE = re.compile(r"\s*\d{4}-\d\d(-\d\d([ T].*)?)?\s*")


def restates_side(column: Column, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the sides share no value of it, and it is no measurement: a date, a batch, a dose."""
    ours, theirs = (np.unique(np.where(np.isnan(each), np.inf, each)) for each in (first, second))
    if np.isin(ours, theirs, assume_unique=True).any():
        return False
    if column.is_categorical or min(len(ours), len(theirs)) == 1:
        return True
    return _are_apart(first, second) and (column.is_time or _counts(first) and _counts(second))


def marks_period(column: Column, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether it is a date, a running number, or one label for each table."""
    if column.is_time or (column.values and all(map(_ISO_DATE.fullmatch, column.values))):
        return True
    if _counts(first) and _counts(second) and not column.is_categorical:
        is_dense = all(each.max() < each.min() + 2 * len(each) for each in (first, second))
        return is_dense or _are_apart(first, second)
    return bool(np.all(first == first[0]) and np.all(second == second[0]) and first[0] != second[0])


def _are_apart(first: np.ndarray, second: np.ndarray) -> bool:
    one, other = pd.Series(first), pd.Series(second)
    return bool(one.max() < other.min() or other.max() < one.min())


def _counts(values: np.ndarray) -> bool:
    """Whether these are whole numbers of which none repeats."""
    is_whole = len(values) >= FEWEST_ROWS and bool(np.all(values == np.floor(values)))
    return is_whole and len(pd.unique(values)) == len(values)
