"""Quick predictions of a number for each row, by models that did not see that row.

They only take noise and confounding out of a comparison, so they need not be readable. Boosting
would do, at many times the cost of the search itself.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from ..data.dataset import LARGEST, Features
from ..data.schema import Column, Schema

N_FOLDS = 3
#: Quantiles at which a line may bend. Beyond the outer ones it is flat, for wild values' sake.
_EDGES = (0.005, 0.2, 0.4, 0.6, 0.8, 0.995)
_MOST_FEATURES, _MOST_CATEGORIES, _TREE_ROWS, _RIDGE_ROWS = 60, 100, 5_000, 50_000
_LEAVES, _LEAST_GAIN = 8, 10  # the gain is a χ², about what noise reaches


class Basis(NamedTuple):
    """The features as centred columns, whose sums are broken lines and means of categories."""

    matrix: np.ndarray
    feature: np.ndarray  #: per column: the feature that it comes from
    is_bend: np.ndarray  #: per column: whether it only bends the line of an earlier one


def basis_of(schema: Schema, features: Features, targets: list[np.ndarray]) -> Basis:
    """Of a wide table, only the features that go with one of `targets` beyond doubt."""
    chosen: list[int] = list(range(features.n_columns))
    if len(chosen) > _MOST_FEATURES:
        ties = [_tie(_columns(schema.features[at], features.column(at)), targets) for at in chosen]
        strongest = np.argsort(ties, kind="stable")[-_MOST_FEATURES:]
        chosen = sorted(at for at in strongest if ties[at] > 2 * math.log(len(chosen)) + 6)
    made = [
        (column, at, is_bend)
        for at in chosen
        for column, is_bend in _columns(schema.features[at], features.column(at))
    ]
    matrix = np.empty((features.n_rows, len(made)), dtype=np.float32, order="F")
    for place, (column, _, _) in enumerate(made):
        matrix[:, place] = column
    owners, bends = (np.array([each[at] for each in made], dtype=int) for at in (1, 2))
    return Basis(matrix, owners, bends > 0)


def _columns(feature: Column, values: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    gaps = np.isnan(values)
    made = [(gaps, False)]
    if feature.is_categorical:
        # In the order of the rows, so that the order of the categories is moot.
        codes = pd.factorize(values)[0]
        sizes = np.bincount(codes[~gaps])
        commonest = np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES]
        made += [(codes == code, False) for code in commonest if sizes[code] >= 5]
    elif (known := np.abs(values) < LARGEST).any():
        middle, *edges = np.quantile(values[known] / 2, [0.5, *_EDGES], method="nearest")
        halves, edges = np.where(gaps, middle, values / 2), sorted(set(edges))  # cannot overflow
        spans = [(edges[0], edges[-1]), *(pairwise(edges) if len(edges) > 2 else ())]
        made += [
            ((halves.clip(low, high) - low) / (high - low), at > 0)
            for at, (low, high) in enumerate(spans)
            if low < high
        ]
    return [((c - c.mean()).astype(np.float32), bend) for c, bend in made if c.min() < c.max()]


def _tie(columns: list[tuple[np.ndarray, bool]], targets: list[np.ndarray]) -> float:
    """The largest χ² between a column and a target."""
    pairs = ((column, target) for column, _ in columns for target in targets if np.ptp(target))
    return max((len(a) * np.corrcoef(a, b)[0, 1] ** 2 for a, b in pairs), default=0.0)


class CrossFit(NamedTuple):
    """In each fold, a small tree finds steps and conjunctions, which a ridge adds to the basis."""

    basis: Basis
    weights: np.ndarray
    folds: np.ndarray

    def predict(self, values: np.ndarray, *beside: np.ndarray) -> np.ndarray:
        """For each row, less a constant and the effects of `beside`."""
        matrix, predicted = self.basis.matrix, np.zeros(len(values))
        if not matrix.shape[1]:
            return predicted
        plain, weights = matrix[:, ~self.basis.is_bend], self.weights / self.weights.mean()
        blocks = pd.factorize(2 * self.basis.feature + self.basis.is_bend)[0]
        others = np.column_stack([np.ones(len(values)), *beside, values])
        for fold in np.unique(self.folds):
            rows, seen = np.flatnonzero(self.folds == fold), np.flatnonzero(self.folds != fold)
            seen, few = seen[:_RIDGE_ROWS], seen[:_TREE_ROWS]
            least = _LEAST_GAIN * values.var() / len(few)
            tree = DecisionTreeRegressor(
                max_leaf_nodes=_LEAVES, min_samples_leaf=20, min_impurity_decrease=least,
                random_state=0,
            ).fit(plain[few], values[few], weights[few], check_input=False)  # fmt: skip
            steps = _steps(tree.tree_, plain)
            part = np.column_stack([matrix[seen], steps[seen], others[seen]])
            part *= np.sqrt(weights[seen, None])
            own = np.append(blocks, blocks.max() + 1 + np.arange(steps.shape[1]))
            slopes = _ridge(part.T @ part, own, len(seen))[: len(own)]
            predicted[rows] = np.column_stack([matrix[rows], steps[rows]]) @ slopes
        return predicted


def _steps(tree: Any, matrix: np.ndarray) -> np.ndarray:
    """Centred columns: each split's test alone, and together with those above it."""
    reached, columns = {0: np.ones(len(matrix), dtype=bool)}, []
    for node in np.flatnonzero(tree.children_left >= 0):
        passes = matrix[:, tree.feature[node]] <= tree.threshold[node]
        reached[tree.children_left[node]] = reached[node] & passes
        reached[tree.children_right[node]] = reached[node] & ~passes
        columns += [passes, reached[node] & passes][: 1 + (node > 0)]
    steps = np.array(columns, dtype=np.float32).reshape(-1, len(matrix)).T
    return steps - steps.mean(axis=0)


def _ridge(products: np.ndarray, blocks: np.ndarray, n_rows: int) -> np.ndarray:
    """Least squares from the columns' `products`, the target's last.

    Each block of columns gets the penalty that its evidence asks for (MacKay, 1992), and one
    with none is dropped. So noise costs little, and a strong feature is hardly shrunk. Columns
    after the blocks are free.
    """
    n_free, n_blocks = len(products) - 1 - len(blocks), blocks.max() + 1
    penalties, is_live = np.full(n_blocks, 5.0), np.ones(n_blocks, dtype=bool)
    for _ in range(4):
        live = np.flatnonzero(np.append(is_live[blocks], [True] * n_free))
        gram, along, own = products[np.ix_(live, live)], products[live, -1], blocks[live[:-n_free]]
        inverse = np.linalg.inv(gram + np.diag(np.append(penalties[own], [1e-9] * n_free)))
        slopes = inverse @ along
        used = np.bincount(own, 1 - penalties[own] * inverse.diagonal()[:-n_free], n_blocks)
        left = max(products[-1, -1] - 2 * slopes @ along + slopes @ gram @ slopes, 0)
        noise = left / max(n_rows - used.sum(), 1)
        strengths = np.bincount(own, slopes[:-n_free] ** 2, n_blocks)
        # What the block's slopes would come to if it were noise.
        by_chance = noise * np.bincount(own, (inverse @ gram * inverse).sum(1)[:-n_free], n_blocks)
        is_live &= strengths > by_chance
        penalties = (noise * used / (strengths + 1e-30)).clip(1e-3, 1e9)
    return np.bincount(live, slopes, len(products) - 1)
