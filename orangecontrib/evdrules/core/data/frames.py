"""What a frame's columns are, taken as they come."""

from collections.abc import Iterable
from datetime import time
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api import types

from .schema import Column

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TIMES = {"datetime64", "datetime", "date", "period"}
_DTYPES = {"boolean": "boolean", "integer": "integer", "floating": "float"}
#: From this many rows on, text in which nothing repeats is taken for names or notes.
_FEWEST_IDENTIFIERS = 20


def as_pandas(data: Any) -> Any:
    """A frame or a series of Polars, Arrow or the like as one of pandas. All else is left be."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if hasattr(data, "__arrow_c_array__") and hasattr(data, "schema"):  # a batch of records
        return nw.from_arrow(data, backend="pyarrow").to_pandas()
    taken = nw.from_native(data, pass_through=True, allow_series=True)
    taken = taken.collect() if isinstance(taken, nw.LazyFrame) else taken
    return taken.to_pandas() if isinstance(taken, nw.DataFrame | nw.Series) else data


def kind_of(series: pd.Series) -> str:
    """One of the schema's `KINDS`."""
    inferred = types.infer_dtype(series, skipna=True)
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column '{series.name}'.")
    if inferred in _NUMBERS or inferred.startswith("timedelta"):
        return "number"
    return "time" if inferred in _TIMES or inferred == "time" else "category"


def describe(name: str, series: pd.Series) -> Column:
    """A feature that holds `series`."""
    kind = kind_of(series)
    if kind == "number":
        return Column(name)
    if kind == "time":
        has_date = types.infer_dtype(series, skipna=True) != "time"
        has_time = not has_date or bool(np.any(seconds(series) % 86400 > 0))
        zone = getattr(series.dtype, "tz", None)
        offset = pd.Timestamp(0, tz=zone).utcoffset().total_seconds() if zone else 0.0
        return Column(name, kind, has_date=has_date, has_time=has_time, utc_offset=offset)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return categories(name, series.cat.categories)
    values = factorize(series)[1]
    if len(values) == len(series) >= _FEWEST_IDENTIFIERS:
        return Column(name, kind)  # no rule could use them, and a model should not store them
    return categories(name, sorted(values, key=str))


def categories(name: str, values: Iterable[Any]) -> Column:
    """A categorical column of these values, in this order."""
    values = list(values)
    dtype = _DTYPES.get(types.infer_dtype(values), "text")
    return Column(name, "category", tuple(dict.fromkeys(map(str, values))), dtype)


def factorize(series: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among the distinct values, or -1 for a gap; and those values."""
    try:
        codes, values = pd.factorize(series)
    except TypeError as error:
        raise TypeError(
            f"Column '{series.name}' holds lists or the like ({error}), where "
            "each argument must be a string or a number."
        ) from None
    return codes, list(values)


def numbers(series: pd.Series) -> np.ndarray:
    """A column of the kind "number", with durations in seconds."""
    if types.infer_dtype(series, skipna=True).startswith("timedelta"):
        series = pd.to_timedelta(series).dt.total_seconds()
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def seconds(series: pd.Series) -> np.ndarray:
    """A column of the kind "time", in seconds since 1970. A time without a zone is in UTC."""
    if types.infer_dtype(series, skipna=True) == "time":
        return numbers(pd.to_timedelta(series.map(time.isoformat, na_action="ignore")))
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    moments = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
