"""From Orange's tables to the core's arrays. Nothing invalid gets past this file."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table

from ..core.dataset import Dataset, Features, is_code
from ..core.notices import warn

#: Kernels index stored cells with 32 bits, and need about 8 bytes for each.
MAX_CELLS = 1_000_000_000
MAX_CLASSES = 1_000


def target_problem(domain: Domain) -> str | None:
    """Why no classifier can be learned on `domain`, if so."""
    if not domain.class_vars:
        return "The data has no target variable; choose a categorical one as the class."
    if len(domain.class_vars) > 1:
        return "The data has several target variables; keep just one."
    if not domain.class_var.is_discrete:
        return (
            "Categorical class variable expected: "
            f"'{domain.class_var.name}' is numeric, which makes this a regression."
        )
    return None


def encode_features(matrix: Any, domain: Domain) -> Features:
    """Wrap a dense or sparse matrix whose columns are `domain`'s features."""
    attributes = domain.attributes
    matrix = matrix.tocsc() if sp.issparse(matrix) else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[1] != len(attributes):
        raise ValueError(f"Expected rows of {len(attributes)} features; got shape {matrix.shape}.")
    n_values = [len(each.values) if each.is_discrete else -1 for each in attributes]
    is_time = [each.is_time for each in attributes]
    return Features(matrix, np.array(n_values, dtype=np.int64), np.array(is_time, dtype=bool))


def class_codes(data: Table) -> np.ndarray:
    """The class column as floats, NaN where it is missing."""
    classes = data.Y.toarray() if sp.issparse(data.Y) else data.Y
    return np.asarray(classes, dtype=np.float64).reshape(-1)


def known_classes(data: Table, target: DiscreteVariable) -> tuple[np.ndarray, np.ndarray]:
    """For judging a model on `data`: the codes of `target`, and weights that average 1.

    A row without a class has the weight 0. One of a class that the model never saw has no code,
    but keeps its weight.
    """
    classes = class_codes(data.transform(Domain([], target)))
    known = ~np.isnan(data.get_column(data.domain[target]) if target in data.domain else classes)
    weights = _weights(data) * known
    return classes, weights / weights[weights > 0].mean() if weights.any() else weights


def encode(data: Table) -> Dataset:
    """The rows of `data` that have a class and a positive weight, validated.

    `features.rows` of the result says which rows those are; None means all.
    """
    if problem := target_problem(data.domain):
        raise ValueError(problem)
    if not len(data):
        raise ValueError("The data has no rows.")
    target, classes = data.domain.class_var, class_codes(data)
    _check_codes(classes, target)
    _check_size(data, classes)
    weights = _weights(data)

    labelled = ~np.isnan(classes)
    if not labelled.any():
        raise ValueError(f"No row has a value of the class '{target.name}'.")
    if not labelled.all():
        message = f"Rows without a class are left out: {np.sum(~labelled):,} of {len(data):,}."
        warn(message, stacklevel=4)
    kept = labelled & (weights > 0)
    if not kept.any():
        raise ValueError("Every row with a class has a weight of zero.")

    features = encode_features(data.X, data.domain)
    if not kept.all():
        features = features.subset(np.flatnonzero(kept))
    for column, variable in enumerate(data.domain.attributes):
        if variable.is_discrete:
            _check_codes(features.raw_column(column), variable)
    weights = weights[kept] / weights[kept].max()  # first, so that the mean cannot overflow
    # Rounding to single precision hides the last-bit noise that scaling the weights leaves.
    weights = np.maximum(weights.astype(np.float32), 1e-30).astype(np.float64)
    weights /= weights.mean()
    return Dataset(features, classes[kept].astype(np.int32), weights, len(target.values))


def _weights(data: Table) -> np.ndarray:
    if not data.has_weights():
        return np.ones(len(data))
    weights = np.asarray(data.W, dtype=np.float64).reshape(-1)
    invalid = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(invalid):
        raise ValueError(
            f"Row weights must be finite and not negative; row {invalid[0] + 1} "
            f"has {weights[invalid[0]]}."
        )
    return weights


def _check_codes(values: np.ndarray, variable: DiscreteVariable) -> None:
    invalid = values[~is_code(values, len(variable.values)) & ~np.isnan(values)]
    if len(invalid):
        raise ValueError(
            f"Column '{variable.name}' holds the code {invalid[0]:g}, "
            f"which is none of its {len(variable.values)} categories."
        )


def _check_size(data: Table, classes: np.ndarray) -> None:
    if data.X.size > MAX_CELLS:  # of a sparse matrix, `size` counts the stored cells
        raise ValueError(
            f"The table has {data.X.size:,} cells, and the limit is {MAX_CELLS:,}. "
            "Sample its rows or select fewer columns."
        )
    n_classes = len(np.unique(classes[~np.isnan(classes)]))
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The class '{data.domain.class_var.name}' has {n_classes:,} values, and the limit "
            f"is {MAX_CLASSES:,}. Is it an identifier?"
        )
