"""An order of the rows that depends on their contents alone.

Shuffles, samples, folds and the rounding of sums all follow the order of the rows. Fitting in
this one makes the same model of a table however it was sorted.
"""

from dataclasses import replace
from hashlib import blake2b

import numpy as np
import scipy.sparse as sp

from .dataset import Dataset
from .jit import lean_kernel
from .schema import Column, Schema

_GAP = 0.1234e-300  # stands for all kinds of missing value


def in_fixed_order(schema: Schema, data: Dataset) -> Dataset:
    """The same rows, sorted by a hash of their features, class and weight."""
    features = data.features
    hashes = np.zeros(features.matrix.shape[0], dtype=np.uint64)
    everything = np.arange(len(hashes))
    for index, column in enumerate(schema.features):
        if sp.issparse(features.matrix) and not column.is_categorical:
            stored = features.matrix[:, [index]]
            stored.sum_duplicates()
            rows, values = stored.indices.astype(np.intp), stored.data.astype(np.float64)
        else:
            rows, values = everything, replace(features, rows=None).raw_column(index)
        _add(hashes, rows, _named(values, column).view(np.uint64), index)
    hashes = hashes if features.rows is None else hashes[features.rows]
    rows = everything[: data.n_rows]
    _add(hashes, rows, _named(data.target.classes, schema.target).view(np.uint64), -1)
    # In single precision, since the last bits of scaled weights depend on the order.
    weights = (data.weights / data.weights.max()).astype(np.float32).astype(np.float64)
    _add(hashes, rows, weights.view(np.uint64), -2)
    return data.take(np.argsort(hashes))


def _named(values: np.ndarray, column: Column) -> np.ndarray:
    """Numbers as they are, and categories by their names, whatever their order in the column."""
    if not column.is_categorical:
        return np.where(np.isfinite(values), values + 0.0, _GAP)
    digests = (blake2b(name.encode(errors="replace"), digest_size=6) for name in column.values)
    table = np.array([*(int(each.hexdigest(), 16) for each in digests), _GAP], dtype=np.float64)
    return table[np.fmin(values, len(column.values)).clip(0).astype(np.intp)]


@lean_kernel
def _add(hashes: np.ndarray, rows: np.ndarray, bits: np.ndarray, column: int) -> None:
    """Zeros add nothing, so that sparse storage may skip them. The mixing is SplitMix64's."""
    salt = np.uint64(column + 3) * np.uint64(0x9E3779B97F4A7C15)
    for at in range(len(rows)):
        if bits[at]:
            mixed = bits[at] + salt
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[rows[at]] += mixed ^ (mixed >> np.uint64(31))
