"""Warnings for tables that undermine a result. Each names the cause and the remedy."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..notices import warn
from .dataset import Dataset
from .folds import spread_rows
from .ordering import row_hashes
from .schema import Column, Schema
from .spelling import folded
from .targets import Classes

# Checks look at samples of these sizes, and at all rows only to confirm a suspicion.
_DUPLICATE_ROWS, _SCREENED_ROWS, _TEXTS = 20_000, 500, 200
_DUPLICATE_SHARE, _DUPLICATE_EXCESS, _DUPLICATE_COLUMNS = 0.1, 5, 40
_FEWEST_SUBJECTS, _FEWEST_FOR_LEAK, _MANY_VALUES = 10, 200, 20
_NAMED = 5
_NUMBER = r"[-+−(]?\s*[$€£]?\s*\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?\s*[%$€£)]?"
_DAY = r"\d{1,4}[-/. ]+(\d\d?|[A-Za-z]{3,9})[-/., ]+\d{1,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
_QUANTITY = re.compile(rf"\s*({_NUMBER}|({_DAY})([ T,]+\d\d?:\d\d.*)?)\s*")


def check_table(
    schema: Schema, data: Dataset, unused: Mapping[str, pd.Series], weights: Any = None
) -> None:
    """`unused` are the table's other columns, and `weights` its own, for all its rows."""
    for message in _messages(schema, data, unused, weights):
        warn(message)


def _messages(
    schema: Schema, data: Dataset, unused: Mapping[str, pd.Series], weights: Any
) -> Iterator[str]:
    target, rows = data.target, slice(None) if data.features.rows is None else data.features.rows
    yield from _alike_values(schema, data)
    yield from _quantities_as_text(schema, unused)
    outcomes, noun = target.outcomes, "target" if schema.is_numeric else "class"
    if schema.is_numeric:  # its halves find the suspects, and its values must bear them out
        halves = (outcomes > np.median(outcomes)).astype(np.int32)
        target = Classes(halves, target.weights, 2, target.repeats, target.groups)
        data = replace(data, target=target)
    if np.count_nonzero(target.totals) < 2:
        return
    is_plain = target.repeats is None and target.groups is None
    if is_plain and weights is not None and _look_like_counts(np.asarray(weights)[rows], data):
        yield (
            "The weights are whole numbers, but weights are relative: they do not add rows. "
            "If each row stands for that many cases, give their column as counts."
        )
    suspects = {schema.features[at].name: at for at in _suspects(data)}
    for name, at in suspects.items():
        values = data.features.column(at)
        if _gives_away(values, schema.features[at], data) and (
            not schema.is_numeric
            or abs(pd.Series(values).corr(pd.Series(outcomes), "spearman")) > 1 - 1e-9
        ):
            yield (
                f"'{name}' gives the {noun} away in every row. If it is not known until the {noun} "
                "is, leave it out."
            )
    if is_plain and _has_copies(schema, data):
        yield (
            "Many rows are exact duplicates, more than the features explain. Duplicates look like "
            "signal, so rules, p-values and probabilities flatter. If they come from oversampling, "
            "fit on the original rows, with weights; or give each row's source as groups."
        )
    elif target.groups is None and (key := _subject(data, outcomes, unused, suspects, rows)):
        yield (
            f"'{key}' looks like the id of a subject: the {noun} is the same in all its rows. "
            f"Such rows are not independent, so chance looks like signal. Give '{key}' as groups."
        )


def _alike_values(schema: Schema, data: Dataset) -> Iterator[str]:
    target = schema.target
    if target.values and (alike := _alike(target, np.flatnonzero(data.target.totals))):
        yield (
            f"The class '{target.name}' has the labels {alike}, which differ only in "
            "case or spaces, and count as different classes. If they are one, spell them alike."
        )
    found = []
    for at, feature in enumerate(schema.features):
        if 1 < len(feature.values) <= _TEXTS and _alike(feature, range(len(feature.values))):
            codes = pd.Series(data.features.column(at)).dropna().unique().astype(int)
            if alike := _alike(feature, sorted(codes)):
                found.append(f"{alike} in '{feature.name}'")
    if found:
        yield (
            "Categories that differ only in case or spaces count as different: "
            f"{'; '.join(found[:_NAMED])}. If they are one, spell them alike."
        )


def _alike(column: Column, codes: Iterable[int]) -> str:
    """The first of these values that are spelled almost alike, or an empty text."""
    spellings = defaultdict(list)
    for value in (column.values[code] for code in codes if column.values):
        spellings[" ".join(folded(value).split())].append(f"'{value}'")
    return " and ".join(next((each for each in spellings.values() if len(each) > 1), []))


def _quantities_as_text(schema: Schema, unused: Mapping[str, pd.Series]) -> Iterator[str]:
    texts = {
        name: series.iloc[spread_rows(len(series), _TEXTS)].dropna()
        for name, series in unused.items()
        if pd.api.types.is_string_dtype(series.dtype) and series.dtype != "category"
    }
    texts |= {f.name: f.values[:_TEXTS] for f in schema.features if len(f.values) > _MANY_VALUES}
    if names := [f"'{name}'" for name, values in texts.items() if _are_quantities(values)]:
        yield (
            f"Numbers or dates arrived as text, and so are not used as such: {', '.join(names)}. "
            "Look for stray words, decimal commas or dates that are not in ISO form, and convert "
            "the column."
        )


def _are_quantities(values: Any) -> bool:
    texts = [text for value in values if (text := str(value).strip())]
    # Whole numbers alone that someone keeps as text are codes.
    is_code = all(text.isdigit() for text in texts)
    return not is_code and sum(bool(_QUANTITY.fullmatch(t)) for t in texts) >= 0.8 * len(texts)


