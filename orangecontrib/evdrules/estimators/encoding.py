"""From frames, arrays and labels to the core's arrays and schemas."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array, column_or_1d

from ..core.data import frames
from ..core.data.matching import Problem, match_column, match_frame, match_names
from ..core.data.quantities import is_duration, unit_of
from ..core.data.schema import TIME_TARGET, Column, position
from ..core.notices import warn

_LABELS = {"boolean": "True".__eq__, "integer": int, "float": float, "text": str}


def as_table(X: Any, estimator: Any, fewest: int) -> Any:
    """A frame as pandas' own, an array of objects or text as a frame, or else a matrix."""
    if isinstance(X := frames.as_pandas(X), pd.DataFrame):
        return X
    if not sp.issparse(X) and np.asarray(X).dtype.kind in "OUS":
        X = np.asarray(X, dtype=object)  # or a list's numbers would become text
    X = check_array(
        X, ["csc", "csr"], dtype=None, ensure_all_finite=False, ensure_min_samples=fewest,
        estimator=estimator,
    )  # fmt: skip
    return pd.DataFrame(X) if X.dtype.kind in "OMm" else X


class Named(NamedTuple):
    """What `as_table` gave, and a name for each of its columns."""

    X: Any
    names: list[str]

    def name_of(self, label: Any, argument: str) -> str:
        if (at := position(label, self.names)) is None:
            raise ValueError(f"{argument} must name a column of X; got {label!r}")
        return self.names[at]

    def column(self, label: Any) -> pd.Series | None:
        """None if there is none of that name, however it is spelled."""
        at = position(label, self.names)
        if at is None and (at := match_names([str(label)], self.names)[0]) is None:
            return None
        if isinstance(self.X, pd.DataFrame):
            return self.X.iloc[:, at]
        values = self.X[:, [at]]
        return pd.Series((values.toarray() if sp.issparse(values) else values)[:, 0])

    def without(self, names: Collection[str]) -> "Named":
        kept = [at for at, name in enumerate(self.names) if name not in names]
        if len(kept) == len(self.names):
            return self
        X = self.X.iloc[:, kept] if isinstance(self.X, pd.DataFrame) else self.X[:, kept]
        return Named(X, [self.names[at] for at in kept])

    def matched(self, features: Sequence[Column], needed: Any) -> tuple[Any, list[Problem]]:
        """The matrix of these features, and the problems of the `needed` ones."""
        X, wanted = self.X, [each.name for each in features]
        if not isinstance(X, pd.DataFrame):
            if all(each.kind == "number" for each in features):
                return self.without(set(self.names) - set(wanted)).X, []
            X = pd.DataFrame(X.toarray() if sp.issparse(X) else X)
        return match_frame(features, X.set_axis(self.names, axis=1), needed)


def column_names(X: Any) -> list[str] | None:
    """None unless `X` is a frame whose columns have more than their positions for names."""
    if not isinstance(X, pd.DataFrame) or X.columns.equals(pd.RangeIndex(X.shape[1])):
        return None
    return list(map(str, X.columns))


def default_names(count: int) -> list[str]:
    return [f"x{at}" for at in range(count)]


def describe_features(table: Named) -> tuple[Column, ...]:
    X, names = table
    if not isinstance(X, pd.DataFrame):
        return tuple(map(Column, names))
    return tuple(frames.describe(name, X.iloc[:, at]) for at, name in enumerate(names))


def ordered_names(X: Any, features: tuple[Column, ...]) -> list[str]:
    """Of the features that pandas holds as ordered categories."""
    pairs = zip(features, X.dtypes, strict=True) if isinstance(X, pd.DataFrame) else ()
    return [each.name for each, dtype in pairs if each.values and getattr(dtype, "ordered", False)]


def beside(values: Any, X: Any, argument: str) -> Any:
    """Something for each row of `X`. It goes by position, so an index that disagrees is told."""
    values = frames.as_pandas(given := values)
    has_index = isinstance(given, pd.Series | pd.DataFrame) and isinstance(X, pd.DataFrame)
    if has_index and _is_reordered(values.index, X.index):
        warn(
            f"X and {argument} have the same index labels in another order, and rows are paired "
            f"by position. To pair them by label, pass {argument}.loc[X.index]."
        )
    return values


def _is_reordered(one: pd.Index, other: pd.Index) -> bool:
    if len(one) != len(other) or one.nlevels != other.nlevels or one.equals(other):
        return False
    return bool(one.isin(other).all() and other.isin(one).all())


def label_series(y: Any, X: Any) -> pd.Series:
    """One label for each row."""
    y, n_rows = beside(y, X, "y"), X.shape[0]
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
    if is_duration(y):
        return Column(f"{name} ({(unit := unit_of(y))})", unit=unit)
    if problem := match_column(Column(name), y, len(y))[1]:
        raise ValueError(
            f"The target '{name}' {problem.problem}. "
            f"For classes, use {asker.replace('Regressor', 'Classifier')}."
        )
    return Column(name)


def describe_event(y: pd.Series, features: tuple[Column, ...]) -> Column | None:
    """A target over an exposure that has two labels, and counts the second; None for numbers."""
    name = _target_name(y, features)
    if frames.kind_of(y) == "number" and set(y.dropna().unique()) == {1, 2}:
        return Column(name, labels=("1", "2"))  # as R codes a status, and as Orange reads it
    if frames.kind_of(y) != "category" or y.dtype.kind == "b":
        return None
    is_declared = isinstance(y.dtype, pd.CategoricalDtype)
    labels = tuple(map(str, y.dtype.categories if is_declared else sorted(y.dropna().unique())))
    return Column(name, labels=labels) if len(labels) == 2 else None


def _target_name(y: pd.Series, features: tuple[Column, ...]) -> str:
    """One that no feature has."""
    name, taken = (
        "y" if y.name is None or y.name == "" else str(y.name),
        {each.name for each in features},
    )
    while name in taken:
        name += "_"
    return name


def labels_of(target: Column) -> np.ndarray:
    """The class's values, in the type that they were given in."""
    return np.array(list(map(_LABELS[target.dtype], target.values)))  # type: ignore[call-overload]
