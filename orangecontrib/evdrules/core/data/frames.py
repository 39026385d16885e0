"""What a frame's columns are, taken as they come."""

from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api import types

from .quantities import is_duration, seconds, stored_type, unit_of, zone_of
from .schema import Column

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TIMES = {"datetime64", "datetime", "date", "period", "time"}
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
    if not isinstance(taken, nw.DataFrame | nw.Series):
        return data
    if taken.implementation.is_polars():  # unless in an Enum, categories go by the order of rows
        if isinstance(taken, nw.DataFrame):
            taken = taken.with_columns(nw.selectors.categorical().cast(nw.String))
        elif taken.dtype == nw.Categorical:
            taken = taken.cast(nw.String)
    return taken.to_pandas()


def kind_of(series: pd.Series) -> str:
    """One of the schema's `KINDS`."""
    inferred = _inferred(series)
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column '{series.name}'.")
    if inferred in _NUMBERS or is_duration(series):
        return "number"
    return "time" if inferred in _TIMES or series.dtype.kind == "M" else "category"


def _inferred(series: pd.Series) -> str:
    """pandas does not look into Arrow's rarer types, such as a time of day."""
    is_arrow = isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind == "O"
    return types.infer_dtype(series.dropna().iloc[:1].astype(object) if is_arrow else series)


def describe(name: str, series: pd.Series) -> Column:
    """A feature that holds `series`."""
    kind = kind_of(series)
    if kind == "number":
        unit = unit_of(series) if is_duration(series) else ""
        return Column(name, unit=unit, single=stored_type(series) == np.float32)
    if kind == "time":
        has_date = _inferred(series) != "time"
        has_time = not has_date or bool(np.any(seconds(series) % 86400 > 0))
        zone, offset = zone_of(series)
        return Column(
            name, kind, has_date=has_date, has_time=has_time, utc_offset=offset, zone=zone
        )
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
