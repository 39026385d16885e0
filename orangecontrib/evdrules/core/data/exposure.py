"""The time, or the size, over which each row's target is a total."""

import numpy as np
import pandas as pd

from ..notices import warn
from .quantities import durations, is_duration, numbers
from .spelling import is_gap, number_of

UNIT = "days"


def exposures(series: pd.Series) -> np.ndarray:
    """A number for each row, or NaN. A duration counts in days."""
    if is_duration(series):
        values = durations(series, UNIT)
    elif pd.api.types.is_numeric_dtype(series):
        values = numbers(series)
    else:  # Orange reads a column of 1 and 2 as categories
        codes, distinct = pd.factorize(series)
        read = np.array([number_of(str(each)) for each in distinct], dtype=float)
        for text in (str(each) for each in distinct[np.isnan(read)] if not is_gap(str(each))):
            raise ValueError(f"exposure must be a number for each row; got '{text[:40]}'.")
        values = np.append(read, np.nan)[codes]
    if len(invalid := np.flatnonzero((values < 0) | np.isinf(values))):
        raise ValueError(
            f"exposure must be finite and not negative; row {invalid[0] + 1} "
            f"has {values[invalid[0]]:g}."
        )
    return values


def exposed(exposure: np.ndarray, totals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those of the mask `rows` from which a rate can be learned, with a warning of the others."""
    if len(negative := np.flatnonzero(rows & (totals < 0))):
        raise ValueError(
            "With exposure, the target is a count or an amount, and cannot be negative; "
            f"row {negative[0] + 1} has {totals[negative[0]]:g}."
        )
    if not (kept := rows & (exposure > 0)).any():
        raise ValueError("No row has any exposure.")
    if (lost := rows & ~kept).any():
        had = f" Their target totals {totals[lost].sum():,.6g}." * bool(totals[lost].any())
        warn(f"Rows without exposure are left out: {lost.sum():,} of {len(rows):,}.{had}")
    return kept
