"""An Orange table or a frame as named columns, from which a question takes what it needs."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.data import frames
from ..core.data.dataset import Dataset
from ..core.data.matching import match_column, match_names
from ..core.data.schema import TIME_TARGET, Column, Schema
from ..core.data.spelling import Spellings

_LISTED = 10


def is_table(data: Any) -> bool:
    """Whether it is one of Orange's, without importing Orange."""
    return hasattr(type(data), "from_table")


@dataclass(frozen=True)
class Sheet:
    frame: pd.DataFrame  #: all the columns, with names that are text
    features: tuple[str, ...]
    target: str | None = None
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, data: Any) -> "Sheet":
        if isinstance(data, Sheet):
            return data
        if is_table(data):
            from ..learners.encoding import series_of, weights_of

            domain = data.domain
            columns = {each.name: series_of(data, each) for each in domain}
            frame = pd.DataFrame(columns, index=range(len(data)))
            features = tuple(each.name for each in domain.attributes)
            return cls(
                frame, features, domain.class_var and domain.class_var.name, weights_of(data)
            )
        if not isinstance(frame := frames.as_pandas(data), pd.DataFrame):
            raise TypeError(f"Expected an Orange Table or a frame; got {type(data).__name__}.")
        frame = frame.set_axis(list(map(str, frame.columns)), axis=1).reset_index(drop=True)
        if len(twice := frame.columns[frame.columns.duplicated()]):
            raise ValueError(f"The data has several columns named '{twice[0]}'.")
        return cls(frame, tuple(frame.columns))

    def find(self, label: Any) -> str | None:
        """The name of the column that a name or one of Orange's variables means."""
        names = list(self.frame.columns)
        (at,) = match_names([str(getattr(label, "name", label))], names)
        return None if at is None else names[at]

    def name(self, label: Any, argument: str) -> str:
        if (name := self.find(label)) is None:
            raise ValueError(
                f"{argument} must name a column ({listed(self.frame.columns)}); got {label!r}"
            )
        return name

    def without(self, names: Collection[str | None]) -> "Sheet":
        """In which these columns are no features."""
        return replace(self, features=tuple(each for each in self.features if each not in names))

    def with_roles(self, target: Any, **others: Any) -> tuple["Sheet", dict[str, Any]]:
        """Without the columns that arguments name; and the values of each of `others`."""
        others = {role: None if each is False else each for role, each in others.items()}
        names = {k: self.name(v, k) for k, v in others.items() if v is not None and not np.ndim(v)}
        if (target := self.target if target is None else target) is not None:
            names["target"] = target = self.name(target, "target")
        for name in set(names.values()):
            if len(roles := [role for role in names if names[role] == name]) > 1:
                raise ValueError(f"{' and '.join(roles)} must be different columns; got '{name}'")
        values = {k: self.frame[names[k]] if k in names else v for k, v in others.items()}
        for role, each in values.items():
            if each is not None:
                values[role] = pd.Series(frames.as_pandas(each)).reset_index(drop=True)
                if len(each) != len(self.frame):
                    raise ValueError(
                        f"{role} needs a value for each of {len(self.frame):,} rows; "
                        f"got {len(each):,}."
                    )
        return replace(self.without(names.values()), target=target), values

    def take(self, rows: np.ndarray) -> "Sheet":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, frame=self.frame[rows].reset_index(drop=True), weights=weights)

    def dataset(
        self, target: str, outcomes: np.ndarray, groups: Any, counts: Any
    ) -> tuple[Schema, Dataset]:
        """The features, with `outcomes` as a numeric target."""
        columns = [frames.describe(name, self.frame[name]) for name in self.features]
        columns = [each for each in columns if each.values or not each.is_categorical]
        matrix = np.empty((len(self.frame), len(columns)), order="F")
        for at, column in enumerate(columns):
            matrix[:, at] = match_column(column, self.frame[column.name], len(matrix))[0]
        schema = Schema(tuple(columns), Column(target))
        return schema, schema.dataset(matrix, outcomes, self.weights, groups, counts)

    def outcomes(
        self, target_class: Any, counts: Any, is_class: bool | None = None
    ) -> tuple[np.ndarray, str | None]:
        """The target as numbers; for a class, 1 where it is `target_class`, which is named too."""
        if self.target is None:
            raise ValueError("The data has no outcome. Name its column with target=.")
        series = self.frame[self.target]
        if (kind := frames.kind_of(series)) == "time":
            raise ValueError(TIME_TARGET.format(self.target))
        if is_class is None:
            is_class = kind == "category" or target_class is not None
        if not is_class:
            values, problem = match_column(Column(self.target), series, len(series))
            if problem:
                raise ValueError(f"The outcome '{self.target}' {problem.problem}.")
            return values, None
        codes, names, _ = values_of(series)
        if not names:
            raise ValueError(f"No row has a value of the outcome '{self.target}'.")
        if target_class is None:
            sizes = pd.to_numeric(counts, errors="coerce") if counts is not None else None
            totals = pd.Series(1 if sizes is None else sizes, series.index).groupby(codes).sum()
            # Of two equally common classes the second is usually the event.
            chosen = min(reversed(range(len(names))), key=lambda at: totals[at])
        else:
            chosen = find_value(target_class, names, "target_class", self.target)
        return np.where(codes < 0, np.nan, codes == chosen), names[chosen]


