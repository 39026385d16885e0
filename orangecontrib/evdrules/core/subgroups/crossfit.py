"""Quick predictions of a number for each row, by models that did not see that row.

They only take noise and confounding out of a comparison, so they need not be readable. Boosting
would do, at many times the cost of the search itself.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from ..data.dataset import Features
from ..data.schema import Column, Schema

N_FOLDS = 5
_KNOTS = (0.2, 0.4, 0.6, 0.8)
_TAIL = 0.005  # a wild value must not decide a slope
_MOST_FEATURES, _MOST_CATEGORIES, _TREE_ROWS = 60, 100, 5_000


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
        made += [(codes == code, False) for code in commonest if sizes[code] >= N_FOLDS]
    elif not gaps.all():
        shares = [_TAIL, 1 - _TAIL, 0.5, *_KNOTS]
        low, high, middle, *knots = np.quantile(values[~gaps], shares, method="nearest")
        if low < high:
            line = (np.where(gaps, middle, values).clip(low, high) / 2 - low / 2) / (
                high / 2 - low / 2
            )
            knots = [(at / 2 - low / 2) / (high / 2 - low / 2) for at in sorted(set(knots))]
            edges = [0.0, *(at for at in knots if 0 < at < 1), 1.0]
            ramps = zip(edges, edges[1:], strict=False)
            made.append((line, False))
            if len(edges) > 2:
                made += [((line.clip(a, b) - a) / (b - a), True) for a, b in ramps]
    return [((c - c.mean()).astype(np.float32), bend) for c, bend in made if c.min() < c.max()]


def _tie(columns: list[tuple[np.ndarray, bool]], targets: list[np.ndarray]) -> float:
    """The largest χ² between a column and a target."""
    pairs = ((column, target) for column, _ in columns for target in targets if np.ptp(target))
    return max((len(a) * np.corrcoef(a, b)[0, 1] ** 2 for a, b in pairs), default=0.0)


@dataclass
class CrossFit:
    """A smooth additive model for each fold, and a small tree for what that leaves."""

    basis: Basis
    weights: np.ndarray
    folds: np.ndarray

    def __post_init__(self) -> None:
        self._rows = [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]
        self._blocks = np.unique(2 * self.basis.feature + self.basis.is_bend, return_inverse=True)[
            1
        ]

    def predict(self, values: np.ndarray, beside: np.ndarray | None, tree: bool) -> np.ndarray:
        """Rows × (the additive part, the tree's), less a constant and the effect of `beside`."""
        matrix, weights = self.basis.matrix, self.weights / self.weights.mean()
        fixed = np.column_stack([np.ones(len(values)), *([] if beside is None else [beside])])
        products = []
        for rows in self._rows:
            part = np.column_stack([matrix[rows], fixed[rows], values[rows]])
            part *= np.sqrt(weights[rows, None])
            products.append(part.T @ part)
        parts, total, n_columns = np.zeros((len(values), 2)), sum(products), matrix.shape[1]
        for rows, own in zip(self._rows, products, strict=True) if n_columns else ():
            slopes = _ridge(total - own, self._blocks, len(values) - len(rows))
            parts[rows, 0] = matrix[rows] @ slopes[:n_columns]
            if tree:
                seen = np.flatnonzero(self.folds != self.folds[rows[0]])[:_TREE_ROWS]
                left = values[seen] - np.column_stack([matrix[seen], fixed[seen]]) @ slopes
                plain = np.flatnonzero(~self.basis.is_bend)
                model = DecisionTreeRegressor(max_depth=3, min_samples_leaf=30, random_state=0)
                model.fit(matrix[np.ix_(seen, plain)], left, weights[seen])
                parts[rows, 1] = model.predict(matrix[np.ix_(rows, plain)])
        return parts


def _ridge(products: np.ndarray, blocks: np.ndarray, n_rows: int) -> np.ndarray:
    """Least squares from the columns' `products`, the target's last.

    Each block of columns gets the penalty that its evidence asks for (MacKay, 1992), so noise
    costs little and a strong feature is hardly shrunk. Columns after the blocks are free.
    """
    gram, along, squares = products[:-1, :-1], products[:-1, -1], products[-1, -1]
    n_columns, sizes = len(blocks), np.bincount(blocks)
    penalties, diagonal = np.full(len(sizes), 5.0), np.full(len(gram), 1e-9)
    for _ in range(4):
        diagonal[:n_columns] = penalties[blocks]
        inverse = np.linalg.inv(gram + np.diag(diagonal))
        slopes = inverse @ along
        used = sizes - penalties * np.bincount(blocks, inverse.diagonal()[:n_columns])
        left = max(squares - 2 * slopes @ along + slopes @ gram @ slopes, 0)
        noise = left / max(n_rows - used.sum(), 1)
        strengths = np.bincount(blocks, slopes[:n_columns] ** 2)
        penalties = (noise * used / (strengths + 1e-30)).clip(1e-3, 1e9)
    return slopes
