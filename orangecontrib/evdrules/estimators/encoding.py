"""From frames, arrays and labels to the core's arrays and schemas."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array, column_or_1d

from ..core.data import frames
from ..core.data.matching import match_column
from ..core.data.schema import TIME_TARGET, Column

_LABELS = {"boolean": "True".__eq__, "integer": int, "float": float, "text": str}


def as_table(X: Any, estimator: Any, fewest: int) -> Any:
    """A frame as it is, an array of objects or text as a frame, or else a matrix of numbers."""
    if isinstance(X, pd.DataFrame):
        return X
    if not sp.issparse(X) and np.asarray(X).dtype.kind in "OUS":
        X = np.asarray(X, dtype=object)  # or a list's numbers would become text
    X = check_array(
        X, ["csc", "csr"], dtype=None, ensure_all_finite=False, ensure_min_samples=fewest,
        estimator=estimator,
    )  # fmt: skip
    return pd.DataFrame(X) if X.dtype.kind in "OMm" else X


def set_aside(X: Any, groups: Any, counts: Any) -> tuple[Any, Any, Any]:
    """`X` without the columns that `groups` and `counts` name, and the values of each."""
    values = {"groups": groups, "counts": counts}
    for argument, name in values.items():
        if isinstance(name, str):
            if name not in getattr(X, "columns", ()):
                raise ValueError(f"{argument} must name a column of X; got {name!r}")
            values[argument], X = X[name], X.drop(columns=name)
    return X, values["groups"], values["counts"]


def column_names(X: Any) -> list[str] | None:
    """None unless `X` is a frame whose columns have more than numbers for names."""
    if not isinstance(X, pd.DataFrame) or X.columns.equals(pd.RangeIndex(X.shape[1])):
        return None
    return list(map(str, X.columns))


def default_names(count: int) -> list[str]:
    return [f"x{at}" for at in range(count)]


def describe_features(X: Any) -> tuple[Column, ...]:
    names = column_names(X) or default_names(X.shape[1])
    if not isinstance(X, pd.DataFrame):
        return tuple(map(Column, names))
    return tuple(frames.describe(name, X.iloc[:, at]) for at, name in enumerate(names))


def ordered_names(X: Any, features: tuple[Column, ...]) -> list[str]:
    """Of the features that pandas holds as ordered categories."""
    pairs = zip(features, X.dtypes, strict=True) if isinstance(X, pd.DataFrame) else ()
    return [each.name for each, dtype in pairs if each.values and getattr(dtype, "ordered", False)]


def label_series(y: Any, n_rows: int) -> pd.Series:
    """One label for each row."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    series = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))
    if len(series) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, and y has {len(series):,}.")
    return series


def describe_classes(
    y: pd.Series, features: tuple[Column, ...], asker: str
) -> tuple[Column, np.ndarray]:
    """The class, and its labels, sorted. `asker` is the estimator's name."""
    known = y.dropna()
    labels = np.asarray(known.drop_duplicates().tolist(), dtype=object)
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("The labels in y mix text with numbers; give them one type.")
    labels = np.array(sorted(labels))
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError(
            "Unknown label type: y is continuous, and a classifier needs classes. "
            f"Use {asker.replace('Classifier', 'Regressor')}."
        )
    column = frames.categories(_target_name(y, features), labels)
    return column, labels.astype(object) if labels.dtype.kind == "U" else labels


def describe_numbers(y: pd.Series, features: tuple[Column, ...], asker: str) -> Column:
    """A numeric target. `asker` is the estimator's name."""
    name = _target_name(y, features)
    if frames.kind_of(y) == "time":
        raise ValueError(TIME_TARGET.format(name))
    if problem := match_column(Column(name), y, len(y))[1]:
        raise ValueError(
            f"The target '{name}' {problem.problem}. "
            f"For classes, use {asker.replace('Regressor', 'Classifier')}."
        )
    return Column(name)


def _target_name(y: pd.Series, features: tuple[Column, ...]) -> str:
    """One that no feature has."""
    name, taken = "y" if y.name is None else str(y.name), {each.name for each in features}
    while name in taken:
        name += "_"
    return name


def labels_of(target: Column) -> np.ndarray:
    """The class's values, in the type that they were given in."""
    return np.array(list(map(_LABELS[target.dtype], target.values)))  # type: ignore[call-overload]