def values_of(series: pd.Series) -> tuple[np.ndarray, list[str], bool]:
    """Each row's code, or -1; the values that occur, as text; and whether they have an order."""
    codes, values = frames.factorize(series)
    kind, names = frames.kind_of(series), list(map(_value_text, values))
    if isinstance(series.dtype, pd.CategoricalDtype):
        keys, has_order = series.cat.categories.get_indexer(values), True
    else:
        has_order = kind != "category" or all(isinstance(v, bool | np.bool_) for v in values)
        keys = np.array(values if has_order else names, dtype=object)
    order = np.argsort(keys, kind="stable")
    return np.append(np.argsort(order), -1)[codes], [names[at] for at in order], has_order


def _value_text(value: Any) -> str:
    is_float = isinstance(value, float | np.floating)
    return str(value).removesuffix(".0" if is_float else " 00:00:00")


def find_value(value: Any, names: list[str], argument: str, column: str) -> int:
    if (at := Spellings(names).find(_value_text(value))) is None:
        raise ValueError(
            f"{argument} must be a value of '{column}' ({listed(names)}); got {value!r}"
        )
    return at


def listed(names: Iterable[str]) -> str:
    quoted = [f"'{name}'" for name in names]
    return ", ".join(quoted[:_LISTED]) + ", …" * (len(quoted) > _LISTED)


def stacked(first: Sheet, second: Sheet) -> Sheet:
    """The rows of both, in the columns that they share, however those are spelled."""
    columns, theirs = {}, list(second.frame.columns)
    for name, at in zip(first.frame, match_names(list(first.frame), theirs), strict=True):
        if at is not None:
            columns[name] = _joined(name, first.frame[name], second.frame[theirs[at]])
    features = [name for name in first.features if second.find(name) in second.features]
    weights = None
    if first.weights is not None or second.weights is not None:
        parts = (np.ones(len(s.frame)) if s.weights is None else s.weights for s in (first, second))
        weights = np.concatenate(list(parts))
    frame = pd.DataFrame(columns, index=range(len(first.frame) + len(second.frame)))
    target = first.target if first.target in columns else None
    return Sheet(frame, tuple(name for name in features if name in columns), target, weights)


def _joined(name: str, first: pd.Series, second: pd.Series) -> pd.Series:
    kinds = frames.kind_of(first), frames.kind_of(second)
    if kinds[0] == kinds[1] != "category":
        return pd.concat([first, second], ignore_index=True)
    if "category" not in kinds or kinds[0] != kinds[1]:  # one of them may hold numbers as text
        column = frames.describe(name, second if kinds[0] == "category" else first)
        parts = [match_column(column, each, len(each)) for each in (first, second)]
        if not any(problem and 2 * problem.rows > len(values) for values, problem in parts):
            values = pd.Series(np.concatenate([values for values, _ in parts]))
            return pd.to_datetime(values, unit="s") if column.is_time else values
    (ours, names, has_order), (theirs, others, _) = values_of(first), values_of(second)
    known = Spellings(names)
    others = [each if (at := known.find(each)) is None else names[at] for each in others]
    labels = [np.array([*texts, None], dtype=object) for texts in (names, others)]
    series = pd.Series(np.concatenate([labels[0][ours], labels[1][theirs]]), dtype=object)
    order = list(dict.fromkeys(names + others))
    return series.astype(pd.CategoricalDtype(order)) if has_order else series
