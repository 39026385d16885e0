"""The rows that kernels work on: dense or sparse, validated once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms, safe_sparse_dot


def as_rows(X: Any, name: str) -> Any:
    """A finite float matrix, CSR if sparse, from a matrix or from a table that has one as `X`."""
    X = getattr(X, "X", X)
    X = sp.csr_matrix(X, dtype=np.float64) if sp.issparse(X) else np.asarray(X, dtype=np.float64)
    if X.ndim != 2:
        raise ValueError(f"{name} must be a matrix with a row for each point; got shape {X.shape}")
    if not np.isfinite(X.data if sp.issparse(X) else X).all():
        raise ValueError(f"{name} has missing or infinite values. Impute them first.")
    return X


def each_row(X: Any) -> Iterator[np.ndarray]:
    """The rows as dense vectors."""
    return (row.toarray()[0] for row in X) if sp.issparse(X) else iter(X)


def dot(X: Any, Y: Any) -> np.ndarray:
    """x·y for each row of `X` and each of `Y`."""
    return np.asarray(safe_sparse_dot(X, Y.T, dense_output=True))


def squared_distances(X: Any, Y: Any) -> np.ndarray:
    """‖x − y‖² for each row of `X` and each of `Y`."""
    if not (sp.issparse(X) or sp.issparse(Y)):
        # Far from the origin, as timestamps are, the expansion below would lose every digit.
        centre = Y.mean(axis=0)
        X, Y = X - centre, Y - centre
    lengths = row_norms(X, squared=True)[:, None] + row_norms(Y, squared=True)
    return np.maximum(lengths - 2 * dot(X, Y), 0)
