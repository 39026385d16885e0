"""An order of the rows that depends on their contents alone.

Shuffles, samples, folds and the rounding of sums all follow the order of the rows. Fitting in
this one makes the same model of a table however it was sorted.
"""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..jit import kernel
from .dataset import Dataset, Features
from .groups import written_out
from .schema import Column, Schema

_GAP = 0.1234e-300  # stands for all kinds of missing value


def in_fixed_order(schema: Schema, data: Dataset) -> Dataset:
    """The rows, written out if they are counted, and sorted by a hash of all that they hold."""
    data = written_out(data)
    target, rows = data.target, np.arange(data.n_rows)
    # In single precision, since the last bits of scaled weights depend on the order.
    others = [
        _named(target.outcomes, schema.target),
        (target.weights / target.weights.max()).astype(np.float32),
    ]
    if target.groups is not None:  # those of one row are alike, and may have had no label
        others.append((target.groups + 1) * (np.bincount(target.groups)[target.groups] > 1))
    hashes = row_hashes(schema, data.features, range(len(schema.features)))
    if (exposure := getattr(target, "exposure", None)) is not None:
        others.append(exposure)
    for place, values in enumerate(others, start=1):
        _add(hashes, rows, values.astype(np.float64).view(np.uint64), -place)
    # What was only suspected settles ties and no more, so that it changes no shuffle.
    ties = [each for each in (target.suspected, target.times) if each is not None]
    data = data.take(np.lexsort((*ties, hashes)) if ties else np.argsort(hashes))
    labels = {name: getattr(data.target, name) for name in ("groups", "suspected")}
    numbered = {name: pd.factorize(each)[0] for name, each in labels.items() if each is not None}
    return replace(data, target=replace(data.target, **numbered))


def row_hashes(schema: Schema, features: Features, columns: Iterable[int]) -> np.ndarray:
    """Per row: the sum of a hash of each of `columns`."""
    hashes = np.zeros(features.matrix.shape[0], dtype=np.uint64)
    everything, whole = np.arange(len(hashes)), replace(features, rows=None)
    for index in columns:
        if sp.issparse(features.matrix) and not schema.features[index].is_categorical:
            stored = features.matrix[:, [index]]
            stored.sum_duplicates()
            rows, values = stored.indices.astype(np.intp), stored.data.astype(np.float64)
        else:
            rows, values = everything, whole.raw_column(index)
        _add(hashes, rows, _named(values, schema.features[index]).view(np.uint64), index)
    return hashes if features.rows is None else hashes[features.rows]


def _named(values: np.ndarray, column: Column) -> np.ndarray:
    """Numbers as they are, and categories by their names, whatever their order in the column."""
    if not column.is_categorical:
        return np.where(np.isnan(values), _GAP, values + 0.0)
    digests = (blake2b(name.encode(errors="replace"), digest_size=6) for name in column.values)
    table = np.array([*(int(each.hexdigest(), 16) for each in digests), _GAP], dtype=np.float64)
    return table[np.fmin(values, len(column.values)).clip(0).astype(np.intp)]


@kernel
def _add(hashes: np.ndarray, rows: np.ndarray, bits: np.ndarray, column: int) -> None:
    """Zeros add nothing, so that sparse storage may skip them. The mixing is SplitMix64's."""
    salt = np.uint64(column + 3) * np.uint64(0x9E3779B97F4A7C15)
    for at in range(len(rows)):
        if bits[at]:
            mixed = bits[at] + salt
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[rows[at]] += mixed ^ (mixed >> np.uint64(31))