def _look_like_counts(weights: np.ndarray, data: Dataset) -> bool:
    """Not if they only balance the classes."""
    if weights.max() <= 1 or np.any(weights != np.floor(weights)):
        return False
    return bool(pd.Series(weights).groupby(data.target.classes).nunique().max() > 1)


def _suspects(data: Dataset) -> list[int]:
    """The features whose equal values nearly always share their class, in a sample."""
    features, sample = data.features, spread_rows(data.n_rows, _SCREENED_ROWS)
    matrix = features.matrix[sample if features.rows is None else features.rows[sample]]
    matrix = np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, dtype=np.float64).T
    order = np.argsort(matrix, axis=1)
    ranked = np.take_along_axis(matrix, order, axis=1)
    tied = ranked[:, 1:] == ranked[:, :-1]
    changes = np.diff(data.target.classes[sample][order], axis=1) != 0
    agree = (tied & changes).sum(axis=1) <= 0.02 * tied.sum(axis=1)
    # Without ties, a column is no id unless the sample has missed them, but may still be a leak.
    is_sorted = changes.sum(axis=1) < data.target.n_classes
    may_repeat = tied.any(axis=1) | np.all(matrix == np.floor(matrix), axis=1)
    return np.flatnonzero(agree & (may_repeat | is_sorted)).tolist()


def _purity(values: Any, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per distinct value: its rows, and whether they share one class."""
    codes = pd.factorize(values)[0]
    codes, classes = codes[codes >= 0], classes[codes >= 0]
    last = np.zeros(codes.max(initial=-1) + 1, dtype=classes.dtype)
    last[codes] = classes
    return np.bincount(codes), np.bincount(codes, classes != last[codes]) == 0


def _changes(values: np.ndarray, classes: np.ndarray) -> int:
    """How often the class changes along a number."""
    return int(np.count_nonzero(np.diff(classes[np.argsort(values)])))


def _gives_away(values: np.ndarray, column: Column, data: Dataset) -> bool:
    classes, n_classes = data.target.classes, int(np.count_nonzero(data.target.totals))
    if data.n_rows < _FEWEST_FOR_LEAK or np.sort(np.bincount(classes))[:-1].sum() < 10:
        return False
    values = np.nan_to_num(values, nan=-np.inf)  # a gap can give it away too
    sizes, is_pure = _purity(values, classes)
    if len(sizes) < max(_FEWEST_SUBJECTS, 2 * n_classes) or column.is_categorical:
        return bool(is_pure.all()) and len(sizes) < max(_FEWEST_SUBJECTS, 2 * n_classes)
    return bool(is_pure.all()) and _changes(values, classes) < n_classes


def _subject(
    data: Dataset,
    outcomes: np.ndarray,
    unused: Mapping[str, pd.Series],
    suspects: Mapping[str, int],
    rows: Any,
) -> str | None:
    """The likeliest id: no measurement or feature if possible, then the one with most values."""
    classes, found = data.target.classes, []
    prior = np.bincount(classes) / len(classes)
    columns = [(False, name, series.iloc[rows]) for name, series in unused.items()]
    columns += [(True, name, data.features.column(at)) for name, at in suspects.items()]
    for is_feature, name, values in columns:
        sizes, is_pure = _purity(values, outcomes)
        sizes, is_pure = sizes[sizes > 1], is_pure[sizes > 1]
        if len(sizes) < max(_FEWEST_SUBJECTS, 2 * len(prior)) or sizes.sum() < len(classes) / 2:
            continue
        distinct, times = np.unique(sizes, return_counts=True)
        mixed_by_chance = len(sizes) - times @ (prior ** distinct[:, None]).sum(axis=1)
        if mixed_by_chance >= 5 and np.sum(~is_pure) <= 0.05 * mixed_by_chance:
            # Many classes in a row along a number are an effect of that number.
            runs = _changes(values, classes) if is_feature else np.inf
            if runs >= mixed_by_chance / 10 + len(prior) or data.features.is_categorical(
                suspects[name]
            ):
                is_measured = values.dtype.kind == "f" and bool(np.any(values % 1 > 0))
                found.append((is_measured, is_feature, -len(sizes), name))
    return min(found)[-1] if found else None


def _has_copies(schema: Schema, data: Dataset) -> bool:
    """Where features explain duplicates, there are also many rows that differ in just one."""
    n_columns = len(schema.features)
    hashes = row_hashes(schema, data.features, range(n_columns))
    copies = len(hashes) - len(pd.unique(hashes))
    if n_columns < 2 or copies < max(10, _DUPLICATE_SHARE * len(hashes)):
        return False
    sample = spread_rows(len(hashes), _DUPLICATE_ROWS)
    codes, distinct = pd.factorize(hashes[sample])
    sizes, first = np.bincount(codes), np.unique(codes, return_index=True)[1]
    features, exact = data.features.subset(sample[first]), _pairs(np.bincount(codes))
    for column in spread_rows(n_columns, _DUPLICATE_COLUMNS).tolist():
        own = row_hashes(schema, features, [column])
        near = _pairs(np.bincount(pd.factorize(distinct - own)[0], sizes)) - exact
        # How often two different rows agree on this column, against how often they do not.
        agreeing = _pairs(np.bincount(pd.factorize(own)[0])) + 1
        expected = near * agreeing / max(_pairs(np.array([len(own)])) - agreeing, 1)
        if exact <= _DUPLICATE_EXCESS * expected:
            return False
    return len(distinct) >= 2 * _FEWEST_SUBJECTS


def _pairs(sizes: np.ndarray) -> float:
    return float(np.sum(sizes * (sizes - 1.0)) / 2)
