"""Rows that are not one independent unit each: counted rows, and rows in groups."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from .dataset import Dataset
from .targets import Classes, Numbers

#: Counted rows are written out in full up to this total. Beyond it, a copy stands for several.
MAX_COPIES = 50_000
_MAX_TOTAL = 1e15  # sums of whole numbers stay exact
T = TypeVar("T", Classes, Numbers)


def checked_counts(counts: Any, n_rows: int) -> np.ndarray:
    """A whole number for each row."""
    try:
        counts = pd.Series(np.asarray(counts)).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"counts must be a number for each row: {error}") from None
    if len(counts) != n_rows:
        raise ValueError(f"Expected a count for each of {n_rows:,} rows; got {len(counts):,}.")
    invalid = np.flatnonzero(~((counts >= 0) & (counts == np.floor(counts))))
    if len(invalid):
        raise ValueError(
            f"counts must be whole numbers and not negative; row {invalid[0] + 1} "
            f"has {counts[invalid[0]]}."
        )
    if counts.sum() > _MAX_TOTAL:
        raise ValueError(f"The counts total {counts.sum():g}, and the limit is {_MAX_TOTAL:g}.")
    return counts


def group_codes(labels: Any, n_rows: int) -> np.ndarray:
    """Each row's group, numbered by label. A row without a label is a group of its own."""
    series = labels if isinstance(labels, pd.Series) else pd.Series(np.asarray(labels, object))
    if len(series) != n_rows:
        raise ValueError(f"Expected a group for each of {n_rows:,} rows; got {len(series):,}.")
    codes, names = pd.factorize(series)
    ranks = np.argsort(np.argsort(np.array(list(map(str, names)), dtype=object), kind="stable"))
    return np.where(codes < 0, len(names) + np.arange(n_rows), np.append(ranks, 0)[codes])


def written_out(data: Dataset, most: int = MAX_COPIES) -> Dataset:
    """Each counted row as that many copies; or if those exceed `most`, as fewer that share it."""
    counts = data.target.repeats
    if counts is None:
        return data
    copies = np.ceil(counts * min(1.0, most / counts.sum())).astype(np.int64).clip(1)
    rows = np.repeat(np.arange(data.n_rows), copies)
    place = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    repeats = (counts // copies)[rows] + (place < (counts % copies)[rows])
    data = data.take(rows)
    weights = data.weights / counts[rows] * repeats
    shared = None if np.all(repeats == 1) else repeats
    return replace(data, target=replace(data.target, weights=weights, repeats=shared))


def discounted(target: T, correlation: float | None = None) -> T:
    """Rows in a group count for less, as far as they agree. If they all do, the group counts once.

    Unless given, the `correlation` within groups is that of the outcomes.
    """
    if target.groups is None:
        return target
    correlation = target.correlation if correlation is None else correlation
    repeats = np.ones(len(target.groups)) if target.repeats is None else target.repeats
    worth = 1 / (1 + correlation * (np.bincount(target.groups, repeats) - 1))[target.groups]
    return replace(target, weights=target.weights * worth, repeats=repeats * worth)
