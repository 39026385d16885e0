"""Tables as the numbers that a kernel takes. Sparse ones stay sparse."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.base import SklLearner
from Orange.data import ContinuousVariable, Domain, Table, Variable
from Orange.data.util import SharedComputeValue, get_unique_names_duplicates
from Orange.preprocess import Normalize, Preprocess

from ..core.notices import warn

FEWEST_IDENTIFIERS = 20


class Standardize(Preprocess):
    """One-hot encoding, mean imputation and standardisation. A sparse table is not centred."""

    def __call__(self, data: Table) -> Table:
        if sp.issparse(data.X):
            return encoded(data, scaled=True)
        # Orange's SVM leaves times in seconds, which would drown every other feature.
        for preprocessor in (*SklLearner.preprocessors, Normalize(normalize_datetime=True)):
            if data.domain.attributes:
                data = preprocessor(data)
        return data


class SparseEncoding:
    """`Standardize` for all columns at once, such that zeros stay zeros.

    So a feature's first category, which is stored as zero, gets a column for "any other".
    Rows are as far apart as they would be in the dense table.
    """

    InheritEq = True

    def __init__(self, data: Table, scaled: bool) -> None:
        self.source = data.domain.attributes
        self.names = [name for each in self.source for name in self._names(each)]
        X = self._one_hot(data.X)
        columns = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
        known = np.isfinite(X.data)

        def sums(values: np.ndarray) -> np.ndarray:
            return np.bincount(columns[known], values[known], X.shape[1])

        n_zeros = X.shape[0] - np.diff(X.indptr)
        self.means = sums(X.data) / np.maximum(n_zeros + sums(known), 1)
        squares = sums((X.data - self.means[columns]) ** 2) + n_zeros * self.means**2
        deviations = np.sqrt(squares / X.shape[0])
        varies = deviations > 1e-12 * np.abs(self.means)
        self.scales = np.where(varies & scaled, deviations, 1.0)

    def __call__(self, data: Table) -> Any:
        if data.domain.attributes is not self.source:
            copies = [each.copy(each.compute_value) for each in self.source]
            for each in copies:
                each.sparse = True
            data = data.transform(Domain(copies))
        X = self._one_hot(data.X)
        columns = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
        X.data = np.where(np.isfinite(X.data), X.data, self.means[columns]) / self.scales[columns]
        return X

    @staticmethod
    def _names(variable: Variable) -> list[str]:
        if not variable.is_discrete:
            return [variable.name]
        return [f"{variable.name}{'=' if at else '≠'}{v}" for at, v in enumerate(variable.values)]

    def _one_hot(self, X: Any) -> Any:
        X = sp.csc_matrix(X, dtype=np.float64, copy=True)
        X.eliminate_zeros()
        if not any(each.is_discrete for each in self.source):
            return X
        blocks = []
        for at, variable in enumerate(self.source):
            block = X[:, at]
            if variable.is_discrete:
                codes, wanted = block.data[:, None], np.arange(len(variable.values))
                flags = sp.coo_matrix(
                    np.where(np.isnan(codes), np.nan, (codes == wanted) | (wanted == 0))
                )
                cells = flags.data, (block.indices[flags.row], flags.col)
                block = sp.csc_matrix(cells, (X.shape[0], len(wanted)))
            blocks.append(block)
        return sp.hstack(blocks, format="csc")


class EncodedColumn(SharedComputeValue):
    """One column of a `SparseEncoding`."""

    def __init__(self, encoding: SparseEncoding, column: int) -> None:
        super().__init__(encoding)
        self.column = column

    def compute(self, data: Table, shared_data: Any) -> Any:
        return shared_data[:, self.column]

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and self.column == other.column  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((super().__hash__(), self.column))


def without_identifiers(data: Table) -> Table:
    """A category for each row tells nothing, and its one-hot columns would drown the others."""

    def is_identifier(variable: Variable) -> bool:
        if not (variable.is_discrete and len(variable.values) >= len(data) >= FEWEST_IDENTIFIERS):
            return False
        return len(np.unique(data.get_column(variable))) == len(data)

    domain = data.domain
    if not (found := list(filter(is_identifier, domain.attributes))):
        return data
    names = ", ".join(variable.name for variable in found)
    warn(f"Left out, as no value occurs twice: {names}.")
    kept = [at for at, variable in enumerate(domain.attributes) if variable not in found]
    return _with_features(data, [domain[at] for at in kept], data.X[:, kept])


def _with_features(data: Table, features: list[Variable], X: Any) -> Table:
    """Orange's `transform` would make a sparse table dense, or work column by column."""
    domain = Domain(features, data.domain.class_var, data.domain.metas)
    return Table.from_numpy(domain, X, data.Y, data.metas, data.W, ids=data.ids)


def encoded(data: Table, scaled: bool) -> Table:
    encoding = SparseEncoding(data, scaled)
    taken = [each.name for each in (*data.domain.class_vars, *data.domain.metas)]
    names = get_unique_names_duplicates([*taken, *encoding.names])[len(taken) :]
    features = [
        ContinuousVariable(name, compute_value=EncodedColumn(encoding, at), sparse=True)
        for at, name in enumerate(names)
    ]
    return _with_features(data, features, encoding(data).tocsr())


def column_means(X: Any) -> np.ndarray:
    """Each column's mean over its known values; 0 if it has none, or is sparse."""
    if sp.issparse(X):
        return np.zeros(X.shape[1])
    known = np.isfinite(X)
    return X.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)


def filled(X: Any, means: np.ndarray) -> Any:
    """`X` as floats, with `means` for missing and infinite values."""
    if not sp.issparse(X):
        X = np.asarray(X, dtype=np.float64)
        return np.where(np.isfinite(X), X, means)
    X = sp.csr_matrix(X, dtype=np.float64, copy=True)
    X.data = np.where(np.isfinite(X.data), X.data, means[X.indices])
    return X
