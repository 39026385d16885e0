"""Small tables for tests."""

import re

import numpy as np
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.evdrules.core.data.dataset import Dataset, Features
from orangecontrib.evdrules.core.data.targets import Classes


def make_table(columns, classes, weights=None, class_values=None):
    """A table from {name or variable: values}. Text columns become categorical; None is a gap."""

    def encode(name, values, categories=None):
        if not isinstance(name, str):
            return name, np.asarray(values, dtype=float)
        if categories is None and not any(isinstance(value, str) for value in values):
            return ContinuousVariable(name), np.asarray(values, dtype=float)
        categories = categories or sorted({str(value) for value in values if value is not None})
        codes = {category: code for code, category in enumerate(categories)}
        coded = [np.nan if value is None else codes[str(value)] for value in values]
        return DiscreteVariable(name, categories), np.array(coded, dtype=float)

    encoded = [encode(name, values) for name, values in columns.items()]
    target, y = encode("y", [None if c is None else str(c) for c in classes], class_values)
    X = np.column_stack([np.empty((len(y), 0))] + [values for _, values in encoded])
    W = None if weights is None else np.asarray(weights, dtype=float)
    return Table.from_numpy(Domain([variable for variable, _ in encoded], target), X, y, W=W)


def mixed_table(seed, n_rows=150, n_classes=2, weighted=False, gaps=0.1):
    """Numbers, categories and gaps, with a class that depends on some of them."""
    rng = np.random.default_rng(seed)
    real, whole = rng.normal(size=n_rows), rng.integers(0, 6, n_rows).astype(float)
    colour = rng.choice(["red", "green", "blue", "grey"], n_rows).astype(object)
    flag = rng.choice(["no", "yes"], n_rows)
    score = 2 * real + 3 * (colour == "red") + (whole > 2) + rng.normal(size=n_rows)
    classes = np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)
    real[rng.random(n_rows) < gaps] = np.nan
    colour[1:][rng.random(n_rows - 1) < gaps] = None
    sparse = rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.4)
    columns = {"real": real, "whole": whole, "colour": colour, "flag": flag, "sparse": sparse}
    return make_table(columns, classes, rng.integers(1, 5, n_rows) if weighted else None)


def mixed_tables():
    return st.builds(
        mixed_table,
        seed=st.integers(0, 10_000),
        n_rows=st.integers(8, 200),
        n_classes=st.integers(2, 4),
        weighted=st.booleans(),
    )


def numeric_dataset(X, classes):
    X = np.asarray(X, dtype=float)
    features = Features(X, np.full(X.shape[1], -1), np.zeros(X.shape[1], dtype=bool))
    classes = np.asarray(classes, dtype=np.int32)
    return Dataset(features, Classes(classes, np.ones(len(classes)), int(classes.max()) + 1))


def sorted_sets(text):
    """A rule's text with the values in each set sorted, since a column's own order may differ."""
    return re.sub(r"(?<={).*?(?=})", lambda found: ", ".join(sorted(found[0].split(", "))), text)
